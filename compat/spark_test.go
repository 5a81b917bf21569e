//go:build compat

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/wait"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

const (
	submit      = "spark-submit" + sparkFlags
	sparkFlags  = " --master yarn --num-executors 3 --executor-memory 512m --executor-cores 1 --driver-memory 512m "
	sparkOrders = 60_000
)

// The menu is in order of name, as answers are.
var menu = []struct {
	item  string
	price int
}{{"chai", 15}, {"dosa", 45}, {"idli", 25}, {"samosa", 20}, {"thali", 80}, {"vada", 18}}

// revenues is the line that the programs print for the orders of at least an amount.
func revenues(label string, least int) string {
	for _, m := range menu {
		if m.price >= least {
			label += fmt.Sprintf(" %s=%d", m.item, m.price*sparkOrders/len(menu))
		}
	}
	return label + "\n"
}

// A sparkSession has a Spark on its PATH, the programs' folder in $PROGRAMS, and /orders.csv.
type sparkSession struct {
	session
	prelude string
}

// eachSpark runs a test on the newest Spark 4 and 3.5. CI runs only the one that it names.
func eachSpark(t *testing.T, inCI string, test func(sparkSession), flags ...string) {
	for _, spark := range [][2]string{{"4", "compat/python"}, {"3.5", "compat/python/spark3"}} {
		t.Run(spark[0], func(t *testing.T) {
			if spark[0] != inCI {
				long(t)
			}
			python, err := harness.InstallPython(t.Context(), spark[1])
			check(t, err)
			programs, err := harness.Path("compat/python")
			check(t, err)
			s := sparkSession{session: newSession(t, startHowdah(t, flags...))}
			cache := filepath.Join(s.cluster.Dir, "cache")
			t.Cleanup(func() { _ = os.Rename(cache, cache+".old") }) // which stops the making of a class archive, if there is any
			s.prelude = fmt.Sprintf(`export PATH=%q:"$PATH" PROGRAMS=%q XDG_CACHE_HOME=%q; unset SPARK_HOME; `, python.Bin(), programs, cache)
			orders := []byte("order_id,item,amount\n")
			for id := range sparkOrders {
				orders = fmt.Appendf(orders, "%d,%s,%d\n", id, menu[id%len(menu)].item, menu[id%len(menu)].price)
			}
			s.put("/orders.csv", string(orders))
			test(s)
		})
	}
}

// start runs a script, and returns a function that waits for it, checks its stdout and returns its stderr.
func (s sparkSession) start(script string) (finish func(want string) string) {
	var stdout, stderr bytes.Buffer
	command := s.command(s.prelude + "exec " + script)
	command.Stdout, command.Stderr = &stdout, &stderr
	check(s.T, command.Start())
	return func(want string) string {
		s.Helper()
		err := command.Wait()
		if diff := cmp.Diff(want, stdout.String()); diff != "" || err != nil {
			s.Fatalf("%s: %v (-want +got):\n%s\n%s", script, err, diff, &stderr)
		}
		return stderr.String()
	}
}

var applicationIDPattern = regexp.MustCompile(`application_\d+_\d+`)

// This runs by itself: Spark prints a stack if it stops during a call, which a busy machine makes likelier.
func TestSparkInClientMode(t *testing.T) {
	eachSpark(t, "4", func(s sparkSession) {
		log := s.start(submit + "$PROGRAMS/item_revenue.py /orders.csv")(revenues("rdd", 0) + revenues("dataframe", 0))
		if strings.Contains(log, "falling back to uploading") || strings.Contains(log, "\tat ") {
			s.Errorf("it uploaded Spark, or printed a stack:\n%s", log)
		}
		s.await("SUCCEEDED", "yarn application -status "+applicationIDPattern.FindString(log))
	})
}

// This also takes the way of a client that is not on the workers' machine, and has settings of its own.
func TestSparkInClusterMode(t *testing.T) {
	eachSpark(t, "3.5", func(s sparkSession) {
		s.run(`mkdir mine; echo 'spark.yarn.tags from-defaults' >mine/spark-defaults.conf; echo 'SPARK_SUBMIT_OPTS=-Dspark.yarn.applicationType=from-env' >mine/spark-env.sh`)
		s.prelude = `SPARK_CONF_DIR=$PWD/mine; eval "$(howdah env)"; eval "$(howdah env)"; ` + s.prelude
		log := s.start(submit + "--deploy-mode cluster $PROGRAMS/item_revenue.py /orders.csv")("")
		expectText(s.T, log, "howdah: copying Spark's jars to hdfs://", "final status: SUCCEEDED")
		app := applicationIDPattern.FindString(log)
		expectText(s.T, s.run("yarn application -status "+app), "Application-Type : from-env")
		expectText(s.T, s.run("yarn application -list -appStates ALL -appTags from-defaults"), app)
		expectText(s.T, s.run("yarn logs -am 1 -log_files stdout -applicationId "+app), revenues("rdd", 0)+revenues("dataframe", 0))
		if again := s.log(0, s.prelude+"spark-submit --master yarn --version"); strings.Contains(again, "howdah:") {
			s.Errorf("the next submit says:\n%s", again)
		}
	}, "-D", conf.SparkInPlace.Name+"=false")
}

func TestSparkFivePassesWithSharedClasses(t *testing.T) {
	eachSpark(t, "", func(s sparkSession) {
		var want string
		for _, least := range []int{0, 18, 20, 25, 30} {
			want += revenues(fmt.Sprint("from-", least), least)
		}
		s.start(submit + "$PROGRAMS/spark_cases.py persist /orders.csv .")(want)
		s.await("classes.jsa\n", s.prelude+"ls $XDG_CACHE_HOME/howdah/spark/classes-*")
		// With this flag a JVM that cannot use the archive does not start.
		s.start(submit + "--driver-java-options -Xshare:on --conf spark.executor.extraJavaOptions=-Xshare:on $PROGRAMS/spark_cases.py persist /orders.csv .")(want)
	})
}

func TestSparkShell(t *testing.T) {
	eachSpark(t, "", func(s sparkSession) {
		const line = `println(sc.textFile("/orders.csv").map(_.split(",")).filter(_(0) != "order_id").map(r => (r(1), r(2).toInt))` +
			`.reduceByKey(_ + _).collect().sorted.map(p => p._1 + "=" + p._2).mkString("scala ", " ", ""))`
		expectText(s.T, s.run(s.prelude+`echo "$1" | spark-shell`+sparkFlags, line), "master = yarn", revenues("scala", 0))
	})
}

func TestSparkDynamicAllocation(t *testing.T) {
	eachSpark(t, "", func(s sparkSession) {
		const setting = " --conf spark.dynamicAllocation."
		finish := s.start(submit + setting + "enabled=true" + setting + "executorIdleTimeout=1s" + setting + "shuffleTracking.timeout=1s $PROGRAMS/spark_cases.py idle /orders.csv $PWD")
		s.await("idle", "ls")
		settings, err := conf.LoadDir(s.cluster.ConfDir, nil)
		check(s.T, err)
		yarn := client.New(client.Config{Conf: settings})
		defer yarn.Close()
		for executors := 1; executors > 0; s.run("sleep 0.2") {
			apps, err := yarn.Applications(s.Context(), client.Filter{})
			if err != nil || apps[0].Ended() {
				s.Fatalf("while it idles: %v, %v", apps, err)
			}
			if executors = apps[0].Containers; !apps[0].Unmanaged {
				executors-- // one is its master
			}
		}
		s.run("touch go")
		finish(revenues("before", 0) + revenues("after", 0))
	})
}

func TestSparkSurvivesAKilledWorker(t *testing.T) {
	eachSpark(t, "", func(s sparkSession) {
		finish := s.start(submit + "$PROGRAMS/spark_cases.py stall /orders.csv $PWD")
		stalled := s.await(`container_\w+`, "ls")
		check(s.T, syscall.Kill(s.workerOf(stalled), syscall.SIGKILL))
		check(s.T, os.WriteFile(filepath.Join(s.dir, "go"), nil, 0o644))
		expectText(s.T, finish(revenues("rdd", 0)+revenues("dataframe", 0)), "Lost executor", stalled)
	})
}

// workerOf returns the process id of the worker that runs a container.
func (s session) workerOf(container string) int {
	s.Helper()
	var status struct {
		Nodes []struct {
			PID int
			Dir string
		}
	}
	check(s.T, json.Unmarshal([]byte(s.run("howdah status --json")), &status))
	for _, node := range status.Nodes {
		if its, _ := filepath.Glob(filepath.Join(node.Dir, "containers/logs/*", container)); len(its) > 0 {
			return node.PID
		}
	}
	s.Fatalf("no worker has %s", container)
	return 0
}

// The driver is killed between a batch's offsets and its commit, and more files arrive before it starts again.
func TestEcosystemSparkStreaming(t *testing.T) {
	eachSpark(t, "", func(s sparkSession) {
		const files, step = 8, 1000
		arrive := func(first, end int) {
			for file := first; file < end; file++ { // each repeats half of the last
				s.put(fmt.Sprint("/stream/in/", file, ".csv"), strings.Join(numbered("%d\n", file*step, (file+2)*step), ""))
			}
		}
		arrive(0, files-2)
		const program = "spark-submit --master yarn --num-executors 1 --executor-cores 2 --driver-java-options -XX:TieredStopAtLevel=1 " +
			"--conf spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1 $PROGRAMS/stream_copy.py /stream "
		s.killWithinBatch(program+"endless", "stream/checkpoints/distinct", files-2)

		arrive(files-2, files)
		const ids = (files + 1) * step
		log := s.start(program + "once")(fmt.Sprintf("all %d %d %d\ndistinct %[2]d %[2]d %[4]d\n", 2*files*step, ids, files*step*(ids-1), ids*(ids-1)/2))
		s.Log(applicationIDPattern.FindString(log))
	})
}

// killWithinBatch runs a query that has so many batches to do, and kills it after its second, when it has begun one that it has not committed.
func (s sparkSession) killWithinBatch(script, checkpoint string, batches int) {
	var log bytes.Buffer
	driver := s.command(s.prelude + "exec " + script)
	driver.Stderr, driver.SysProcAttr = &log, &syscall.SysProcAttr{Setpgid: true}
	signal := func(signal syscall.Signal) error { return syscall.Kill(-driver.Process.Pid, signal) }
	driver.Cancel = func() error { return signal(syscall.SIGKILL) }
	check(s.T, driver.Start())
	ended := make(chan struct{})
	go func() { _ = driver.Wait(); close(ended) }() // its log says more than its status

	fsys := files(s.T, s.cluster)
	count := func(folder string) int {
		names, err := fs.Glob(fsys, checkpoint+"/"+folder+"/[0-9]")
		check(s.T, err)
		return len(names)
	}
	for caught := false; !caught; time.Sleep(50 * time.Millisecond) {
		switch committed := count("commits"); {
		case wait.Happened(ended):
			s.Fatalf("it ended by itself:\n%s", &log)
		case committed == batches:
			s.Fatal("it was never caught within a batch")
		case committed >= 2:
			check(s.T, signal(syscall.SIGSTOP))
			if caught = count("offsets") > count("commits"); !caught {
				check(s.T, signal(syscall.SIGCONT))
			}
		}
	}
	check(s.T, signal(syscall.SIGKILL))
	<-ended
}
