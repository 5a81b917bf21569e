//go:build compat

package compat

import (
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// talkOn runs a container that writes logs, and returns it and a function that ends its application.
func talkOn(s session, cluster *harness.Cluster) (container client.Container, finish func()) {
	settings, err := conf.LoadDir(cluster.ConfDir, nil)
	check(s.T, err)
	c := client.New(client.Config{Conf: settings})
	s.Cleanup(c.Close)
	master, err := c.StartUnmanaged(s.Context(), client.Submission{Name: "talk"})
	check(s.T, err)
	s.Cleanup(master.Close)
	master.Request(client.Request{Count: 1, Size: yarn.Resource{MemoryMB: 256, Cores: 1}})
	for update := range master.Updates() {
		if len(update.Granted) > 0 {
			container = update.Granted[0]
			break
		}
	}
	script := `seq 100000 >$LOG_DIRS/long; echo naïve >&2; echo done; touch ` + s.dir + `/written; exec sleep 600`
	check(s.T, master.Start(s.Context(), container, client.Launch{Args: []string{"/bin/sh", "-c", script}}))
	s.await("written", "ls")
	return container, func() { check(s.T, master.Finish(s.Context(), client.ResultSucceeded, "")) }
}

var logTime = regexp.MustCompile(`\w{3} \w{3} \d\d [\d:]{8} \S+ \d{4}`)

// sameLogs compares Apache's "yarn logs" with ours.
func sameLogs(s session, wanted string, args ...string) {
	s.Helper()
	theirs := output(s.T, java(s.T).Command(s.Context(), s.cluster.ConfDir, "org.apache.hadoop.yarn.client.cli.LogsCLI", args...))
	ours := output(s.T, howdah(s.T).Command(s.Context(), s.cluster.ConfDir, append([]string{"logs"}, args...)...))
	if diff := cmp.Diff(theirs, ours); diff != "" || !logTime.MatchString(ours) {
		s.Errorf("logs %v (-Apache's +ours):\n%s", args, diff)
	}
	expectText(s.T, theirs, wanted)
}

func TestApacheReadsOurLogs(t *testing.T) {
	t.Parallel()
	s := newSession(t, startHowdah(t))
	container, finish := talkOn(s, s.cluster)
	app := container.ID.Attempt.Application.String()
	sameLogs(s, "done\nEnd of LogType:stdout.This log file belongs to a running", "-containerId", container.ID.String(), "-log_files", "stdout")
	finish()
	s.await("AGGREGATED", "yarn logs -show_container_log_info -applicationId "+app)
	sameLogs(s, "99999\n100000\n", "-applicationId", app)
	sameLogs(s, "588895", "-applicationId", app, "-show_container_log_info")
}

func TestWeReadApachesLogs(t *testing.T) {
	long(t)
	cluster := startApache(t, harness.ApacheOptions{YARN: true, Settings: map[string]string{
		conf.LogAggregation.Name: "true", "yarn.nodemanager.log-aggregation.compression-type": "gz",
	}})
	s := newSession(t, startHowdah(t, "--workers", "1")) // for its shell
	onApache := s
	onApache.cluster = cluster
	container, finish := talkOn(s, cluster)
	finish()
	app := container.ID.Attempt.Application.String()
	s.await(`_\d+\n`, `HADOOP_CONF_DIR=$1 hdfs dfs -ls -C "/tmp/logs/*/*/*/$2/*[0-9]" 2>/dev/null || true`, cluster.ConfDir, app)
	sameLogs(onApache, "99999\n100000\n", "-applicationId", app)
}
