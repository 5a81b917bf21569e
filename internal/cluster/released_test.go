package cluster_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/engine/record"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/recordpb"
	"github.com/howdah-dev/howdah/internal/proto/workflowpb"
	"github.com/howdah-dev/howdah/internal/workflow"
	yarnclient "github.com/howdah-dev/howdah/internal/yarn/client"
)

// testdata holds a small cluster as each released format stored it. Never
// replace one; when a format changes, add the next with -store.
var storeAs = flag.String("store", "", "store today's formats as this file in testdata")

var (
	storedFolders = []string{"master-1/state", "worker-1/data"}
	storedLarge   = bytes.Repeat([]byte("a block of its own, and then a second\n"), 40_000)
)

// storedJournaledBytes of storedLarge are in an open file, whose last byte is in a worker's journal too.
const storedJournaledBytes = 300_000

type storedCluster struct {
	*clustertest.Cluster
	client *hdfs.Client
	must   func(error)
}

func startStored(t *testing.T) storedCluster {
	c := storedCluster{must: func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}}
	c.Cluster = clustertest.Start(t, clustertest.Options{Workers: 1, Racks: 1, Settings: map[string]string{"howdah.undelete.retention": "36500d"}})
	var err error
	c.client, err = hdfs.New(hdfs.Config{Settings: c.Conf.All()})
	c.must(err)
	t.Cleanup(func() { c.client.Close() })
	return c
}

func (c storedCluster) folder(name string) string {
	return filepath.Join(filepath.Dir(c.ConfDir), name)
}

// restore starts the cluster again on the folders of an archive.
func (c storedCluster) restore(path string) {
	c.Stop()
	archive, err := zip.OpenReader(path)
	c.must(err)
	defer archive.Close()
	for _, name := range storedFolders {
		stored, err := fs.Sub(archive, name)
		c.must(errors.Join(err, os.RemoveAll(c.folder(name)), os.CopyFS(c.folder(name), stored)))
	}
	c.Up()
}

var storedColumns = []catalog.Column{{Name: "id", Type: "int", Comment: "é"}, {Name: "city", Type: "string"}}

func (c storedCluster) catalog(t *testing.T) *catalog.Client {
	client := catalog.NewClient(catalog.ClientConfig{Conf: c.Conf})
	t.Cleanup(func() { client.Close() })
	return client
}

// checkTables expects the catalog that formats from the third on hold, and that the earlier ones ask for an upgrade.
func (c storedCluster) checkTables(t *testing.T, hasCatalog bool) {
	tables, ctx := c.catalog(t), t.Context()
	if err := tables.CreateDatabase(ctx, catalog.Database{Name: "new"}); hasCatalog {
		c.must(err)
	} else if err == nil || !strings.Contains(err.Error(), "haadmin -upgrade") {
		t.Fatalf("a database before the upgrade: %v", err)
	} else {
		return
	}
	view, err := tables.Table(ctx, "shop", "v")
	c.must(err)
	orders, err := tables.Table(ctx, "shop", "orders")
	c.must(err)
	partitions, err := tables.AllPartitions(ctx, orders)
	if err != nil || len(partitions) != 1 || view.Query != "SELECT 1" || !slices.Equal(append(orders.Storage.Columns, orders.PartitionColumns...), storedColumns) {
		t.Fatalf("the catalog holds %+v, %+v and %v: %v", view, orders, partitions, err)
	}
	if rows, err := fs.ReadFile(c.client.FS(ctx), strings.TrimPrefix(partitions[0].Storage.Location, "hdfs://howdah/")+"/0"); string(rows) != "7\n" {
		t.Errorf("the partition has %q: %v", rows, err)
	}
}

// Its first step has no queue, so a run ends without a container.
const storedWorkflow = `
name: nightly
schedule: 30 2 29 2 *
timezone: Europe/Berlin
parameters: {city: }
steps:
  a: {shell: echo "$city", queue: nowhere}
  b: {fs: '-ls /${city}', needs: a}
`

func (c storedCluster) workflows(t *testing.T) *workflow.Client {
	client, err := workflow.NewClient(c.Conf)
	c.must(err)
	t.Cleanup(client.Close)
	return client
}

func (c storedCluster) awaitFailure(t *testing.T, number uint64) *workflowpb.Run {
	for client := c.workflows(t); ; time.Sleep(10 * time.Millisecond) {
		run, err := client.GetRun(t.Context(), &workflowpb.Target{Workflow: "nightly", Run: number})
		if c.must(err); workflow.Ended(run.State) {
			return run
		}
	}
}

// checkWorkflows is checkTables for what the fourth format brought.
func (c storedCluster) checkWorkflows(t *testing.T, hasWorkflows bool) {
	client, ctx, nightly := c.workflows(t), t.Context(), &workflowpb.Target{Workflow: "nightly"}
	if !hasWorkflows {
		_, err := client.Submit(ctx, &workflowpb.SubmitRequest{Source: []byte(storedWorkflow), Parameters: map[string]string{"city": ""}})
		if err == nil || !strings.Contains(err.Error(), "haadmin -upgrade") {
			t.Errorf("a workflow before the upgrade: %v", err)
		}
		return
	}
	d, err := client.Describe(ctx, nightly)
	if err != nil || d.Trouble != "" || !d.Workflow.Paused || d.Definition.Parameters["city"] != "é" || len(d.Runs) != 2 || d.Runs[0].State != workflowpb.State_WAITING {
		t.Fatalf("the workflow is %v: %v", d, err)
	}
	_, err = client.Resume(ctx, nightly)
	c.must(err)
	for _, number := range []uint64{1, 2} {
		if run := c.awaitFailure(t, number); len(run.Steps) != 2 || !strings.Contains(workflow.LastAttempt(run.Steps[0]).GetMessage(), "nowhere") {
			t.Errorf("a run is %v", run)
		}
	}
}

func (c storedCluster) yarn(t *testing.T) *yarnclient.Client {
	yarn := yarnclient.New(yarnclient.Config{Conf: c.Conf})
	t.Cleanup(yarn.Close)
	return yarn
}

// storeJob leaves an application of this name, with a record that counts it.
func (c storedCluster) storeJob(t *testing.T, name string) {
	master, err := c.yarn(t).StartUnmanaged(t.Context(), yarnclient.Submission{Name: name, Type: "stored"})
	c.must(err)
	r := record.New(time.Now)
	r.Describe(record.Stage{ID: 1, Action: 1, Source: "/d/é"})
	r.Place(1, "host", "container")
	r.Start(1, record.Attempt{Stage: 1, Executor: 1})
	r.End(1, recordpb.Ending_FAILED, "a failure")
	r.EndAction(map[string]int64{name: 7})
	c.must(errors.Join(master.KeepRecord(t.Context(), r.Encode()), master.Finish(t.Context(), yarnclient.ResultFailed, "")))
}

func (c storedCluster) checkJobs(t *testing.T) {
	yarn := c.yarn(t)
	jobs, err := yarn.Applications(t.Context(), yarnclient.Filter{Types: []string{"stored"}})
	if err != nil || len(jobs) != 2 {
		t.Fatalf("the jobs are %v: %v", jobs, err)
	}
	for _, job := range jobs {
		kept, err := appstorepb.BrowseClient{Invoker: yarn.Calls().Invoker}.GetRecord(t.Context(), &appstorepb.GetRecordRequest{Application: job.ID.Proto()})
		c.must(err)
		r, err := record.Decode(kept.Record)
		c.must(err)
		if len(r.Stages) != 1 || r.Stages[0].Source != "/d/é" || len(r.Spans) != 1 || len(r.Failures) != 1 ||
			len(r.Counters) != 1 || r.Counters[0].Name != job.Name || r.Counters[0].Value != 7 {
			t.Errorf("the record of %s is %v", job.Name, r)
		}
	}
}

func storeCluster(t *testing.T, path string) {
	c, ctx := startStored(t), t.Context()
	write := func(name string, data []byte) *hdfs.Writer {
		w, err := c.client.Create(ctx, name, hdfs.CreateOptions{BlockSize: 1 << 20, Overwrite: true})
		c.must(err)
		_, err = w.Write(data)
		c.must(err)
		return w
	}
	c.must(write("/d/large", storedLarge).Close())
	c.must(write("/d/é", []byte("before")).Close())
	acl, err := hdfs.ParseACL("user:bob:r--", true)
	c.must(errors.Join(err, c.client.ModifyACL(ctx, "/d/large", acl), c.client.SetXAttr(ctx, "/d/large", "user.a", []byte("b"))))
	c.must(c.client.AllowSnapshots(ctx, "/d"))
	_, err = c.client.CreateSnapshot(ctx, "/d", "s")
	c.must(err)
	c.must(write("/d/é", []byte("after")).Close())
	tables := c.catalog(t)
	orders := &catalog.Table{Database: "shop", Name: "draft", PartitionColumns: storedColumns[1:], Storage: catalog.Storage{Columns: storedColumns[:1]}}
	c.must(errors.Join(tables.CreateDatabase(ctx, catalog.Database{Name: "shop"}), tables.CreateTable(ctx, orders)))
	orders, err = tables.Table(ctx, "shop", "draft")
	c.must(errors.Join(err, tables.AddPartitions(ctx, orders, []*catalog.Partition{orders.NewPartition([]string{"a/b"})}, false)))
	c.must(write("/user/hive/warehouse/shop.db/draft/city=a%2Fb/0", []byte("7\n")).Close())
	flows := c.workflows(t)
	_, err = flows.Submit(ctx, &workflowpb.SubmitRequest{Source: []byte(storedWorkflow), Parameters: map[string]string{"city": "é"}})
	c.must(err)
	_, err = flows.Start(ctx, &workflowpb.StartRequest{Workflow: "nightly"})
	c.must(err)
	c.awaitFailure(t, 1)
	c.storeJob(t, "in the store")
	c.Stop() // the above is now in the store, and the rest only in the log
	c.Up()
	c.storeJob(t, "in the log")
	_, err = flows.Pause(ctx, &workflowpb.Target{Workflow: "nightly"})
	c.must(err)
	_, err = flows.Backfill(ctx, &workflowpb.BackfillRequest{Workflow: "nightly", From: "2024-01-01", To: "2024-12-31"})
	c.must(err)
	c.must(tables.AlterTable(ctx, "shop", "draft", func(t *catalog.Table) error { t.Name = "orders"; return nil }))
	c.must(tables.CreateTable(ctx, &catalog.Table{Database: "shop", Name: "v", Kind: catalog.View, Query: "SELECT 1"}))
	c.must(write("/gone", []byte("deleted")).Close())
	c.must(c.client.Remove(ctx, "/gone"))
	c.must(write("/open", []byte("synced")).Sync())
	journaled := write("/journaled", storedLarge[:storedJournaledBytes-1])
	c.must(journaled.Sync())
	_, err = journaled.Write(storedLarge[storedJournaledBytes-1:][:1])
	c.must(errors.Join(err, journaled.Sync()))

	copied := t.TempDir()
	for _, name := range storedFolders {
		c.must(os.CopyFS(filepath.Join(copied, name), os.DirFS(c.folder(name))))
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	c.must(errors.Join(w.AddFS(os.DirFS(copied)), w.Close(), os.WriteFile(path, archive.Bytes(), 0o644)))
}

func TestReleasedDataOpens(t *testing.T) {
	if *storeAs != "" {
		storeCluster(t, filepath.Join("testdata", *storeAs))
	}
	archives, _ := filepath.Glob("testdata/*.zip")
	if len(archives) < consensus.Format {
		t.Fatalf("there are %d formats, and testdata has only %v", consensus.Format, archives)
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			c, ctx := startStored(t), t.Context()
			c.restore(path)
			c.must(c.client.Undelete(ctx, "/gone", hdfs.UndeleteOptions{}))
			for name, want := range map[string]string{
				"d/large": string(storedLarge), "d/é": "after", "d/.snapshot/s/é": "before", "gone": "deleted", "open": "synced",
			} {
				if got, err := fs.ReadFile(c.client.FS(ctx), name); err != nil || string(got) != want {
					t.Errorf("%s has %.20q: %v", name, got, err)
				}
			}
			c.checkTables(t, filepath.Base(path) >= "format-3")
			c.checkWorkflows(t, filepath.Base(path) >= "format-4")
			if filepath.Base(path) >= "format-4" {
				c.checkJobs(t)
			}
			if got, err := fs.ReadFile(c.client.FS(ctx), "journaled"); filepath.Base(path) >= "format-5" && !bytes.Equal(got, storedLarge[:storedJournaledBytes]) {
				t.Errorf("the file with journaled bytes has %d: %v", len(got), err)
			}
			acl, err := c.client.ACL(ctx, "/d/large")
			c.must(err)
			xattrs, err := c.client.XAttrs(ctx, "/d/large")
			if err != nil || string(xattrs["user.a"]) != "b" || len(acl) < 2 || !strings.Contains(acl[1].String(), "bob:r--") {
				t.Errorf("the attributes are %v and %q: %v", acl, xattrs, err)
			}
		})
	}
}
