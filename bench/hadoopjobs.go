package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/howdah-dev/howdah/compat/harness"
)

// javaWordCount runs the same jar on both clusters. Its input is small, since a
// cluster can shorten what goes on around the tasks, and not the tasks.
func javaWordCount(l *lab) (err error) {
	if l.java == nil {
		if l.java, err = harness.InstallJava(l.ctx, "bench/java"); err != nil {
			return err
		}
	}
	size := l.scaled(5e6)
	title := fmt.Sprintf("Java word count, %g MB", float64(size)/1e6)
	var ours, theirs cost
	onHowdah := &runner{"whole command", howdah, func(l *lab, w workload) (float64, error) {
		cluster, err := l.cluster(howdahCluster)
		if err != nil {
			return 0, err
		}
		if _, err := harness.Output(l.howdah.Command(l.ctx, cluster.ConfDir, "install-jars")); err != nil {
			return 0, err
		}
		return l.timeOnCluster(howdahCluster, w, l.countingCPU(howdahCluster, &ours, func(confDir, in, out string) error {
			_, err := harness.Output(l.howdah.Command(l.ctx, confDir, "jar", l.java.Programs(), w.javaClass, in, out))
			return err
		}))
	}}
	onApache := &runner{mapReduce.name, apache, func(l *lab, w workload) (float64, error) {
		return l.timeOnCluster(apacheYARN, w, l.countingCPU(apacheYARN, &theirs, func(confDir, in, out string) error {
			_, err := harness.Output(l.java.Command(l.ctx, confDir, w.javaClass, in, out))
			return err
		}))
	}}
	err = l.compareJob(job{"wordcount", "WordCount", text, size}, title, contest{onHowdah, onApache, 2})
	if err == nil {
		l.splitCPU(title, mapReduce.name, ours, theirs)
	}
	return err
}

// countingCPU notes the cost of the latest run.
func (l *lab) countingCPU(s *setup, latest *cost, run func(confDir, in, out string) error) func(confDir, in, out string) error {
	return func(confDir, in, out string) (err error) {
		*latest, err = costOfStockSystem(l.running[s].PIDs, func() error { return run(confDir, in, out) })
		return err
	}
}

// splitCPU gives the table's last line its share in the client, and adds one for the servers' time.
func (l *lab) splitCPU(title, peer string, ours, theirs cost) {
	l.table[len(l.table)-1].inClient = ours.inClient()
	l.table = append(l.table, comparison{work: title + ": CPU time of the servers", peer: peer, unit: seconds, ours: ours.serverCPU, theirs: theirs.serverCPU})
}

// streamingWordCount gives both systems the same scripts and the same command line.
func streamingWordCount(l *lab) error {
	interpreter, err := harness.Output(exec.CommandContext(l.ctx, "python3", "-c", "import sys; print(sys.executable)"))
	if err != nil {
		return err
	}
	scripts, err := harness.Path("bench/python")
	if err != nil {
		return err
	}
	flags := func(in, out string) []string {
		python := strings.TrimSpace(interpreter)
		return []string{
			"-files", filepath.Join(scripts, "count_map.py") + "," + filepath.Join(scripts, "count_reduce.py"),
			"-mapper", python + " count_map.py", "-reducer", python + " count_reduce.py", "-numReduceTasks", "2",
			"-cmdenv", "PYTHONUNBUFFERED=", // if the machine set it, each word would cost a system call
			"-input", in, "-output", out,
		}
	}
	onHowdah := &runner{"on YARN", howdah, func(l *lab, w workload) (float64, error) {
		return l.timeOnCluster(howdahCluster, w, func(confDir, in, out string) error {
			_, err := harness.Output(l.howdah.Command(l.ctx, confDir, append([]string{"streaming"}, flags(in, out)...)...))
			return err
		})
	}}
	onApache := &runner{"Apache Hadoop Streaming on YARN", apache, func(l *lab, w workload) (float64, error) {
		tools, err := harness.InstallTools(l.ctx)
		if err != nil {
			return 0, err
		}
		return l.timeOnCluster(apacheYARN, w, func(confDir, in, out string) error {
			_, err := harness.Output(l.java.With(tools.Streaming).Command(l.ctx, confDir, harness.StreamJob, flags(in, out)...))
			return err
		})
	}}
	size := l.scaled(100e6)
	return l.compareJob(job{generator: text, size: size}, fmt.Sprintf("Streaming word count in Python, %g MB", float64(size)/1e6), contest{onHowdah, onApache, 3})
}
