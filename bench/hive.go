package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
)

var apacheSyncedYARN = &setup{name: "Apache HDFS and YARN, sync on close", system: apache,
	apache: harness.ApacheOptions{YARN: true, Settings: apacheSynced.apache.Settings}}

// hiveScript runs its query twice: while Tez's master and containers start, and then in those.
const (
	hiveQuery  = "SELECT item, count(*), sum(amount) FROM orders JOIN items ON item = name GROUP BY item;"
	hiveScript = `CREATE TEMPORARY EXTERNAL TABLE orders (id bigint, item string, amount int) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '/hive/orders';
		CREATE TEMPORARY EXTERNAL TABLE items (name string) LOCATION '/hive/items';` + hiveQuery + hiveQuery
)

// hiveOnTez runs the same Hive on each cluster in turn. Howdah's catalog is the metastore of both.
func hiveOnTez(l *lab) (err error) {
	if l.java == nil {
		if l.java, err = harness.InstallJava(l.ctx, "bench/java"); err != nil {
			return err
		}
	}
	if l.howdah == "" {
		if l.howdah, err = harness.BuildHowdah(l.ctx, l.dir); err != nil {
			return err
		}
	}
	rows, tables := l.scaled(3_000_000), l.newLocalPath()
	want, err := writeHiveTables(tables, rows)
	if err != nil {
		return err
	}
	if err := l.stopClusters(); err != nil {
		return err
	}
	ours, err := l.cluster(howdahCluster)
	if err != nil {
		return err
	}
	site, err := conf.LoadDir(ours.ConfDir, nil)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("Hive on Tez, a join and group-by of %d rows", rows)
	again := comparison{work: title + ": the query again, in its session", peer: apacheSyncedYARN.name, unit: seconds, target: 1}
	costs := map[*setup]cost{}
	err = l.compareClusters(comparison{work: title + ": whole command", unit: seconds, target: 1}, apacheSyncedYARN, func(s *setup, cluster *harness.Cluster) (float64, error) {
		hive, err := l.prepareHive(s, cluster, tables)
		if err != nil {
			return 0, err
		}
		var repeats []float64
		whole, err := typical(s.name, func() (float64, error) {
			whole, repeat, err := l.runHive(hive, cluster, conf.MetastoreURIs.Get(site)[0], want)
			repeats = append(repeats, repeat)
			costs[s] = whole
			return whole.seconds, err
		})
		if s.system == howdah {
			again.ours = slices.Min(repeats)
		} else {
			again.theirs = slices.Min(repeats)
		}
		return whole, err
	})
	if err == nil {
		l.splitCPU(title, apacheSyncedYARN.name, costs[howdahCluster], costs[apacheSyncedYARN])
		again.inClient = costs[howdahCluster].inClient()
		l.table = append(l.table, again)
	}
	return errors.Join(err, l.stopClusters())
}

func writeHiveTables(dir string, rows int) (answer, error) {
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "orders"), 0o755), os.MkdirAll(filepath.Join(dir, "items"), 0o755)); err != nil {
		return nil, err
	}
	want, err := generate(filepath.Join(dir, "orders", "all"), orders, rows) // whose header joins no item
	if err != nil {
		return nil, err
	}
	var names []byte
	for _, line := range want {
		names = fmt.Appendln(names, strings.Fields(line)[0])
	}
	return want, os.WriteFile(filepath.Join(dir, "items", "all"), names, 0o644)
}

// prepareHive gives a cluster the tables' files and Tez's jars. Apache's workers have Hadoop's on their disks.
func (l *lab) prepareHive(s *setup, cluster *harness.Cluster, tables string) (*harness.Hive, error) {
	settings := map[string]string{}
	if s.system == apache {
		settings["tez.lib.uris"], settings["tez.lib.uris.classpath"] = harness.TezFolder, filepath.Join(l.java.Jars, "*")
	} else if _, err := harness.Output(l.howdah.Command(l.ctx, cluster.ConfDir, "install-jars")); err != nil {
		return nil, err
	}
	dir := l.newLocalPath()
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	hive, err := harness.InstallHive(l.ctx, dir, settings)
	if err != nil {
		return nil, err
	}
	for _, args := range [][]string{
		{"fs", "-mkdir", filepath.Dir(harness.TezFolder)}, {"fs", "-put", "file://" + hive.TezJars, harness.TezFolder}, {"fs", "-put", "file://" + tables, "/hive"},
	} {
		if _, err := harness.Output(l.howdah.Command(l.ctx, cluster.ConfDir, args...)); err != nil {
			return nil, err
		}
	}
	return hive, nil
}

var hiveQueryTime = regexp.MustCompile(`(?m)^Time taken: ([0-9.]+) seconds, Fetched`)

// runHive returns the cost of the whole command, and the seconds that Hive reports for the second query.
func (l *lab) runHive(hive *harness.Hive, cluster *harness.Cluster, metastore string, want answer) (whole cost, repeat float64, err error) {
	var output, log strings.Builder
	command := hive.Command(l.ctx, l.java, cluster.ConfDir, "--hiveconf", "hive.metastore.uris="+metastore, "-e", hiveScript)
	command.Stdout, command.Stderr = &output, &log
	whole, err = costOfStockSystem(cluster.PIDs, command.Run)
	times := hiveQueryTime.FindAllStringSubmatch(log.String(), -1)
	if err != nil || len(times) != 2 || !strings.Contains(log.String(), "Executing on YARN cluster") {
		return whole, 0, errors.Join(err, fmt.Errorf("two queries did not run on YARN; the log ends:\n%s", log.String()[max(0, log.Len()-4096):]))
	}
	repeat, err = strconv.ParseFloat(times[1][1], 64)
	twice := answer(slices.Sorted(slices.Values(slices.Concat(want, want))))
	return whole, repeat, errors.Join(err, twice.check(output.String()))
}
