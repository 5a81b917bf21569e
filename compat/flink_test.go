//go:build compat

package compat

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

// flinkPrelude gives a script $FLINK, $JAR, and in "${SMALL[@]}" the settings of a cluster that checkpoints each second.
func flinkPrelude(t *testing.T) string {
	flink, err := harness.InstallFlink(t.Context(), "compat/java/flink")
	check(t, err)
	return fmt.Sprintf(`FLINK=%q JAR=%q
export HADOOP_CLASSPATH=$(hadoop classpath) FLINK_LOG_DIR=$PWD JVM_ARGS='`+harness.BriefOptions+`'
SMALL=(-Djobmanager.memory.process.size=1g -Dtaskmanager.memory.process.size=1g -Denv.java.opts.{job,task}manager="$JVM_ARGS"
	-Dexecution.checkpointing.interval=1s -Dexecution.checkpointing.dir=hdfs:///tmp/checkpoints -Dyarn.properties-file.location=$PWD
	-Dyarn.container-start-command-template=%s)
`, flink.Home, flink.Programs,
		`'%java% %jvmmem% %jvmopts% %logging% %class% %args% -D jobmanager.bind-host=$NM_HOST -D taskmanager.bind-host=$NM_HOST -D rest.bind-address=$NM_HOST %redirects%'`)
}

// A flinkCluster is an application of Flink's that runs one job.
type flinkCluster struct {
	session
	prelude, application string
}

// awaitLog waits for text in the job manager's log, and returns what the pattern's last group matches.
func (f flinkCluster) awaitLog(pattern string) string {
	f.Helper()
	const script = `! yarn application -status $1 | grep -E 'State : (FINISHED|FAILED|KILLED)' >&2 || exit 1; yarn logs -am 1 -log_files jobmanager.log -applicationId $1; sleep 1`
	found := regexp.MustCompile(pattern).FindStringSubmatch(f.await(pattern, script, f.application))
	return found[len(found)-1]
}

// awaitCheckpoints waits for two that follow so many restores.
func (f flinkCluster) awaitCheckpoints(restores int) {
	f.Helper()
	f.awaitLog("(?s)" + strings.Repeat("Restoring job .*?", restores) + "Completed checkpoint.*?Completed checkpoint")
}

// stop ends the job with a savepoint, and returns its path.
func (f flinkCluster) stop(flags string) string {
	f.Helper()
	job := f.awaitLog(`Completed checkpoint \d+ for job (\w+)`)
	printed := f.run(f.prelude+"$FLINK/bin/flink stop "+flags+" -t yarn-session -Dyarn.application.id=$1 -p hdfs:///savepoints $2", f.application, job)
	return regexp.MustCompile(`hdfs://\S+/savepoint-\S+`).FindString(printed)
}

var containerLine = regexp.MustCompile(`(?m)^(container_\w+)\t.*\t *(\S+):\d+\t *http`)

// containers returns the id and the host of each that runs, with the job manager's first.
func (f flinkCluster) containers() [][]string {
	attempt := strings.Replace(f.application, "application", "appattempt", 1) + "_000001"
	return containerLine.FindAllStringSubmatch(f.run("yarn container -list "+attempt+" | sort"), -1)
}

// expectRunningCounts checks that lines are what RunningCounts writes from 0 to some number, each once.
func expectRunningCounts(t *testing.T, text string) {
	t.Helper()
	lines := strings.Fields(text)
	seen := make([]bool, len(lines))
	for _, line := range lines {
		var number, count int
		if _, err := fmt.Sscanf(line, "%d,%d", &number, &count); err != nil || number >= len(lines) || seen[number] || count != number/10+1 {
			t.Fatalf("among %d lines, %q is torn, repeated, miscounted or after a gap", len(lines), line)
		}
		seen[number] = true
	}
	if t.Logf("%d records", len(lines)); len(lines) == 0 {
		t.Error("nothing was written")
	}
}

func TestEcosystemFlink(t *testing.T) {
	long(t)
	s, prelude := newSession(t, startHowdah(t)), flinkPrelude(t)
	s.run("howdah install-jars")
	printed := s.run(prelude + `$FLINK/bin/flink run -t yarn-application "${SMALL[@]}" -p 2 -c RunningCounts $JAR hdfs:///counts`)
	first := flinkCluster{s, prelude, applicationIDPattern.FindString(printed)}
	t.Log("application mode:", first.application)
	first.awaitCheckpoints(0)

	s.run("yarn container -signal $1 FORCEFUL_SHUTDOWN", first.containers()[1][1])
	first.awaitCheckpoints(1)

	// A worker takes with it a task manager, and a replica of each open file.
	containers := first.containers()
	victim := containers[1]
	if victim[2] == containers[0][2] {
		victim = containers[2]
	}
	if victim[2] == containers[0][2] {
		t.Fatalf("all containers are on one worker: %v", containers)
	}
	check(t, syscall.Kill(s.workerOf(victim[1]), syscall.SIGKILL))
	first.awaitCheckpoints(2)
	savepoint := first.stop("")
	s.await("Final-State : SUCCEEDED", "yarn application -status "+first.application)

	printed = s.run(prelude + `$FLINK/bin/yarn-session.sh -d "${SMALL[@]}" -s 2`)
	second := flinkCluster{s, prelude, applicationIDPattern.FindString(printed)}
	t.Log("session mode:", second.application)
	s.run(prelude+`$FLINK/bin/flink run -d -t yarn-session -Dyarn.application.id=$1 "${SMALL[@]}" -s $2 -p 2 -c RunningCounts $JAR hdfs:///counts`, second.application, savepoint)
	second.awaitCheckpoints(1)
	second.stop("--drain")
	s.run("yarn application -kill " + second.application)

	expectRunningCounts(t, s.run("howdah fs -cat '/counts/part-*'"))
	if names := strings.Fields(s.run("howdah fs -ls -C /counts")); len(names) != 2 {
		t.Errorf("the two files that were open throughout have become %v", names)
	}
}
