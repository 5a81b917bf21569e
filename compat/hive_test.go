//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
)

// testTez suits containers whose work is mostly to start, and sends every fetch through Howdah's shuffle.
var testTez = map[string]string{
	"tez.runtime.optimize.local.fetch": "false",
	"tez.am.launch.cmd-opts":           harness.BriefOptions,
	"tez.task.launch.cmd-opts":         harness.BriefOptions,
}

// startForTez starts a cluster that has Hadoop's jars and Tez's.
func startForTez(t *testing.T, tezJars string, flags ...string) session {
	s := newSession(t, startHowdah(t, append([]string{"--workers", "2"}, flags...)...))
	s.run(`howdah install-jars; hdfs dfs -mkdir -p "$2"; hdfs dfs -put "$1"/*.jar "$2"`, tezJars, harness.TezFolder)
	return s
}

// expectOnYARN checks that a client's log names applications, and that each is one of the cluster's, of that type.
func (s session) expectOnYARN(log, kind string) {
	s.Helper()
	ids := map[string]bool{}
	for _, id := range regexp.MustCompile(`application_\d+_\d+`).FindAllString(log, -1) {
		ids[id] = true
	}
	if len(ids) == 0 {
		s.Fatalf("no application's id is in the log:\n%s", log)
	}
	for id := range ids {
		expectText(s.T, s.run(`yarn application -status "$1"`, id), "Application-Type : "+kind)
		s.Logf("%s ran on YARN", id)
	}
}

func TestEcosystemTez(t *testing.T) {
	t.Parallel()
	jars, err := harness.InstallTez(t.Context())
	check(t, err)
	s := startForTez(t, jars)
	check(t, harness.WriteTezSite(s.dir, testTez))
	s.put("/words/1", "b a c\nb c\n")
	s.put("/words/2", "c d c b d\n")
	log := s.log(0, quickJVM+`HADOOP_CLASSPATH=".:$1/*" hadoop jar "$1"/tez-examples-*.jar orderedwordcount /words /counts 2`, jars)
	s.expectOnYARN(log, "TEZ")
	expectText(t, log, "Tokenizer Progress: 100%", "Summation Progress: 100% TotalTasks: 2 Succeeded: 2", "Sorter Progress: 100%")
	want := map[string]string{"part-v002-o000-r-00000": "a\t1\nd\t2\nb\t3\nc\t4\n"}
	if diff := cmp.Diff(want, parts(t, files(t, s.cluster), "counts")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// expectHive runs a script in Hive's shell, and returns its log.
func (s session) expectHive(hive *harness.Hive, script, want string) string {
	s.Helper()
	command := s.command(quickJVM+`hadoop jar "$1" "$2" -e "$3" 2>log`, hive.ShellJar, harness.HiveShell, script)
	command.Env = append(command.Env, "JAVA_HOME="+hive.JavaHome, "LC_ALL=C.UTF-8",
		"HADOOP_OPTS="+strings.Join(hive.Options, " "), "HADOOP_CLASSPATH="+strings.Join(hive.ClassPath, ":"))
	got, err := command.Output()
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		s.Fatalf("Hive: %v (-want +got):\n%s\n%s", err, diff, strings.Join(regexp.MustCompile(`(?m)^(FAILED|Exception|Caused by).*`).FindAllString(string(log), 10), "\n"))
	}
	return string(log)
}

func TestEcosystemHive(t *testing.T) {
	long(t)
	hive, err := harness.InstallHive(t.Context(), t.TempDir(), testTez)
	check(t, err)
	s := startForTez(t, hive.TezJars, "--masters", "3") // so that Hive also meets masters that pass its calls on
	s.expectSQL(`CREATE DATABASE shop; USE shop;
		CREATE TABLE orders (item int, price decimal(5,2), tags array<string>) PARTITIONED BY (year int, city string) STORED AS PARQUET;
		INSERT INTO orders SELECT 1, 1.5, array('é'), 2026, 'a/b=c d' UNION ALL SELECT 2, 2, NULL, 2026, NULL UNION ALL SELECT 1, 3, array('x', NULL), 2027, '100%';
		CREATE TABLE notes ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' AS SELECT 'a' AS s, CAST(NULL AS int) AS n;
		CREATE VIEW years AS SELECT year FROM orders WHERE item = 2`, "")

	log := s.expectHive(hive, `USE shop;
		SELECT * FROM orders WHERE year < 2028; SELECT item FROM orders WHERE upper(city) = 'A/B=C D'; SELECT * FROM notes; SELECT * FROM years;
		CREATE TABLE items (id int, name string) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|';
		INSERT INTO items VALUES (1, 'tea'), (2, 'café');
		INSERT INTO orders PARTITION (year = 2028, city = 'z') SELECT 2, 4, array('y');
		SET hive.auto.convert.join=false;
		SELECT name, count(*), sum(price) FROM orders JOIN items ON item = id GROUP BY name ORDER BY name;
		CREATE TABLE totals STORED AS ORC AS SELECT year, sum(price) AS total FROM orders GROUP BY year;
		CREATE TABLE by_city (price decimal(5,2), tags array<string>) PARTITIONED BY (city string) STORED AS PARQUET;
		INSERT INTO by_city SELECT price, tags, city FROM orders;
		SHOW TABLES`, `2	2.00	NULL	2026	__HIVE_DEFAULT_PARTITION__
1	1.50	["é"]	2026	a/b=c d
1	3.00	["x",null]	2027	100%
1
a	NULL
2026
café	2	6.00
tea	2	4.50
by_city
items
notes
orders
totals
years
`)
	s.expectOnYARN(log, "TEZ")

	s.expectSQL("USE shop; SELECT * FROM items ORDER BY id; SELECT * FROM totals ORDER BY year; SELECT * FROM by_city ORDER BY price; SELECT price FROM orders WHERE year = 2028",
		"1\ttea\n2\tcafé\n2026\t3.50\n2027\t3.00\n2028\t4.00\n1.50\t[\"é\"]\ta/b=c d\n2.00\tNULL\tNULL\n3.00\t[\"x\",null]\t100%\n4.00\t[\"y\"]\tz\n4.00\n")

	// Hive noted two rows as it wrote items, and must not go by that now.
	s.put("/user/hive/warehouse/shop.db/items/more", "3|milk\n")
	s.run("hdfs dfs -mkdir -p /user/hive/warehouse/shop.db/orders/year=1999/city=found; hdfs dfs -rm -r /user/hive/warehouse/shop.db/by_city/city=100%25")
	s.expectHive(hive, `USE shop; SELECT count(*) FROM items;
		ALTER TABLE items RENAME TO goods; ALTER TABLE goods ADD COLUMNS (price int); TRUNCATE TABLE notes; DROP VIEW years; DROP TABLE totals;
		MSCK REPAIR TABLE orders; MSCK REPAIR TABLE by_city DROP PARTITIONS;
		ALTER TABLE orders PARTITION (year = 2028, city = 'z') RENAME TO PARTITION (year = 2029, city = 'z');
		ALTER TABLE orders DROP PARTITION (year = 2026, city = '__HIVE_DEFAULT_PARTITION__'), PARTITION (year > 2026, city <> 'z');
		SHOW PARTITIONS orders WHERE year >= 2000;
		CREATE DATABASE scratch; CREATE TABLE scratch.t (a int); DROP DATABASE scratch CASCADE; SHOW DATABASES`,
		`3
Partitions not in metastore:	orders:year=1999/city=found
Repair: Added partition to metastore orders:year=1999/city=found
Partitions missing from filesystem:	by_city:city=100%25
Repair: Dropped partition from metastore hive.shop.by_city:city=100%25
year=2026/city=a%2Fb%3Dc d
year=2029/city=z
default
shop
`)
	s.expectSQL("SHOW PARTITIONS shop.by_city", "city=__HIVE_DEFAULT_PARTITION__\ncity=a%2Fb%3Dc d\ncity=z\n")
	s.expectSQL("USE shop; SHOW TABLES; SHOW PARTITIONS orders; SELECT * FROM goods WHERE id = 3; SELECT count(*) FROM notes; SELECT sum(price) FROM orders",
		"by_city\ngoods\nnotes\norders\nyear=1999/city=found\nyear=2026/city=a%2Fb%3Dc d\nyear=2029/city=z\n3\tmilk\tNULL\n0\n5.50\n")
	expectText(t, s.log(1, "hdfs dfs -ls /user/hive/warehouse/shop.db/orders/year=2027"), "No such file")
}
