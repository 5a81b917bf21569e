//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// Six cores are shared one to two between Spark's queue and that of a Java and a
// Go job. Midway the leading master is killed.
func TestThreeFrameworksShareACluster(t *testing.T) {
	long(t)
	eachSpark(t, "4", func(s sparkSession) {
		t := s.T
		writeQueues(t, s.cluster, "root.queues", "analytics,batch", "root.analytics.capacity", "1w", "root.batch.capacity", "2w")
		s.run("yarn rmadmin -refreshQueues")
		s.compileJavaJobs()
		cluster := yarnClient(t, s.cluster)
		// holds waits until the running applications have so many cores, by type, and returns them.
		holds := func(want string) []client.Application {
			t.Helper()
			for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
				apps, err := cluster.Applications(t.Context(), client.Filter{States: []client.State{client.Running}})
				var got []string
				for _, app := range apps {
					got = append(got, fmt.Sprint(app.Type, "=", app.Used.Cores))
				}
				if strings.Join(got, " ") == want {
					t.Logf("%s: %s", time.Now().Format(time.TimeOnly), want)
					return apps
				} else if time.Now().After(deadline) {
					t.Fatalf("they hold %v, want %s: %+v, %v", got, want, apps, err)
				}
			}
		}

		// Alone, Spark has the whole cluster, and its own pages are served through the proxy.
		finishSpark := s.start(submit + "--executor-cores 2 --queue analytics $PROGRAMS/spark_cases.py idle /orders.csv $PWD")
		s.await("idle", "ls")
		spark := holds("SPARK=6")[0]
		for path, text := range map[string]string{"": "Spark Jobs", "api/v1/applications": spark.ID.String()} {
			response, err := http.Get(spark.TrackingURL + path)
			check(t, err)
			page, err := io.ReadAll(response.Body)
			check(t, err)
			check(t, response.Body.Close())
			expectText(t, string(page), text)
		}

		// A Java job whose maps never end takes its queue's guarantee back.
		for i := range 4 {
			s.put(fmt.Sprint("/endless/", i), "a -1\n")
		}
		const javaJob = "exec hadoop jar jobs.jar Extremes -D mapreduce.job.queuename=batch -D mapreduce.map.speculative=false "
		endless := s.command(javaJob + "/endless /never")
		check(t, endless.Start())
		apps := holds("SPARK=2 MAPREDUCE=4")
		if apps[0].Report.AppResource_Usage.GetPreemptedVcoreSeconds() == 0 {
			t.Errorf("Spark was not preempted: %v", apps[0].Report)
		}
		expectText(t, s.run("yarn queue -status batch"), "Current Capacity : 100.00%")

		// Both masters find the next leader, and keep their containers.
		containers := func() (ids []string) {
			for _, app := range apps {
				listing := s.run("yarn container -list " + yarn.AttemptID{Application: app.ID, Number: 1}.String())
				for line := range strings.Lines(listing) {
					if strings.Contains(line, "RUNNING") {
						ids = append(ids, strings.Fields(line)[0])
					}
				}
			}
			return ids
		}
		s.await(`(?s)(attempt_\w+.*){3}`, "mapred job -list-attempt-ids $1 MAP running", strings.Replace(apps[1].ID.String(), "application", "job", 1))
		before := containers()
		s.killLeader()
		holds("SPARK=2 MAPREDUCE=4")
		if after := containers(); !slices.Contains(after, before[0]) || !slices.Contains(after, before[1]) {
			t.Errorf("before the failover there were %v, and after it %v", before, after)
		}

		// A Go job gets its share of the Java job's queue.
		s.put("/words", "to be or not to be\n")
		s.run("howdah example wordcount -D mapreduce.job.queuename=batch -D howdah.job.executor.slots=1 /words /counts")
		if got := sortedLines(s.run("hdfs dfs -cat '/counts/part-*'")); strings.Join(strings.Fields(strings.Join(got, " ")), " ") != "be 2 not 1 or 1 to 2" {
			t.Errorf("the Go job counted %q", got)
		}
		if apps = holds("SPARK=2 MAPREDUCE=4"); apps[1].Report.AppResource_Usage.GetPreemptedMemorySeconds() == 0 {
			t.Errorf("the Java job was not preempted: %v", apps[1].Report)
		}

		// One that outgrows its memory is killed, and harms nobody.
		greedy, err := cluster.Submit(t.Context(), client.Submission{Queue: "batch"}, yarn.Resource{MemoryMB: 64, Cores: 1},
			client.Launch{Args: []string{"bash", "-c", "all=$(yes | head -c 200000000); sleep 600"}})
		check(t, err)
		s.await("in attempt 2", "howdah app why "+greedy.String())
		expectText(t, s.run("howdah app why "+greedy.String()), "exit status -104", "64 M")

		s.run("yarn application -kill " + apps[1].ID.String())
		_ = endless.Wait() // it was killed
		s.put("/numbers", "a 5\na 1\n")
		s.run("touch go")
		s.log(0, javaJob+"/numbers /extremes")
		if got := s.run("hdfs dfs -cat /extremes/part-r-00000"); got != "a\t2 1 5\n" {
			t.Errorf("the Java job wrote %q", got)
		}
		finishSpark(revenues("before", 0) + revenues("after", 0))
	}, "--masters", "3", "-D", conf.NodeCores.Name+"=2")
}

func (s session) killLeader() {
	var status struct {
		Nodes []struct {
			PID    int
			Leader bool
		}
	}
	check(s.T, json.Unmarshal([]byte(s.run("howdah status --json")), &status))
	for _, node := range status.Nodes {
		if node.Leader {
			check(s.T, syscall.Kill(node.PID, syscall.SIGKILL))
			return
		}
	}
	s.Fatal("no master leads")
}
