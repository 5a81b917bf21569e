package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// ApacheOptions say what to start besides a NameNode and its DataNodes.
type ApacheOptions struct {
	// YARN adds a ResourceManager and its NodeManagers, set up for MapReduce.
	YARN bool
	// Workers, if not zero, takes the place of the usual number.
	Workers int
	// JournalNodes, if not zero, hold the NameNode's edit log, as they do for failover.
	JournalNodes int
	// Settings go into the site file of daemons and clients.
	Settings map[string]string
}

const (
	nameNode        = "org.apache.hadoop.hdfs.server.namenode.NameNode"
	dataNode        = "org.apache.hadoop.hdfs.server.datanode.DataNode"
	journalNode     = "org.apache.hadoop.hdfs.qjournal.server.JournalNode"
	resourceManager = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
	nodeManager     = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
)

// killApache ends the containers, which lead process groups of their own and
// whose ids the NodeManagers keep in files, and then the daemons.
const killApache = `
for pid in $(find "$1" -path '*/nmPrivate/*' -name '*.pid' -exec cat {} +); do kill -s KILL -- "-$pid"; done
kill -s KILL 0`

// StartApache starts a new Apache Hadoop cluster, each daemon in its own JVM,
// and returns once every worker has joined.
func StartApache(ctx context.Context, java *Java, options ApacheOptions) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "apache-")
	if err != nil {
		return nil, err
	}
	guard, err := startGuard(killApache, dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	a := apache{&Cluster{Dir: dir, ConfDir: filepath.Join(dir, "conf"), guard: guard}, java, cmp.Or(options.Workers, Workers)}
	if err := a.start(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("start Apache Hadoop: %w", err), a.Stop())
	}
	return a.Cluster, nil
}

type apache struct {
	*Cluster
	java    *Java
	workers int
}

func (a apache) start(ctx context.Context, options ApacheOptions) error {
	site, journals, err := writeApacheSite(a.ConfDir, a.java, options)
	if err != nil {
		return err
	}
	a.URI = site["fs.defaultFS"]
	for n, address := range journals {
		if err := a.launchOne(fmt.Sprint("journalnode", n+1), journalNode, "-Djournal.address="+address); err != nil {
			return err
		}
	}
	if _, err := Output(a.java.command(ctx, a.ConfDir, a.properties("namenode"), nameNode, "-format")); err != nil {
		return err
	}

	began := time.Now()
	if err := a.launch("namenode", nameNode, "datanode", dataNode); err != nil {
		return err
	}
	if options.YARN {
		if err := a.launch("resourcemanager", resourceManager, "nodemanager", nodeManager); err != nil {
			return err
		}
		err := a.awaitWorkers(ctx, site["yarn.resourcemanager.webapp.address"], "ResourceManager,name=ClusterMetrics", "NumActiveNMs")
		if err != nil {
			return err
		}
	}
	a.Web = "http://" + site["dfs.namenode.http-address"]
	err = a.awaitWorkers(ctx, site["dfs.namenode.http-address"], "NameNode,name=FSNamesystemState", "NumLiveDataNodes")
	a.StartTime = time.Since(began)
	return err
}

// launch starts a master and its workers, all at once.
func (a apache) launch(master, masterClass, worker, workerClass string) error {
	err := a.launchOne(master, masterClass)
	for n := 1; n <= a.workers && err == nil; n++ {
		err = a.launchOne(fmt.Sprint(worker, n), workerClass)
	}
	return err
}

func (a apache) launchOne(name, class string, properties ...string) error {
	command := a.java.command(context.Background(), a.ConfDir, append(a.properties(name), properties...), class)
	command.Dir = a.Dir
	command.Env = append(os.Environ(), "HADOOP_CONF_DIR="+a.ConfDir, "JAVA_HOME="+a.java.home)
	return a.startDaemon(command, filepath.Join(a.Dir, name+".log"))
}

// properties give a daemon its own folder, from which Hadoop's defaults derive
// all others, and open the JDK packages that its libraries reach into.
func (a apache) properties(name string) []string {
	dir := filepath.Join(a.Dir, name)
	return []string{
		"-Dhadoop.tmp.dir=" + dir, "-Dhadoop.log.dir=" + dir, "-Dyarn.log.dir=" + dir, "-Djava.io.tmpdir=" + a.Dir,
		"--add-opens=java.base/java.lang=ALL-UNNAMED",
	}
}

// awaitWorkers polls a master's metric until it has counted every worker.
func (a apache) awaitWorkers(ctx context.Context, address, bean, metric string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	url := fmt.Sprintf("http://%s/jmx?get=Hadoop:service=%s::%s", address, bean, metric)
	for {
		count, err := readMetric(ctx, url, metric)
		if int(count) >= a.workers {
			return nil
		}
		if err := a.crashed(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("%v of %d workers joined: %w", count, a.workers, ctx.Err()), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func readMetric(ctx context.Context, url, metric string) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var reply struct{ Beans []map[string]any }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || len(reply.Beans) == 0 {
		return 0, err
	}
	value, _ := reply.Beans[0][metric].(float64)
	return value, nil
}
