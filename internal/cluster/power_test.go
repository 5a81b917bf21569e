package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/storage"
)

func TestClosedFilesSurviveAPowerCut(t *testing.T) {
	if err := cutPower(t, ""); err != nil {
		t.Error(err)
	}
}

// This shows that the test above can fail.
func TestPowerCutLosesFilesWithoutFsync(t *testing.T) {
	for _, role := range []string{"master", "worker"} {
		t.Run(role, func(t *testing.T) {
			err := cutPower(t, role)
			if t.Log(err); err == nil {
				t.Errorf("nothing was lost, though no %s synced", role)
			}
		})
	}
}

// cutPower writes files, drops at once all that no node has synced, and reads
// them back. During the writes, fsync does nothing on the nodes of one role.
func cutPower(t *testing.T, roleWithoutFsync string) error {
	disks := map[string]*vfs.MemFS{}
	var writing atomic.Bool
	c := clustertest.Start(t, clustertest.Options{
		Settings: map[string]string{"dfs.blocksize": "1m"},
		Disk: func(node string) vfs.FS {
			if disks[node] == nil {
				disks[node] = vfs.NewCrashableMem()
			}
			if strings.HasPrefix(node, roleWithoutFsync+"-") {
				return forgetfulFS{disks[node], &writing}
			}
			return disks[node]
		},
	})
	store := storage.New(storage.Config{Conf: c.Conf})
	defer store.Close()

	// Packed blocks, a block with a file of its own, and several blocks.
	files := map[string][]byte{}
	writing.Store(true)
	for _, size := range []int{1, 4096, 600_000, 2<<20 + 17} {
		name, data := fmt.Sprint("/files/", size), make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
		file, err := store.Create(t.Context(), name, storage.CreateOptions{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = file.Write(data)
		if err = errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		files[name] = data
	}
	for node, disk := range disks {
		disks[node] = disk.CrashClone(vfs.CrashCloneCfg{})
	}
	writing.Store(false)
	c.Stop() // whatever this writes goes to the disks that were left behind
	if err := c.TryUp(); err != nil {
		return err
	}

	readAll := func() error {
		store := storage.New(storage.Config{Conf: c.Conf})
		defer store.Close()
		for name, want := range files {
			file, err := store.Open(t.Context(), name)
			if err != nil {
				return err
			}
			got, err := io.ReadAll(file)
			if err = errors.Join(err, file.Close()); err != nil {
				return err
			}
			if !bytes.Equal(got, want) {
				return fmt.Errorf("%s has %d bytes that differ from the %d written", name, len(got), len(want))
			}
		}
		return nil
	}
	// Every replica must have survived, not just one.
	for _, others := range [][]string{{"worker-1", "worker-2"}, {"worker-1", "worker-3"}, {"worker-2", "worker-3"}} {
		c.Stop(others...)
		if err := readAll(); err != nil {
			return fmt.Errorf("without %v: %w", others, err)
		}
		c.Up()
	}
	return nil
}

// forgetfulFS skips every fsync while skip is set.
type forgetfulFS struct {
	vfs.FS
	skip *atomic.Bool
}

func (f forgetfulFS) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return forgetfulFile{file, f.skip}, nil
}

func (f forgetfulFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.wrap(f.FS.Create(name, category))
}

func (f forgetfulFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return f.wrap(f.FS.OpenReadWrite(name, category, options...))
}

func (f forgetfulFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.wrap(f.FS.ReuseForWrite(from, to, category))
}

type forgetfulFile struct {
	vfs.File
	skip *atomic.Bool
}

func (f forgetfulFile) Sync() error {
	if f.skip.Load() {
		return nil
	}
	return f.File.Sync()
}

func (f forgetfulFile) SyncData() error { return f.Sync() }
