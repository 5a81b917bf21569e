package metastore_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/catalog/thrift"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/conf"
)

const warehouse = "/user/hive/warehouse"

type world struct {
	*testing.T
	cluster *clustertest.Cluster
	files   *hdfs.Client
}

func start(t *testing.T, masters int) world {
	t.Parallel()
	w := world{T: t, cluster: clustertest.Start(t, clustertest.Options{Masters: masters, Workers: 1, Racks: 1})}
	var err error
	w.files, err = hdfs.New(hdfs.Config{Settings: w.cluster.Conf.All()})
	w.must(err)
	t.Cleanup(func() { w.files.Close() })
	return w
}

func (w world) as(user string) *catalog.Client {
	client := catalog.NewClient(catalog.ClientConfig{Conf: w.cluster.Conf, User: user})
	w.Cleanup(func() { client.Close() })
	return client
}

func (w world) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w world) refused(err error, want string) {
	if w.Helper(); err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("got %v, want %q", err, want)
	}
}

func (w world) has(want bool, paths ...string) {
	w.Helper()
	for _, path := range paths {
		if _, err := w.files.Stat(w.Context(), path); (err == nil) != want {
			w.Errorf("%s: want it there: %v; %v", path, want, err)
		}
	}
}

func newTable(database, name, kind, location string) *catalog.Table {
	return &catalog.Table{
		Database: database, Name: name, Kind: kind, PartitionColumns: []catalog.Column{{Name: "p", Type: "string"}},
		Storage: catalog.Storage{Location: location, Columns: []catalog.Column{{Name: "a", Type: "int"}}},
	}
}

// create makes a table with partitions, and returns it as it is stored.
func (w world) create(c *catalog.Client, t *catalog.Table, values ...string) *catalog.Table {
	w.Helper()
	w.must(c.CreateTable(w.Context(), t))
	t, err := c.Table(w.Context(), t.Database, t.Name)
	w.must(err)
	for _, value := range values {
		w.must(c.AddPartitions(w.Context(), t, []*catalog.Partition{t.NewPartition([]string{value})}, false))
	}
	return t
}

func renaming(name string) func(*catalog.Table) error {
	return func(t *catalog.Table) error { t.Name = name; return nil }
}

func TestOnlyManagedFoldersAreDeleted(t *testing.T) {
	w, ctx := start(t, 1), t.Context()
	c := w.as("")
	w.must(c.CreateDatabase(ctx, catalog.Database{Name: "Shop"}))
	const shop = warehouse + "/shop.db"
	managed := w.create(c, newTable("shop", "managed", catalog.Managed, ""), "a/b", "c")
	external := w.create(c, newTable("shop", "external", catalog.External, ""), "x", "y")
	outside := managed.NewPartition([]string{"far"})
	outside.Storage.Location = "/far"
	w.must(c.AddPartitions(ctx, managed, []*catalog.Partition{outside}, false))

	w.must(c.DropPartitions(ctx, managed, []string{"p=a%2Fb", "p=far"}, true))
	w.must(c.Call(ctx, "drop_partition", new(bool), "shop", "external", []string{"x"}, true))
	w.has(false, shop+"/managed/p=a%2Fb")
	w.has(true, shop+"/managed/p=c", "/far", shop+"/external/p=x")

	w.refused(c.DropDatabase(ctx, "shop", false), "not empty")
	w.must(c.DropDatabase(ctx, "shop", true))
	w.has(false, shop+"/managed")
	w.has(true, shop+"/external/p=y")
	if _, err := c.Table(ctx, "shop", external.Name); !errors.Is(err, catalog.Missing) {
		t.Errorf("after its database was dropped: %v", err)
	}

	w.create(c, newTable("default", "t", catalog.External, "/data"), "1")
	w.must(c.Call(ctx, "drop_table", nil, "default", "t", true))
	w.has(true, "/data/p=1")
	again := w.create(c, newTable("default", "t", catalog.Managed, ""))
	if names, err := c.PartitionNames(ctx, again); err != nil || len(names) > 0 {
		t.Errorf("a new table of the same name has %v, %v", names, err)
	}
	w.refused(c.CreateTable(ctx, newTable("default", "u", catalog.Managed, "/user")), "holds other tables")
	w.refused(c.CreateTable(ctx, newTable("default", "u", catalog.Managed, "file://"+t.TempDir())), "make it EXTERNAL")
	w.refused(c.CreateTable(ctx, newTable("default", "../u", catalog.Managed, "")), "cannot name a table")
	acid := newTable("default", "u", catalog.Managed, "")
	acid.Properties = catalog.Properties{"transactional": "TRUE"}
	w.refused(c.CreateTable(ctx, acid), "default.u is a transactional table")
	w.refused(c.Call(ctx, "open_txns", nil), "does not know the call open_txns")
}

func TestDroppingAPartitionSparesOtherTables(t *testing.T) {
	w, ctx := start(t, 1), t.Context()
	c := w.as("")
	table := w.create(c, newTable("default", "t", catalog.Managed, ""), "a", "ab", "b")
	w.must(c.DropPartitions(ctx, table, []string{"p=b"}, true))
	inner := w.create(c, newTable("default", "inner", catalog.External, warehouse+"/t/p=ab/inner"))
	w.refused(c.DropPartitions(ctx, table, []string{"p=ab"}, true), "also holds default.inner")
	w.must(c.AlterTable(ctx, "default", "inner", renaming("renamed")))
	w.refused(c.DropTable(ctx, table), "also holds default.renamed")
	w.refused(c.AlterTable(ctx, "default", "t", renaming("u")), "also holds default.renamed")
	w.refused(c.RenamePartition(ctx, *table.NewPartition([]string{"ab"}), []string{"c"}), "also holds default.renamed")
	w.has(true, warehouse+"/t/p=ab/inner")

	var names []string
	if w.must(c.Call(ctx, "get_partition_names_ps", &names, "default", "t", []string{"a"}, int16(-1))); !slices.Equal(names, []string{"p=a"}) {
		t.Errorf("the partitions with the value a are %q", names)
	}
	w.must(c.DropPartitions(ctx, table, []string{"p=a"}, true))
	inner.Name = "renamed"
	w.must(c.DropTable(ctx, inner))
	w.must(c.DropPartitions(ctx, table, []string{"p=ab"}, true))
	w.has(false, warehouse+"/t/p=a", warehouse+"/t/p=ab")
}

func TestFoldersFollowNames(t *testing.T) {
	w, ctx := start(t, 1), t.Context()
	ann := w.as("ann")
	w.create(ann, newTable("default", "old", catalog.Managed, ""), "1")
	w.must(ann.AlterTable(ctx, "default", "old", renaming("new")))
	renamed, err := ann.Table(ctx, "default", "new")
	w.must(err)
	partitions, err := ann.AllPartitions(ctx, renamed)
	w.must(err)
	if len(partitions) != 1 || partitions[0].Storage.Location != "hdfs://howdah"+warehouse+"/new/p=1" || partitions[0].Table != "new" {
		t.Fatalf("the partitions are %+v", partitions)
	}
	w.must(ann.RenamePartition(ctx, *partitions[0], []string{"2"}))
	w.has(true, warehouse+"/new/p=2")
	w.has(false, warehouse+"/old", warehouse+"/new/p=1")

	// If the folder cannot move, neither does the name.
	w.must(w.files.Chown(ctx, warehouse+"/new", "bob", ""))
	w.refused(ann.AlterTable(ctx, "default", "new", renaming("newer")), "its folder cannot follow")
	if names, err := ann.Tables(ctx, "default"); err != nil || !slices.Equal(names, []string{"new"}) {
		t.Errorf("the tables are %v, %v", names, err)
	}
}

func TestFilePermissionsDecide(t *testing.T) {
	w, ctx := start(t, 1), t.Context()
	ann, bob := w.as("ann"), w.as("bob")
	claimed := newTable("default", "t", catalog.Managed, "")
	claimed.Owner = "bob"
	table := w.create(ann, claimed, "1")
	if info, err := w.files.Stat(ctx, warehouse+"/t/p=1"); err != nil || info.Owner != "ann" || table.Owner != "ann" {
		t.Fatalf("the table is %s's, and its partition's folder %v, %v", table.Owner, info, err)
	}
	_, err := bob.AllPartitions(ctx, table)
	w.must(err)
	w.refused(bob.DropTable(ctx, table), "bob may not change default.t")
	w.refused(bob.AlterTable(ctx, "default", "t", renaming("u")), "bob may not change")
	w.refused(bob.AddPartitions(ctx, table, []*catalog.Partition{table.NewPartition([]string{"2"})}, false), "bob may not change")
	w.refused(bob.CreateTable(ctx, newTable("default", "u", catalog.Managed, warehouse+"/t")), "belongs to ann")

	w.must(w.files.Chmod(ctx, warehouse+"/t", fs.ModePerm))
	w.must(bob.AddPartitions(ctx, table, []*catalog.Partition{table.NewPartition([]string{"2"})}, false))
	w.refused(bob.DropTable(ctx, table), "bob may not delete")

	w.must(w.files.Chmod(ctx, warehouse+"/t", 0o700))
	_, err = bob.Table(ctx, "default", "t")
	w.refused(err, "bob may not read default.t")
	w.refused(bob.CreateTable(ctx, newTable("default", "u", catalog.External, warehouse+"/t")), "Permission denied")

	w.must(ann.CreateDatabase(ctx, catalog.Database{Name: "hers"}))
	w.refused(bob.CreateTable(ctx, newTable("hers", "v", catalog.View, "")), "bob may not change the database hers")
	w.refused(bob.DropDatabase(ctx, "hers", true), "belongs to ann")
}

func TestConcurrentWritersThroughAFailover(t *testing.T) {
	w, ctx := start(t, 3), t.Context()
	table := w.create(w.as(""), newTable("default", "t", catalog.Managed, ""))
	const writers, rounds = 4, 12
	var running sync.WaitGroup
	halfway := make(chan struct{})
	for writer := range writers {
		c := w.as("")
		running.Go(func() {
			for round := range rounds {
				if writer == 0 && round == rounds/2 {
					close(halfway)
				}
				name := fmt.Sprintf("w%d_%d", writer, round)
				err := errors.Join(
					c.AlterTable(ctx, "default", "t", func(t *catalog.Table) error {
						n, _ := strconv.Atoi(t.Properties["n"])
						t.Properties["n"] = strconv.Itoa(n + 1)
						return nil
					}),
					c.AddPartitions(ctx, table, []*catalog.Partition{table.NewPartition([]string{name})}, false),
					c.CreateTable(ctx, newTable("default", name, catalog.Managed, "")),
					c.AlterTable(ctx, "default", name, renaming("r"+name)),
				)
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	<-halfway
	w.cluster.Stop(w.cluster.Leader())
	running.Wait()
	w.cluster.Stop()
	w.cluster.Up()
	c := w.as("")
	table, err := c.Table(ctx, "default", "t")
	w.must(err)
	partitions, err := c.PartitionNames(ctx, table)
	w.must(err)
	tables, err := c.Tables(ctx, "default")
	w.must(err)
	if table.Properties["n"] != strconv.Itoa(writers*rounds) || len(partitions) != writers*rounds || len(tables) != writers*rounds+1 {
		t.Errorf("counted %s, with %d partitions and %d tables", table.Properties["n"], len(partitions), len(tables))
	}
	for _, name := range tables {
		w.has(true, warehouse+"/"+name)
	}

	// Hive's client knows of no leader, so every master answers it; a call with an id takes effect once.
	for i, uri := range conf.MetastoreURIs.Get(w.cluster.Conf) {
		if got := w.rawCall(uri, "create_database", thrift.Fields{1: catalog.Database{Name: fmt.Sprint("d", i)}}); got != "" {
			t.Errorf("%s: %s", uri, got)
		}
	}
	var answers []string
	for _, uri := range slices.Repeat(conf.MetastoreURIs.Get(w.cluster.Conf), 2) {
		answers = append(answers, w.rawCall(uri, "drop_database", thrift.Fields{1: "d0", catalog.CallIDField: "id"}))
	}
	if slices.Sort(answers); !slices.Equal(answers, []string{"", "", "standby", "standby", "standby", "standby"}) {
		t.Errorf("the same call, twice at each master, got %q", answers)
	}
}

// rawCall returns the text of a call's first exception, if it has one.
func (w world) rawCall(uri, method string, args thrift.Fields) string {
	socket, err := net.Dial("tcp", strings.TrimPrefix(uri, "thrift://"))
	w.must(err)
	defer socket.Close()
	conn := thrift.NewConn(socket, socket, 1<<20)
	w.must(conn.Send(thrift.Header{Method: method, Kind: thrift.Call}, args))
	var refusal catalog.Error
	header, err := conn.Receive(func(thrift.Header) thrift.Fields { return thrift.Fields{1: &refusal, 2: &refusal, 3: &refusal} })
	if w.must(err); header.Kind == thrift.Exception {
		return "standby"
	}
	return refusal.Text
}
