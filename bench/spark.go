package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
)

// sparkSubmit gives both clusters the same Spark, program and command line. On
// Howdah it follows "howdah env", and is timed both as the first submit and as a later one.
func sparkSubmit(l *lab) error {
	python, err := harness.InstallPython(l.ctx, "bench/python")
	if err != nil {
		return err
	}
	program, err := harness.Path("compat/python/item_revenue.py")
	if err != nil {
		return err
	}
	rows, input, cache := l.scaled(300_000), l.newLocalPath(), l.newLocalPath()
	totals, err := generate(input, orders, rows)
	if err != nil {
		return err
	}
	var want string
	for _, line := range totals {
		columns := strings.Fields(line)
		want += " " + columns[0] + "=" + columns[2]
	}
	title := fmt.Sprintf("spark-submit of item revenue, %d rows", rows)
	line := func(what string, target float64) *comparison {
		return &comparison{work: title + what, peer: apacheYARN.name, unit: seconds, target: target}
	}
	later, first := line(", whole command", 2), line(", the first submit of a Spark", sweepTarget)
	var ours, theirs cost

	// trial returns a submit to time. Prelude sets up its shell.
	trial := func(s *setup, prelude string, latest *cost) (func() (float64, error), error) {
		cluster, err := l.cluster(s)
		if err != nil {
			return nil, err
		}
		in := "/" + l.newName()
		_, err = harness.Output(l.shell(s, cluster, "-put", "file://"+input, in))
		run := l.countingCPU(s, latest, func(confDir, in, _ string) error {
			command := exec.CommandContext(l.ctx, "bash", "-ec", prelude+`unset SPARK_HOME; exec spark-submit --master yarn --num-executors 3 `+
				`--executor-memory 512m --executor-cores 1 --driver-memory 512m "$1" "$2"`, string(l.howdah), program, in)
			command.Dir, command.Env = l.dir, append(os.Environ(), "PATH="+python.Bin()+":"+os.Getenv("PATH"),
				"HADOOP_CONF_DIR="+confDir, "HOWDAH_HOME="+cluster.Dir, "XDG_CACHE_HOME="+cache)
			got, err := harness.Output(command)
			if err == nil && got != "rdd"+want+"\ndataframe"+want+"\n" {
				err = fmt.Errorf("wrong answer: %q, in place of %q twice", got, want)
			}
			return err
		})
		return func() (float64, error) {
			err := run(cluster.ConfDir, in, "")
			return latest.seconds, err
		}, err
	}
	onHowdah := func() error {
		submit, err := trial(howdahCluster, `eval "$("$0" env)"; `, &ours)
		if err == nil {
			first.ours, err = submit()
			first.inClient = ours.inClient()
		}
		if err == nil {
			err = l.awaitClassArchive(cache)
		}
		if err == nil {
			later.ours, err = submit()
		}
		return err
	}
	// Apache's servers have their JIT compilers to warm, so its second submit counts too.
	onApache := func() error {
		submit, err := trial(apacheYARN, "", &theirs)
		if err == nil {
			first.theirs, err = submit()
		}
		if err == nil {
			later.theirs, err = submit()
			later.theirs = min(later.theirs, first.theirs)
		}
		return err
	}
	if l.has(howdah) {
		err = onHowdah()
	}
	if l.has(apache) {
		err = errors.Join(err, onApache())
	}
	l.table = append(l.table, *first, *later)
	l.splitCPU(title, apacheYARN.name, ours, theirs)
	return err
}

// awaitClassArchive waits for what a first submit leaves running in the background.
func (l *lab) awaitClassArchive(cache string) error {
	const patience = 5 * time.Minute
	for began := time.Now(); time.Since(began) < patience && l.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if made, _ := filepath.Glob(filepath.Join(cache, "howdah/spark/classes-*/classes.jsa")); len(made) > 0 {
			log.Printf("the archive of Spark's classes took %.0f s", time.Since(began).Seconds())
			return nil
		}
	}
	return fmt.Errorf("no archive of Spark's classes was made in %s", cache)
}
