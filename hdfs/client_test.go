//go:build unix

package hdfs_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
)

const blockSize = 1 << 20

// data is what the tests write: three blocks and a bit.
var data = func() []byte {
	data := make([]byte, 3*blockSize+777)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return data
}()

// fixture is a client and its cluster.
type fixture struct {
	*testing.T
	*hdfs.Client
	cluster *clustertest.Cluster
}

func start(t *testing.T, workers int) fixture {
	cluster := clustertest.Start(t, clustertest.Options{Workers: workers, Settings: map[string]string{"dfs.blocksize": "1m"}})
	return fixture{T: t, cluster: cluster}.as("", nil)
}

// as returns another client of the same cluster.
func (f fixture) as(user string, settings map[string]string) fixture {
	c, err := f.cluster.Conf.With(settings)
	f.want(err, nil)
	f.Client, err = hdfs.New(hdfs.Config{User: user, Settings: c.All()})
	f.want(err, nil)
	f.Cleanup(func() { f.Close() })
	return f
}

func (f fixture) run(name string, test func(fixture)) {
	f.Run(name, func(t *testing.T) { test(fixture{t, f.Client, f.cluster}) })
}

func (f fixture) want(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func (f fixture) create(name string, options hdfs.CreateOptions, content []byte) *hdfs.Writer {
	f.Helper()
	w, err := f.Create(f.Context(), name, options)
	f.want(err, nil)
	f.want(errOf(w.Write(content)), nil)
	return w
}

func (f fixture) put(name string, content []byte) {
	f.Helper()
	f.want(f.create(name, hdfs.CreateOptions{}, content).Close(), nil)
}

func (f fixture) holds(name string, want []byte) {
	f.Helper()
	got, err := fs.ReadFile(f.FS(f.Context()), name[1:])
	if f.want(err, nil); !bytes.Equal(got, want) {
		f.Fatalf("%s: the %d bytes read are not the %d written", name, len(got), len(want))
	}
}

func (f fixture) awaitClosed(name string) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		closed, err := f.IsClosed(f.Context(), name)
		if f.want(err, nil); closed {
			return
		}
	}
	f.Fatalf("%s stays open", name)
}

func TestClient(t *testing.T) {
	f := start(t, 3)
	f.run("sizes", testSizes)
	f.run("random reads", testRandomReads)
	f.run("random writes", testRandomWrites)
	f.run("io/fs", testFS)
	f.run("long listing", testLongListing)
	f.run("errors", testErrors)
	f.run("lease recovery", testLeaseRecovery)
	f.run("abort", testAbort)
	f.run("checksums", testChecksums)
	f.run("snapshots", testSnapshots)
}

func testSizes(f fixture) {
	for _, size := range []int{0, 1, 512, 256 << 10, 256<<10 + 1, blockSize, blockSize + 1, len(data)} {
		name := fmt.Sprint("/sizes/", size)
		f.put(name, data[:size])
		f.holds(name, data[:size])
		blocks, err := f.Blocks(f.Context(), name)
		if f.want(err, nil); len(blocks) != (size+blockSize-1)/blockSize || size > 0 && len(blocks[0].Replicas) != 3 {
			f.Errorf("%d bytes lie in %+v", size, blocks)
		}
	}
}

func testRandomReads(f fixture) {
	f.put("/random", data)
	file, err := f.Open(f.Context(), "/random")
	f.want(err, nil)
	defer file.Close()
	random, position := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 300 {
		offset := random.IntN(len(data))
		if i%3 == 0 {
			offset = min(position+random.IntN(100<<10), len(data)-1) // a short skip keeps the connection
		}
		want := data[offset:min(len(data), offset+1+random.IntN(1<<random.IntN(21)))]
		streamed, fetched := make([]byte, len(want)), make([]byte, len(want))
		f.want(errOf(file.Seek(int64(offset), io.SeekStart)), nil)
		f.want(errOf(file.ReadAt(fetched, int64(offset))), nil)
		f.want(errOf(io.ReadFull(file, streamed)), nil)
		if position = offset + len(want); !bytes.Equal(streamed, want) || !bytes.Equal(fetched, want) {
			f.Fatalf("wrong bytes from %d to %d", offset, position)
		}
	}
}

// testRandomWrites mixes every way to change a file's end, and reads after each that promises something.
func testRandomWrites(f fixture) {
	const name = "/log"
	ctx, random, length := f.Context(), rand.New(rand.NewPCG(3, 4)), 0
	w := f.create(name, hdfs.CreateOptions{}, nil)
	for range 80 {
		end := min(len(data), length+random.IntN(1<<random.IntN(21)))
		if random.IntN(8) == 0 {
			end = min(len(data), (length/blockSize+1)*blockSize)
		}
		f.want(errOf(w.Write(data[length:end])), nil)
		length = end
		switch action := random.IntN(5); action {
		case 0:
			f.want(w.Flush(), nil)
		case 1:
			f.want(w.Sync(), nil)
		default:
			f.want(w.Close(), nil)
			if action == 2 {
				length -= random.IntN(length/4 + 1)
				f.want(errOf(f.Truncate(ctx, name, int64(length))), nil)
				f.awaitClosed(name)
			}
			var err error
			w, err = f.Append(ctx, name, hdfs.AppendOptions{NewBlock: random.IntN(6) == 0})
			f.want(err, nil)
		}
		f.holds(name, data[:length])
	}
	f.want(w.Close(), nil)
}

func testFS(f fixture) {
	names := []string{"a", "é", "d/k=é", "d/e/50% +#?"}
	for i, name := range names {
		f.put("/fs/"+name, data[:i*20])
	}
	tree, err := fs.Sub(f.FS(f.Context()), "fs")
	f.want(err, nil)
	f.want(fstest.TestFS(tree, names...), nil)
}

func testLongListing(f fixture) {
	var want, got []string
	var group errgroup.Group
	group.SetLimit(64)
	for i := range 1100 {
		name := fmt.Sprintf("/long/%04d", i)
		want = append(want, name)
		group.Go(func() error { return f.MkdirAll(f.Context(), name, 0o777) })
	}
	f.want(group.Wait(), nil)
	for info, err := range f.List(f.Context(), "/long") {
		f.want(err, nil)
		got = append(got, info.Path)
	}
	if !slices.Equal(got, want) {
		f.Errorf("listed %d of %d entries, or out of order", len(got), len(want))
	}
}

func testErrors(f fixture) {
	ctx := f.Context()
	f.want(f.create("/errors/private", hdfs.CreateOptions{Perm: 0o600}, data[:1]).Close(), nil)
	_, err := f.as("stranger", nil).Open(ctx, "/errors/private")
	f.want(err, fs.ErrPermission)
	if remote, ok := errors.AsType[*hdfs.RemoteError](err); !ok || remote.Class != "org.apache.hadoop.security.AccessControlException" {
		f.Errorf("%v has lost its class", err)
	}
	f.want(errOf(f.Append(ctx, "/errors/none", hdfs.AppendOptions{})), fs.ErrNotExist)
	f.want(errOf(f.Create(ctx, "/errors/a:b", hdfs.CreateOptions{})), fs.ErrInvalid)
	f.want(errOf(f.Create(ctx, "/errors/odd", hdfs.CreateOptions{BlockSize: blockSize + 1})), fs.ErrInvalid)
	f.want(f.RemoveAll(ctx, ""), fs.ErrInvalid)
	f.want(f.Rename(ctx, "/errors/private", "/errors", hdfs.RenameOptions{}), fs.ErrExist)
	f.want(f.SetQuota(ctx, "/errors", hdfs.KeepQuota, 1000), nil)
	f.want(f.create("/errors/big", hdfs.CreateOptions{}, data[:1]).Close(), hdfs.ErrQuota)
}

func testLeaseRecovery(f fixture) {
	w := f.as("", nil).create("/taken", hdfs.CreateOptions{}, data[:700])
	f.want(w.Sync(), nil)
	f.want(errOf(f.Append(f.Context(), "/taken", hdfs.AppendOptions{})), fs.ErrExist)
	f.want(errOf(f.RecoverLease(f.Context(), "/taken")), nil)
	f.awaitClosed("/taken")
	f.want(errOf(w.Write(data[700:800])), nil)
	if w.Close() == nil {
		f.Error("a writer closed a file whose lease it had lost")
	}
	f.holds("/taken", data[:700])
}

func testAbort(f fixture) {
	loser := f.as("", nil).create("/contested", hdfs.CreateOptions{}, data)
	f.want(f.create("/contested", hdfs.CreateOptions{Overwrite: true}, data[:5]).Close(), nil)
	loser.Abort()
	f.holds("/contested", data[:5])

	w, err := f.Append(f.Context(), "/contested", hdfs.AppendOptions{})
	f.want(err, nil)
	w.Abort()
	f.awaitClosed("/contested")
	f.holds("/contested", data[:5])

	for name, first := range map[string]fixture{"/fenced": f.as("", nil), "/own": f} {
		fenced := first.create(name, hdfs.CreateOptions{}, data[:5])
		f.want(fenced.Sync(), nil)
		_, err = f.RecoverLease(f.Context(), name)
		f.want(err, nil)
		f.awaitClosed(name)
		w, err = f.Append(f.Context(), name, hdfs.AppendOptions{NewBlock: true})
		f.want(err, nil)
		_, err = w.Write(data[5:9])
		f.want(err, nil)
		fenced.Abort()
		f.want(w.Close(), nil)
		f.holds(name, data[:9])
	}
}

func testChecksums(f fixture) {
	f.put("/check", []byte("123456789"))
	f.put("/blocks", data)
	f.want(f.create("/block", hdfs.CreateOptions{BlockSize: 8 * blockSize}, data).Close(), nil)
	composite := f.as("", map[string]string{"dfs.checksum.combine.mode": "COMPOSITE_CRC"})
	sum := func(name string) string {
		sum, err := composite.Checksum(f.Context(), name)
		f.want(err, nil)
		return fmt.Sprintf("%s %x", sum.Algorithm, sum.Bytes)
	}
	if got := sum("/check"); got != "COMPOSITE-CRC32C e3069283" { // CRC-32C's published check value
		f.Errorf("got %s", got)
	}
	if sum("/blocks") != sum("/block") {
		f.Errorf("the block size changed %s to %s", sum("/blocks"), sum("/block"))
	}
}

func testSnapshots(f fixture) {
	ctx := f.Context()
	f.put("/snap/a", data[:9])
	f.want(f.AllowSnapshots(ctx, "/snap"), nil)
	snapshot, err := f.CreateSnapshot(ctx, "/snap", "s")
	f.want(err, nil)
	f.want(f.Remove(ctx, "/snap/a"), nil)
	f.holds(snapshot+"/a", data[:9])
	changes, err := f.SnapshotDiff(ctx, "/snap", "s", "")
	if f.want(err, nil); !slices.Equal(changes, []hdfs.Change{{Kind: hdfs.Modified}, {Kind: hdfs.Deleted, Path: "a"}}) {
		f.Errorf("the diff is %v", changes)
	}
	f.want(f.DeleteSnapshot(ctx, "/snap", "s"), nil)
	f.want(f.DisallowSnapshots(ctx, "/snap"), nil)
}
