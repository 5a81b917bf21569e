//go:build compat

package compat

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// A yarnCommand runs one line of "yarn", whose arguments are separated by spaces.
type yarnCommand func(line string) (stdout string, exitCode int)

func apacheYarnCommand(t *testing.T, cluster *harness.Cluster) yarnCommand {
	command := java(t).Command(t.Context(), cluster.ConfDir, "YarnScript")
	var complaints strings.Builder
	command.Stderr = &complaints
	requests, err := command.StdinPipe()
	check(t, err)
	stdout, err := command.StdoutPipe()
	check(t, err)
	check(t, command.Start())
	t.Cleanup(func() {
		if _ = command.Wait(); t.Failed() { // the test's end has killed it
			t.Log(complaints.String())
		}
	})
	replies := bufio.NewReader(stdout)
	return func(line string) (string, int) {
		fmt.Fprintln(requests, strings.ReplaceAll(line, " ", "\t"))
		reply, err := replies.ReadString('\n')
		check(t, err)
		code, encoded, _ := strings.Cut(reply, " ")
		exitCode, err := strconv.Atoi(code)
		check(t, err)
		text, err := base64.StdEncoding.DecodeString(encoded)
		check(t, err)
		return string(text), exitCode
	}
}

func howdahYarnCommand(t *testing.T, cluster *harness.Cluster) yarnCommand {
	program := filepath.Join(t.TempDir(), "yarn")
	check(t, os.Symlink(string(howdah(t)), program))
	return func(line string) (string, int) {
		command := exec.CommandContext(t.Context(), program, strings.Fields(line)...)
		command.Env = append(os.Environ(), "HADOOP_CONF_DIR="+cluster.ConfDir)
		stdout, _ := command.Output() // the exit code tells
		return string(stdout), command.ProcessState.ExitCode()
	}
}

// writeQueues sets the cluster's capacity-scheduler.xml from keys without their prefix, and values.
func writeQueues(t *testing.T, cluster *harness.Cluster, pairs ...string) {
	values := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		values["yarn.scheduler.capacity."+pair[0]] = pair[1]
	}
	check(t, os.WriteFile(filepath.Join(cluster.ConfDir, "capacity-scheduler.xml"), conf.MarshalSite(values), 0o644))
}

func yarnClient(t *testing.T, cluster *harness.Cluster) *client.Client {
	settings, err := conf.LoadDir(cluster.ConfDir, nil)
	check(t, err)
	c := client.New(client.Config{Conf: settings})
	t.Cleanup(c.Close)
	return c
}

// changing matches what differs between two runs of a command.
var changing = regexp.MustCompile(`Update : .*|\d+ MB-seconds, \d+|RemainingTime : \d+|expiry time is .*`)

// Apache's commands and ours run against one Howdah cluster, and must print the same.
func TestYarnCommands(t *testing.T) {
	t.Parallel()
	excluded := filepath.Join(t.TempDir(), "excluded")
	check(t, os.WriteFile(excluded, nil, 0o644))
	cluster := startHowdah(t, "-D", conf.MaxPriority.Name+"=10", "-D", conf.ExcludedWorkers.Name+"="+excluded,
		"-D", conf.MaxAttempts.Name+"=3", "-D", conf.KeyRotation.Name+"=6")
	apache, ours, c := apacheYarnCommand(t, cluster), howdahYarnCommand(t, cluster), yarnClient(t, cluster)
	names := strings.NewReplacer()
	both := func(line string, wantCode int, phrases ...string) {
		t.Helper()
		line = names.Replace(line)
		theirs, theirCode := apache(line)
		got, code := ours(line)
		sorted := func(text string) []string { // Apache lists workers in no order
			return slices.Sorted(strings.Lines(changing.ReplaceAllString(text, "…")))
		}
		if diff := cmp.Diff(sorted(theirs), sorted(got)); diff != "" || code != wantCode || theirCode != wantCode {
			t.Errorf("yarn %s: Apache's exits with %d and ours with %d, want %d (-Apache +ours):\n%s", line, theirCode, code, wantCode, diff)
		}
		for _, phrase := range phrases {
			if !strings.Contains(theirs, names.Replace(phrase)) {
				t.Errorf("yarn %s does not say %q:\n%s", line, phrase, theirs)
			}
		}
	}
	once := func(run yarnCommand, line string) {
		t.Helper()
		if stdout, code := run(names.Replace(line)); code != 0 {
			t.Errorf("yarn %s exits with %d: %s", line, code, stdout)
		}
	}

	writeQueues(t, cluster, "root.queues", "prod,dev", "root.prod.capacity", "70", "root.dev.capacity", "20")
	both("rmadmin -refreshQueues", 255)
	writeQueues(t, cluster, "root.queues", "prod,dev", "root.prod.capacity", "75", "root.dev.capacity", "25", "root.dev.maximum-capacity", "50")
	both("rmadmin -refreshQueues", 0)
	both("queue -list all", 0, "2 queues were found", "root.prod")
	both("queue -status gold", 255)

	nodes, err := c.Nodes(t.Context())
	check(t, err)
	id, err := c.Submit(t.Context(), client.Submission{Name: "<b>é", Queue: "dev", Tags: []string{"x"}}, yarn.Resource{MemoryMB: 64, Cores: 1},
		client.Launch{Args: []string{"sleep", "600"}})
	check(t, err)
	attempt := yarn.AttemptID{Application: id, Number: 1}
	second := yarn.AttemptID{Application: id, Number: 2}
	names = strings.NewReplacer("APP", id.String(), "TRY", attempt.String(), "RETRY", second.String(), "BOX", yarn.ContainerID{Attempt: attempt, Serial: 1}.String(),
		"REBOX", yarn.ContainerID{Attempt: second, Serial: 1}.String(), "NODE", nodes[2].ID.String())
	await := func(line, phrase string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			if stdout, _ := ours(names.Replace(line)); strings.Contains(stdout, phrase) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("yarn %s never says %q:\n%s", line, phrase, stdout)
			}
		}
	}
	await("application -status APP", "to register")
	both("queue -status dev", 0, "\tCapacity : 25.00%", "Maximum Capacity : 50.00%")
	both("application -list -appTags x", 0, "<b>é", "root.dev")
	both("application -appId APP -updatePriority 3", 0, "Successfully")
	both("application -appId APP -updatePriority 30", 0, "to cluster max priority")
	both("application -appId APP -updateLifetime 900", 0, "Successfully")
	both("application -movetoqueue APP -queue prod", 0)
	both("application -appId APP -changeQueue gold", 255)
	both("application -status APP", 0, "Queue : root.prod", "Priority : 10", "to register")
	both("applicationattempt -status TRY", 0, "LAUNCHED", "BOX")
	both("applicationattempt -status RETRY", 255)
	both("container -list TRY", 0, "/node/containerlogs/BOX/")
	both("container -status BOX", 0, "State : RUNNING")
	both("container -status REBOX", 255)
	both("applicationattempt -fail TRY", 0)
	await("applicationattempt -status RETRY", "to register")
	await("container -status BOX", "COMPLETE")
	await("logs -applicationId APP -containerId REBOX -show_container_log_info", "stderr")
	once(apache, "container -signal REBOX FORCEFUL_SHUTDOWN")
	await("applicationattempt -status RETRY", "FAILED")
	once(apache, "application -kill APP")
	both("applicationattempt -list APP", 0, "attempts :3", "KILLED")
	both("application -kill APP", 0, "already finished")

	both("rmadmin -getGroups", 0)
	both("rmadmin -addToClusterNodeLabels ssd,gpu(exclusive=true)", 0)
	both("rmadmin -addToClusterNodeLabels shared(exclusive=false)", 255)
	once(apache, "rmadmin -removeFromClusterNodeLabels gpu")
	both("rmadmin -replaceLabelsOnNode NODE=gpu", 255)
	both("rmadmin -replaceLabelsOnNode NODE=ssd -failOnUnknownNodes", 0)
	both("cluster --list-node-labels", 0, "<ssd:exclusivity=true>")
	both("rmadmin -updateNodeResource NODE 2048 2", 0)
	both("node -status NODE", 0, "Memory-Capacity : 2048MB", "Node-Labels : ssd")
	check(t, os.WriteFile(excluded, []byte(nodes[0].ID.String()+" # worn out\n"), 0o644))
	both("rmadmin -refreshNodes -g 10 -server", 0)
	both("node -list", 0, "Total Nodes:2")
	both("node -list -all -showDetails", 0, "DECOMMISSIONED")
	both("node -list -states busy", 255)

	got := output(t, java(t).Command(t.Context(), cluster.ConfDir, "YarnRestart", "client", t.TempDir()))
	want := `[memory-mb, vcores] [ssd] [[ssd]] 3
SUCCEEDED root.prod {VIEW_APP=ann} priority 10 ` + nodes[2].ID.Host + ` 7 RUNNING -100
[FAILED, FINISHED]
KILLED
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("a framework that keeps its containers (-want +got):\n%s", diff)
	}
}
