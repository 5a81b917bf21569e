//go:build compat

package compat

import (
	"flag"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

var firstSeed = flag.Int("seed", 1, "the first seed of the differential test; its other rounds take those that follow")

// operationKinds must each succeed at least once.
const operationKinds = `
	create append hflush hsync hsyncLength close truncate concat recoverLease isFileClosed listOpenFiles
	read blockLocations checksum mkdirs rename rename2 delete
	stat statById locatedStat listing locatedListing batchedListing summary quotaUsage setQuota
	setOwner setPermission setStickyBit setTimes setReplication access
	getAcl setAcl modifyAcl removeAclEntries removeAcl removeDefaultAcl setXAttr getXAttrs listXAttrs removeXAttr
	allowSnapshot disallowSnapshot createSnapshot renameSnapshot deleteSnapshot snapshotDiff
	listSnapshots listDotSnapshot listSnapshottable statInSnapshot listingInSnapshot readInSnapshot inotify`

func TestRandomOperationsMatchApache(t *testing.T) {
	t.Parallel()
	const rounds, operationsPerRound = 73, 280
	both := map[string]string{
		"hadoop.user.group.static.mapping.overrides": "alice=staff,ops;bob=staff;carol=guests;admin=supergroup",
		"dfs.namenode.fs-limits.min-block-size":      "1024",
		"dfs.ls.limit":                               "5",
		"dfs.namenode.accesstime.precision":          "0", // Howdah notes a read a moment after it
	}
	var flags []string
	for key, value := range both {
		flags = append(flags, "-D", key+"="+value)
	}
	apacheOnly := map[string]string{
		"dfs.heartbeat.interval":                   "1",     // recovery and truncation wait for a heartbeat
		"dfs.namenode.redundancy.interval.seconds": "86400", // or copying and deleting blocks would race with writers
		"dfs.namenode.redundancy.considerLoad":     "false",
		"dfs.namenode.snapshot.capture.openfiles":  "true", // as Howdah always does
	}
	maps.Copy(apacheOnly, both)
	programs, err := harness.InstallJava(t.Context(), "compat/java/differential")
	check(t, err)
	apache, howdah := startApache(t, harness.ApacheOptions{Settings: apacheOnly}), startHowdah(t, flags...)

	report := output(t, programs.Command(t.Context(), t.TempDir(), "Differential",
		apache.URI, howdah.URI, fmt.Sprint(*firstSeed), fmt.Sprint(rounds), fmt.Sprint(operationsPerRound)))
	counts, differences, differ := strings.Cut(report, "\nseed ")
	if differ {
		t.Errorf("seed %s", differences)
	}
	var sent, succeeded int
	successes := map[string]int{}
	for line := range strings.Lines(counts) {
		var kind string
		var n, ok int
		_, err := fmt.Sscanf(line, "count %s %d %d", &kind, &n, &ok)
		check(t, err)
		sent, succeeded, successes[kind] = sent+n, succeeded+ok, ok
	}
	t.Logf("%d operations of %d kinds, of which %d succeeded", sent, len(successes), succeeded)
	if sent < 20_000 || succeeded < sent/2 {
		t.Error("want at least 20,000 operations, and half of them to succeed")
	}
	for _, kind := range strings.Fields(operationKinds) {
		if successes[kind] == 0 {
			t.Errorf("no %s succeeded", kind)
		}
	}
}
