package cli_test

import (
	"os"
	"testing"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/cluster"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/conf"
)

func TestTablesAreImportedAndBackedUp(t *testing.T) {
	sh := newCluster(t, "--workers", "1")
	other := clustertest.Start(t, clustertest.Options{Workers: 1, Racks: 1}).Conf
	source := catalog.NewClient(catalog.ClientConfig{Conf: other})
	defer source.Close()
	for name, serDe := range map[string]string{"orders": "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", "odd": "com.example.Odd"} {
		sh.must(source.CreateTable(t.Context(), &catalog.Table{Database: "default", Name: name, Storage: catalog.Storage{
			Columns: []catalog.Column{{Name: "a", Type: "int"}}, InputFormat: "org.apache.hadoop.mapred.TextInputFormat", SerDe: catalog.SerDe{Class: serDe},
		}}))
	}
	sh.fails([]string{"catalog", "import", conf.MetastoreURIs.Get(other)[0], "--relocate", "hdfs://howdah/user/hive/warehouse=/copied"},
		"default.orders: imported", "its SerDe is com.example.Odd", "1 of 2 were left out")

	backup, master := sh.path("backup"), sh.status().Nodes[0]
	sh.ok("haadmin", "-backup", backup)
	sh.ok("down")
	sh.must(os.RemoveAll(cluster.StateDir(master.Dir)))
	sh.ok("haadmin", "-restore", backup, master.Dir)
	sh.ok("up", "--detach")

	restored := catalog.NewClient(catalog.ClientConfig{Conf: sh.conf()})
	defer restored.Close()
	orders, err := restored.Table(t.Context(), "default", "orders")
	if sh.must(err); orders.Kind != catalog.External || orders.Storage.Location != "hdfs://howdah/copied/orders" {
		t.Errorf("the table is %+v", orders)
	}
	sh.must(restored.DropTable(t.Context(), orders))
}
