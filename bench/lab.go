package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/howdah-dev/howdah/compat/harness"
)

// The systems that -systems chooses from.
const (
	howdah = "howdah"
	apache = "apache"
	spark  = "spark"
	duckDB = "duckdb"

	// The clients that put load on the file systems.
	javaClient = "java-client"
	goClient   = "go-client"
)

var allSystems = []string{howdah, apache, spark, duckDB, sail, javaClient, goClient}

func isPeer(system string) bool {
	return system != howdah && system != javaClient && system != goClient
}

// A setup is one way to start a cluster.
type setup struct {
	name, system string
	apache       harness.ApacheOptions
	flags        []string // for "howdah up"
}

var (
	howdahCluster = &setup{name: "Howdah", system: howdah}
	apacheYARN    = &setup{name: "Apache HDFS and YARN", system: apache, apache: harness.ApacheOptions{YARN: true}}
	apacheHDFS    = &setup{name: "Apache HDFS", system: apache}
	apacheSynced  = &setup{name: "Apache HDFS, sync on close", system: apache,
		apache: harness.ApacheOptions{Settings: map[string]string{"dfs.datanode.synconclose": "true"}}}
)

// A lab holds what rows share: the installed systems, running clusters, and the results.
type lab struct {
	ctx     context.Context
	systems []string
	scale   float64
	dir     string
	names   int

	howdah  harness.Howdah
	java    *harness.Java
	python  *harness.Python
	running map[*setup]*harness.Cluster

	table  []comparison
	growth []growth
	homes  sync.Map // the folder of each cluster that has been started
}

// newLab builds and installs everything first, so that none of it disturbs a timing.
func newLab(ctx context.Context, systems []string, scale float64) (*lab, error) {
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{ctx: ctx, systems: systems, scale: scale, dir: dir, running: map[*setup]*harness.Cluster{}}
	log.Print("building and installing")
	if l.has(howdah) {
		l.howdah, err = harness.BuildHowdah(ctx, dir)
	}
	if err == nil && (l.has(apache) || l.has(javaClient)) {
		l.java, err = harness.InstallJava(ctx, "bench/java")
	}
	if err == nil && (l.has(spark) || l.has(duckDB)) {
		l.python, err = harness.InstallPython(ctx, "bench/python")
	}
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *lab) close() error { return errors.Join(l.stopClusters(), os.RemoveAll(l.dir)) }

func (l *lab) has(system string) bool { return slices.Contains(l.systems, system) }

// scaled applies -scale to a count or size.
func (l *lab) scaled(n int) int { return max(1, int(float64(n)*l.scale)) }

// newName returns a file name that this run has not used.
func (l *lab) newName() string {
	l.names++
	return fmt.Sprint("bench", l.names)
}

func (l *lab) newLocalPath() string { return filepath.Join(l.dir, l.newName()) }

// cluster returns a running cluster, which later rows may use again.
func (l *lab) cluster(s *setup) (cluster *harness.Cluster, err error) {
	if cluster = l.running[s]; cluster != nil {
		return cluster, nil
	}
	log.Print("starting ", s.name)
	syscall.Sync() // or the first fsync would pay for the build's writes
	if s.system == howdah {
		cluster, err = l.howdah.Start(l.ctx, s.flags...)
	} else {
		cluster, err = harness.StartApache(l.ctx, l.java, s.apache)
	}
	if err == nil {
		l.running[s] = cluster
		l.homes.Store(cluster.Dir, nil)
	}
	return cluster, err
}

func (l *lab) stopClusters() (err error) {
	for _, cluster := range l.running {
		err = errors.Join(err, cluster.Stop())
	}
	clear(l.running)
	return err
}

// shell runs a system's own "hdfs dfs" on its cluster.
func (l *lab) shell(s *setup, cluster *harness.Cluster, args ...string) *exec.Cmd {
	return l.command(s, cluster, "fs", args...)
}
