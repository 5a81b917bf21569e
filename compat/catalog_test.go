//go:build compat

package compat

import (
	"bufio"
	"bytes"
	"net"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
)

const quickJVM = "export JAVA_TOOL_OPTIONS='" + harness.BriefOptions + "'; "

func (s session) expectSQL(script, want string) {
	s.Helper()
	if diff := cmp.Diff(want, s.run(`howdah sql -e "$1"`, script)); diff != "" {
		s.Errorf("%s (-want +got):\n%s", script, diff)
	}
}

func TestSparkSharesTheCatalog(t *testing.T) {
	t.Parallel()
	eachSpark(t, "4", func(s sparkSession) {
		s.expectSQL(`CREATE DATABASE shop; USE shop;
			CREATE TABLE orders (id int, price decimal(5,2), tags array<string>) PARTITIONED BY (year int, city string) STORED AS PARQUET;
			INSERT INTO orders SELECT 1, 1.5, array('é'), 2026, 'a/b=c d' UNION ALL SELECT 2, NULL, NULL, 2026, NULL UNION ALL SELECT 3, 3, array('x', NULL), 2027, '100%';
			CREATE TABLE notes ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' COLLECTION ITEMS TERMINATED BY '|' AS SELECT 'a' AS s, array(1, 2) AS a, CAST(NULL AS int) AS n;
			CREATE VIEW totals (y, n) AS SELECT year, count(*) AS rows_ FROM orders GROUP BY year`, "")
		s.prelude += quickJVM
		s.start("spark-submit $PROGRAMS/tables.py")(`1|1.50|['é']|2026|a/b=c d; 2|None|None|2026|None; 3|3.00|['x', None]|2027|100%
1; 3
a|[1, 2]|None
2026|2; 2027|1
`)
		s.expectSQL("USE shop; SHOW TABLES; SHOW PARTITIONS by_city", "by_city\nfew\norders\nown\nplain\ntotals\ncity=__HIVE_DEFAULT_PARTITION__\ncity=a%2Fb%3Dc d\n")
		s.expectSQL("SELECT * FROM shop.by_city ORDER BY id", "1\t1.50\t[\"é\"]\t2026\ta/b=c d\n2\tNULL\tNULL\t2026\tNULL\n")
		s.expectSQL("SELECT * FROM shop.plain ORDER BY id; SELECT sum(id) FROM shop.few", "1\t2026\n2\t2026\n3\t2027\n3\n")
		s.expectSQL("SELECT id, price FROM shop.orders WHERE year = 2028", "4\t4.50\n")
		expectText(s.T, s.log(1, "howdah sql -e 'SELECT * FROM shop.own'"), "shop.own is not supported", "as csv")
		expectText(s.T, s.log(1, "howdah fs -ls /user/hive/warehouse/shop.db/notes"), "No such file")
	})
}

func TestImportFromHivesMetastore(t *testing.T) {
	long(t)
	python, err := harness.InstallPython(t.Context(), "compat/python")
	check(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	uri, folder := "thrift://"+free.Addr().String(), t.TempDir()
	_, port, _ := net.SplitHostPort(free.Addr().String())
	free.Close()
	program, err := harness.Path("compat/python/hive_metastore.py")
	check(t, err)
	var log bytes.Buffer
	hive := python.Command(t.Context(), program, port, folder)
	hive.Dir, hive.Stderr, hive.Env = folder, &log, append(hive.Env, "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1")
	stop, err := hive.StdinPipe()
	check(t, err)
	said, err := hive.StdoutPipe()
	check(t, err)
	check(t, hive.Start())
	defer func() { stop.Close(); _ = hive.Wait() }()
	s := newSession(t, startHowdah(t, "--workers", "1"))
	if line, _ := bufio.NewReader(said).ReadString('\n'); line != "ready\n" {
		_ = hive.Wait()
		t.Fatalf("Hive's metastore did not start: %s\n%s", line, &log)
	}

	expectText(t, s.log(1, `howdah catalog import "$1" --dry-run`, uri), "old.orders: can be imported, with 2 partitions")
	s.expectSQL("SHOW DATABASES", "default\n")
	s.run(`howdah fs -put "$1/warehouse" /copied`, folder)
	const command = `howdah catalog import "$1" --relocate "file:$2/warehouse=/copied"`
	expectText(t, s.log(1, command, uri, folder), "old.orders: imported, with 2 partitions", "old.total: imported", "2 of 4 were left out",
		"old.acid is a transactional table", "old.columnar is not supported: its SerDe is org.apache.hadoop.hive.serde2.columnar")
	expectText(t, s.log(1, command, uri, folder), "old.orders: here already")
	s.expectSQL("SELECT * FROM old.orders ORDER BY id; SELECT n FROM old.total; DROP DATABASE old CASCADE", "1\ta/b\n2\tc\n3\n")
	s.run("howdah fs -test -d /copied/old.db/orders/city=c")

	// The session can also keep its tables there.
	s.expectSQL("SET hive.metastore.uris="+uri+`; USE old; CREATE TABLE t (a int) PARTITIONED BY (p string);
		INSERT INTO t VALUES (1, 'x y'), (2, 'z'); ALTER TABLE t DROP PARTITION (p = 'z'); SELECT * FROM t; DROP TABLE t`, "1\tx y\n")
}
