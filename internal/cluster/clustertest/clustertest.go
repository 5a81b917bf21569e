// Package clustertest runs a real cluster inside a test's own process: the same
// services, ports, logs and files as "howdah up", without building a binary.
//
// A Cluster stops when its test ends, and shows the servers' log if the test
// has failed. Its methods belong to the test's goroutine.
package clustertest

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/cluster"
	"github.com/howdah-dev/howdah/internal/conf"
)

const (
	startPatience = time.Minute
	shownLogBytes = 16 << 10
)

// Options shape a cluster. The zero value gives one master, and three workers on two racks.
type Options struct {
	Masters, Workers, Racks int
	Settings                map[string]string
	// Disk, if set, is asked for a node's disk each time that the node starts.
	Disk func(node string) vfs.FS
}

// Cluster is a running cluster. Its nodes are "master-1", "worker-1" and so on.
type Cluster struct {
	Conf    *conf.Conf // for clients
	ConfDir string     // the same as site files, for HADOOP_CONF_DIR
	FS      string     // hdfs://host:port, or a nameservice if there are several masters
	Layout  *cluster.Layout

	t       testing.TB
	disk    func(node string) vfs.FS
	log     *slog.Logger
	running map[string]*cluster.Server
}

// Start starts a cluster, and returns when every worker has joined.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	home := t.TempDir()
	c := &Cluster{ConfDir: cluster.ConfDir(home), t: t, disk: options.Disk, running: map[string]*cluster.Server{}}
	log, err := os.Create(filepath.Join(home, "cluster.log"))
	c.must(err)
	c.log = slog.New(slog.NewTextHandler(log, nil))
	c.Layout, err = cluster.NewLayout(home, cluster.Shape{Masters: options.Masters, Workers: options.Workers, Racks: options.Racks, Settings: options.Settings})
	c.must(err)
	t.Cleanup(func() {
		c.Stop()
		log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the cluster's log:\n%s", text[max(0, len(text)-shownLogBytes):])
		}
	})
	c.Up()
	return c
}

// Up starts every node that is stopped, and returns when they are ready.
func (c *Cluster) Up() {
	c.t.Helper()
	c.must(c.TryUp())
}

// TryUp is Up for a test that expects a node to refuse to start.
func (c *Cluster) TryUp() (err error) {
	listeners := map[*cluster.Node]cluster.Listeners{} // those that no server has taken over
	defer func() {
		for _, unused := range listeners {
			unused.Close()
		}
	}()
	stopped := slices.DeleteFunc(slices.Clone(c.Layout.Nodes), func(node *cluster.Node) bool { return c.running[node.Name] != nil })
	for _, node := range stopped {
		if listeners[node], err = c.Layout.Listen(node, len(c.running) == 0); err != nil {
			return err
		}
	}
	if err := c.Layout.Save(); err != nil {
		return err
	}
	if c.Conf, err = conf.LoadDir(c.ConfDir, nil); err != nil {
		return err
	}
	c.FS = c.Layout.FS()
	for _, node := range stopped {
		config := cluster.Config{Role: node.Role, ConfDir: c.ConfDir, Dir: c.Layout.Dir(node), Rack: node.Rack, Log: c.log.With("node", node.Name)}
		if config.Conf, err = c.Conf.With(c.Layout.NodeSettings(node)); err != nil {
			return err
		}
		if c.disk != nil {
			config.FS = c.disk(node.Name)
		}
		config.Listeners = listeners[node]
		delete(listeners, node)
		if c.running[node.Name], err = cluster.Start(config); err != nil {
			delete(c.running, node.Name)
			return fmt.Errorf("%s: %w", node.Name, err)
		}
	}
	return c.awaitReady(stopped)
}

func (c *Cluster) awaitReady(nodes []*cluster.Node) error {
	ctx, cancel := context.WithTimeout(context.Background(), startPatience)
	defer cancel()
	for _, node := range nodes {
		select {
		case <-c.running[node.Name].Ready():
		case err := <-c.running[node.Name].Failed():
			return fmt.Errorf("%s: %w", node.Name, err)
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready after %v", node.Name, startPatience)
		}
	}
	return c.Layout.AwaitRejoin(ctx, c.Layout.Workers())
}

// Leader returns the name of the master that leads, once one does.
func (c *Cluster) Leader() string {
	c.t.Helper()
	for deadline := time.Now().Add(startPatience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		for name, server := range c.running {
			if server.Leads() {
				return name
			}
		}
	}
	c.t.Fatalf("no master leads after %v", startPatience)
	return ""
}

// Stop stops the named nodes, or all of them if none is named.
func (c *Cluster) Stop(names ...string) {
	c.t.Helper()
	for _, name := range names {
		if c.running[name] == nil {
			c.t.Fatalf("no node %q is running", name)
		}
	}
	for _, node := range slices.Backward(c.Layout.Nodes) {
		if server := c.running[node.Name]; server != nil && (len(names) == 0 || slices.Contains(names, node.Name)) {
			delete(c.running, node.Name)
			if err := server.Close(); err != nil {
				c.t.Errorf("stop %s: %v", node.Name, err)
			}
		}
	}
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
