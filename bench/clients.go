package main

import (
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/compat/harness"
)

// A library is an HDFS client. Each is run against every cluster.
type library struct {
	name    string
	system  string // what -systems must include
	connect func(_ *lab, _ *harness.Cluster, clients int) (loadClient, error)
}

var libraries = []*library{
	{"Java client", javaClient, connectJava},
	{"Go client", goClient, connectGo},
}

var javaOverHTTP = &library{"Java client", javaClient, connectJavaOverHTTP}

// A loadClient performs one of the steps that [goLoad.step] describes.
type loadClient interface {
	step(name, dir string, size int) error
	stockProcesses() []int // those that run Apache's client
	close() error
}

type javaLoad struct{ program *resident }

func connectJava(l *lab, cluster *harness.Cluster, clients int) (loadClient, error) {
	return startJavaLoad(l, cluster, cluster.URI, clients)
}

func connectJavaOverHTTP(l *lab, cluster *harness.Cluster, clients int) (loadClient, error) {
	return startJavaLoad(l, cluster, strings.Replace(cluster.Web, "http", "webhdfs", 1), clients)
}

func startJavaLoad(l *lab, cluster *harness.Cluster, uri string, clients int) (loadClient, error) {
	program, err := startResident(l.java.Command(l.ctx, cluster.ConfDir, "Load", uri, strconv.Itoa(clients)))
	return javaLoad{program}, err
}

func (j javaLoad) step(name, dir string, size int) error {
	return j.program.do(name, dir, strconv.Itoa(size))
}

func (j javaLoad) stockProcesses() []int { return []int{j.program.command.Process.Pid} }

func (j javaLoad) close() error { return j.program.close() }
