package main

import (
	"strconv"

	"github.com/howdah-dev/howdah/compat/harness"
)

// A library is an HDFS client. Each is run against every cluster.
type library struct {
	name    string
	system  string // what -systems must include
	connect func(*lab, *harness.Cluster) (loadClient, error)
}

var libraries = []*library{
	{"Java client", javaClient, connectJava},
	{"Go client", goClient, connectGo},
}

// A loadClient performs one of the steps that [goLoad.step] describes.
type loadClient interface {
	step(name, dir string, size int) error
	close() error
}

type javaLoad struct{ program *resident }

func connectJava(l *lab, cluster *harness.Cluster) (loadClient, error) {
	program, err := startResident(l.java.Command(l.ctx, cluster.ConfDir, "Load"))
	return javaLoad{program}, err
}

func (j javaLoad) step(name, dir string, size int) error {
	return j.program.do(name, dir, strconv.Itoa(size))
}

func (j javaLoad) close() error { return j.program.close() }
