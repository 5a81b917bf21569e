package namenode_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

var oneWorker = clustertest.Options{Workers: 1, Racks: 1}

func (s *site) folder(worker, name string) string {
	return filepath.Join(filepath.Dir(s.ConfDir), "worker-"+worker, name)
}

// abandon leaves a file open with bytes that were synced.
func (s *site) abandon(path string, data []byte) {
	writer := s.connect("")
	w, err := writer.Create(s.Context(), path, hdfs.CreateOptions{})
	s.must(err)
	_, err = w.Write(data)
	s.must(errors.Join(err, w.Sync(), writer.Close()))
}

func (s *site) recovered(path string) bool {
	closed, err := s.client.RecoverLease(s.Context(), path)
	s.must(err)
	return closed
}

func TestEmptyBlockIsRecoveredWithoutOneOfItsWorkers(t *testing.T) {
	s := start(t, clustertest.Options{})
	_, err := s.calls.Create(t.Context(), &hdfspb.CreateRequest{
		Src: new("/f"), Masked: &hdfspb.FsPermission{Perm: new(uint32(0o644))}, ClientName: new("writer"),
		CreateFlag: new(uint32(hdfspb.CreateFlag_CREATE)), CreateParent: new(true), Replication: new(uint32(3)), BlockSize: new(uint64(1 << 20)),
	})
	s.must(err)
	_, err = s.calls.AddBlock(t.Context(), &hdfspb.AddBlockRequest{Src: new("/f"), ClientName: new("writer")})
	s.must(err)
	s.Stop("worker-1") // and with it the writer
	s.eventually("the file is closed", func() bool { return s.recovered("/f") })
}

func TestRecoveryKeepsABlockWhoseReplicasAreAllDamaged(t *testing.T) {
	s := start(t, oneWorker)
	s.abandon("/f", make([]byte, 500_000))
	name := s.blockFiles("1")[0]
	s.Stop()
	s.must(os.Truncate(name, 1000))
	s.Up()
	if file, err := s.client.Open(t.Context(), "/f"); err == nil { // the worker sees the damage
		_, _ = file.Read(make([]byte, 1))
		file.Close()
	}
	if s.recovered("/f") {
		t.Error("the file was closed without the bytes that were synced")
	}
}

func TestNewWorkerDoesNotAnswerForTheOldAtItsAddress(t *testing.T) {
	s := start(t, oneWorker)
	s.abandon("/f", []byte("synced"))
	mounted, away := s.folder("1", "data"), s.folder("1", "away")
	s.Stop("worker-1")
	s.must(os.Rename(mounted, away))
	s.Up()
	if s.recovered("/f") {
		t.Error("the file was closed while its only disk was away")
	}
	s.Stop("worker-1")
	s.must(errors.Join(os.RemoveAll(mounted), os.Rename(away, mounted)))
	s.Up()
	s.eventually("the file is closed", func() bool { return s.recovered("/f") })
	s.expect("/f", []byte("synced"))
}

func TestReplacedDiskIsFilledAgainWithNoSpareWorker(t *testing.T) {
	s := start(t, clustertest.Options{Settings: map[string]string{"dfs.datanode.data.dir": "data,second"}})
	files := map[string][]byte{"/a": s.put("/a", 500_000), "/b": s.put("/b", 500_001)} // one on each disk
	s.Stop("worker-1")
	s.must(os.RemoveAll(s.folder("1", "second")))
	s.Up()
	s.eventually("each block has three replicas", func() bool { return len(s.replicas("/a")) == 3 && len(s.replicas("/b")) == 3 })
	s.Stop("worker-2", "worker-3")
	for path, data := range files {
		s.expect(path, data)
	}
}

func TestSnapshotsBlockIsRepairedThoughItsFileWasPurgedWhileOpen(t *testing.T) {
	s := start(t, clustertest.Options{Settings: map[string]string{"dfs.namenode.lease-hard-limit-sec": "10"}})
	data := s.put("/d/f", 1000)
	s.must(s.client.AllowSnapshots(t.Context(), "/d"))
	snapshot, err := s.client.CreateSnapshot(t.Context(), "/d", "backup")
	s.must(err)
	s.Stop("worker-3")
	writer := s.connect("")
	w, err := writer.Append(t.Context(), "/d/f", hdfs.AppendOptions{})
	s.must(err)
	_, err = w.Write([]byte("more"))
	s.must(errors.Join(err, w.Sync(), writer.Close(), s.client.Remove(t.Context(), "/d/f")))
	_, err = s.client.PurgeDeleted(t.Context(), "/")
	s.must(err)
	s.Up()
	s.eventually("the block has three replicas again", func() bool { return len(s.replicas(snapshot+"/f")) == 3 })
	s.Stop("worker-1", "worker-2")
	s.expect(snapshot+"/f", data)
}
