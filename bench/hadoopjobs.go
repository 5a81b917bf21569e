package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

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
	inJVMs := comparison{work: title + ": CPU time of the job's own JVMs", peer: mapReduce.name, unit: seconds}
	inServers := comparison{work: title + ": CPU time of the servers", peer: mapReduce.name, unit: seconds}

	onHowdah := &runner{"whole command", howdah, func(l *lab, w workload) (float64, error) {
		cluster, err := l.cluster(howdahCluster)
		if err != nil {
			return 0, err
		}
		if _, err := harness.Output(l.howdah.Command(l.ctx, cluster.ConfDir, "install-jars")); err != nil {
			return 0, err
		}
		return l.timeOnCluster(howdahCluster, w, l.countingCPU(howdahCluster, &inJVMs.ours, &inServers.ours, func(confDir, in, out string) error {
			_, err := harness.Output(l.howdah.Command(l.ctx, confDir, "jar", l.java.Programs(), w.javaClass, in, out))
			return err
		}))
	}}
	onApache := &runner{mapReduce.name, apache, func(l *lab, w workload) (float64, error) {
		return l.timeOnCluster(apacheYARN, w, l.countingCPU(apacheYARN, &inJVMs.theirs, &inServers.theirs, func(confDir, in, out string) error {
			_, err := harness.Output(l.java.Command(l.ctx, confDir, w.javaClass, in, out))
			return err
		}))
	}}
	err = l.compareJob(job{"wordcount", "WordCount", text, size}, title, contest{onHowdah, onApache, 2})
	l.table = append(l.table, inJVMs, inServers)
	return err
}

// countingCPU notes the CPU seconds that the latest run has taken in a cluster's servers, and
// in all else, which on a quiet machine is the job's JVMs.
func (l *lab) countingCPU(s *setup, inJVMs, inServers *float64, run func(confDir, in, out string) error) func(confDir, in, out string) error {
	soFar := func() (machine, servers float64, err error) {
		proc, err := procfs.NewDefaultFS()
		if err != nil {
			return 0, 0, err
		}
		stat, err := proc.Stat()
		if err != nil {
			return 0, 0, err
		}
		servers, err = sumOver(l.running[s].PIDs, procfs.ProcStat.CPUTime)
		return stat.CPUTotal.User + stat.CPUTotal.Nice + stat.CPUTotal.System, servers, err
	}
	return func(confDir, in, out string) error {
		machineBefore, serversBefore, err := soFar()
		if err != nil {
			return err
		}
		if err := run(confDir, in, out); err != nil {
			return err
		}
		machine, servers, err := soFar()
		*inServers = servers - serversBefore
		*inJVMs = machine - machineBefore - *inServers
		return err
	}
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
