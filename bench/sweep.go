package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/howdah-dev/howdah/compat/harness"
)

// sweepTarget is the least ratio on work that no earlier target covers.
const sweepTarget = 2

// A measure says what a step's rate counts.
type measure struct {
	title   string
	perSize float64
	unit    unit
}

// measures has the steps whose rates a sweep reports. The others only prepare.
var measures = map[string]measure{
	"mkdir":          {"mkdir", filesPerFolder, perSecond},
	"open":           {"open", filesPerFolder, perSecond},
	"create":         {"create", filesPerFolder, perSecond},
	"stat":           {"stat", filesPerFolder, perSecond},
	"list":           {"list", listingsPerFolder, perSecond},
	"rename":         {"rename", filesPerFolder, perSecond},
	"delete":         {"delete", filesPerFolder, perSecond},
	"write-small":    {"write files of 4 KB", filesPerFolder, perSecond},
	"read-small":     {"read files of 4 KB", filesPerFolder, perSecond},
	"write-large":    {"write a large file", pieceBytes / 1e6, megabytesPerSecond},
	"read-large":     {"read a large file", pieceBytes / 1e6, megabytesPerSecond},
	"read-at":        {"read 4 KB at random", filesPerFolder, perSecond},
	"hflush":         {"1 KB and `hflush`", filesPerFolder, perSecond},
	"hsync":          {"1 KB and `hsync`", filesPerFolder, perSecond},
	"fill-folder":    {"create", filesPerFolder, perSecond},
	"list-folder":    {"entries listed", filesPerFolder, perSecond},
	"snapshot":       {"change a file and take one", snapshotsPerFolder, perSecond},
	"stat-snapshot":  {"stat in one", filesPerFolder, perSecond},
	"drop-snapshots": {"delete one", snapshotsPerFolder, perSecond},
}

// sweep adds a line for each step of each load, and each library.
func (l *lab) sweep(title string, target float64, ours, peer *setup, loads ...load) error {
	for _, work := range loads {
		costs, err := l.load([]*setup{ours, peer}, work)
		for _, step := range work.steps {
			m := measures[step]
			speed := func(c cost) float64 { return m.perSize * float64(work.size) / c.seconds }
			line := comparison{work: title + ": " + m.title, unit: m.unit, target: target}
			least, failure := l.bareTime(step, work)
			if err = errors.Join(err, failure); least > 0 {
				line.limit = speed(cost{seconds: least})
			}
			l.compareCosts(costs, step, peer, speed, line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func deepTree(l *lab) error {
	const depth = 40
	return l.sweep(fmt.Sprintf("%d folders deep, in other scripts", depth), sweepTarget, howdahCluster, apacheHDFS,
		load{size: l.scaled(200), under: strings.Repeat("/हौदा/данные", depth/2), steps: []string{"create", "stat", "list", "rename", "delete"}})
}

func hugeFolder(l *lab) error {
	size := l.scaled(2000)
	return l.sweep(fmt.Sprintf("One folder of %d files", size*filesPerFolder), sweepTarget, howdahCluster, apacheHDFS,
		load{size: size, steps: []string{"fill-folder", "list-folder"}})
}

func manySnapshots(l *lab) error {
	size := l.scaled(200)
	return l.sweep(fmt.Sprintf("%d snapshots", size*snapshotsPerFolder), sweepTarget, howdahCluster, apacheHDFS,
		load{size: size, steps: []string{"create", "snapshot", "stat-snapshot", "drop-snapshots"}})
}

func randomAccess(l *lab) error {
	return l.sweep("As a database would", sweepTarget, howdahCluster, apacheSynced,
		load{size: l.scaled(512), steps: []string{"write-large", "read-at"}}, load{size: l.scaled(50), steps: []string{"hflush", "hsync"}})
}

func manyClients(l *lab) error {
	const many = 1000
	peer := *apacheSynced
	peer.apache.Settings = maps.Clone(peer.apache.Settings)
	peer.apache.Settings["dfs.blocksize"] = "4m" // it reserves a whole block for each writer, and 128 GB a worker may not be free
	return l.sweep(fmt.Sprintf("%d clients", many), sweepTarget, howdahCluster, &peer,
		load{size: l.scaled(100), clients: many, steps: []string{"write-small", "stat", "read-small", "rename"}})
}

// threeMasters has both systems sync each change on two of three. Apache has no standby to keep up to date.
func threeMasters(l *lab) error {
	ours := &setup{name: "Howdah, three masters", system: howdah, flags: []string{"--masters", "3"}}
	peer := *apacheSynced
	peer.name, peer.apache.JournalNodes = "Apache HDFS, three JournalNodes, sync on close", 3
	return l.sweep("Three masters", sweepTarget, ours, &peer, load{size: l.scaled(100), steps: []string{"write-small", "stat", "read-small", "rename"}})
}

// smallAndLarge is the work of the interfaces that are swept as a whole.
func (l *lab) smallAndLarge(through []*library) []load {
	return []load{
		{size: l.scaled(50), libraries: through, steps: []string{"write-small", "stat", "list", "read-small", "rename"}},
		{size: l.scaled(512), libraries: through, steps: []string{"write-large", "read-large"}},
	}
}

func overWebHDFS(l *lab) error {
	return l.sweep("WebHDFS", sweepTarget, howdahCluster, apacheSynced, l.smallAndLarge([]*library{javaOverHTTP})...)
}

// encrypted has every client log in by Kerberos, and encrypt its calls and blocks.
func encrypted(l *lab) error {
	dir := l.newLocalPath()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(l.ctx)
	kdc, err := harness.NewLocalKDC(ctx, dir)
	if err != nil {
		stop()
		return err
	}
	defer func() { stop(); kdc.Wait() }()
	ticket, err := kdc.Kinit(ctx, harness.Here, harness.LocalUser)
	for _, variable := range append(kdc.Environment(), ticket) {
		name, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(name, value))
		defer os.Unsetenv(name)
	}
	if err != nil {
		return err
	}
	settings := kdc.Settings("privacy")
	settings["dfs.encrypt.data.transfer.cipher.suites"] = "AES/CTR/NoPadding"
	ours := &setup{name: "Howdah, encrypted", system: howdah, flags: harness.Flags(settings)}
	maps.Copy(settings, kdc.ApacheSettings())
	maps.Copy(settings, apacheSynced.apache.Settings)
	peer := &setup{name: "Apache HDFS, encrypted, sync on close", system: apache, apache: harness.ApacheOptions{Settings: settings}}
	return l.sweep("Kerberos and encryption", sweepTarget, ours, peer, l.smallAndLarge(nil)...)
}
