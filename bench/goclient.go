package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
)

const clients = 64 // unless a load says otherwise

// java/Load.java has the same figures.
const (
	snapshotsPerFolder = 5
	flushBytes         = 1 << 10
	filesPerFolder     = 100
	listingsPerFolder  = 10
	smallBytes         = 4 << 10
	pieceBytes         = 1 << 20
)

var errWrongAnswer = errors.New("wrong answer")

// goLoad puts load on a file system through Howdah's client.
type goLoad struct {
	ctx     context.Context
	clients []*hdfs.Client
}

func connectGo(l *lab, cluster *harness.Cluster, clients int) (loadClient, error) {
	settings, err := conf.LoadDir(cluster.ConfDir, nil)
	if err != nil {
		return nil, err
	}
	g := &goLoad{ctx: l.ctx}
	for range clients {
		client, err := hdfs.New(hdfs.Config{Settings: settings.All()})
		if err != nil {
			return nil, errors.Join(err, g.close())
		}
		g.clients = append(g.clients, client)
	}
	return g, nil
}

func (*goLoad) stockProcesses() []int { return nil }

func (g *goLoad) close() (err error) {
	for _, client := range g.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

// step does one kind of work below dir, on what the steps before it have left. Size
// counts a large file's pieces, or hundreds of files or calls. One client writes or reads
// a large file, flushes, lists the one folder and takes snapshots; all share the rest.
func (g *goLoad) step(name, dir string, size int) error {
	file := func(i int) string { return fmt.Sprintf("%s/%d/%d", dir, i%size, i) }
	one, files, snapshots := g.clients[0], size*filesPerFolder, size*snapshotsPerFolder
	switch name {
	case "mkdir":
		return g.share(files, func(c *hdfs.Client, i int) error {
			return c.MkdirAll(g.ctx, fmt.Sprintf("%s/folders/%d/%d", dir, i%size, i), 0o777)
		})
	case "create":
		return g.share(files, func(c *hdfs.Client, i int) error { return g.write(c, file(i), 0, 0, 0) })
	case "stat":
		return g.share(files, func(c *hdfs.Client, i int) error { return g.stat(c, file(i)) })
	case "open":
		return g.share(files, func(c *hdfs.Client, i int) error { return g.read(c, file(i), 0, 0, 0) })
	case "list":
		return g.share(size*listingsPerFolder, func(c *hdfs.Client, i int) error { return g.list(c, path.Dir(file(i)), filesPerFolder) })
	case "rename":
		return g.share(files, func(c *hdfs.Client, i int) error {
			return c.Rename(g.ctx, file(i), file(i)+".moved", hdfs.RenameOptions{})
		})
	case "delete":
		return g.share(files, func(c *hdfs.Client, i int) error { return c.Remove(g.ctx, file(i)+".moved") })
	case "write-small":
		return g.share(files, func(c *hdfs.Client, i int) error { return g.write(c, file(i), smallBytes, i, 1) })
	case "read-small":
		return g.share(files, func(c *hdfs.Client, i int) error { return g.read(c, file(i), smallBytes, i, 1) })
	case "write-large":
		return g.write(one, dir+"/large", pieceBytes, 0, size)
	case "read-large":
		return g.read(one, dir+"/large", pieceBytes, 0, size)
	case "read-at":
		return g.readAtRandom(dir+"/large", size, files)
	case "hflush":
		return g.trickle(dir+"/flushed", files, (*hdfs.Writer).Flush)
	case "hsync":
		return g.trickle(dir+"/synced", files, (*hdfs.Writer).Sync)
	case "fill-folder":
		return g.share(files, func(c *hdfs.Client, i int) error {
			return g.write(c, fmt.Sprintf("%s/%08x", dir, uint32(i)*0x9e3779b1), 0, 0, 0)
		})
	case "list-folder":
		return g.list(one, dir, files)
	case "snapshot":
		err := one.AllowSnapshots(g.ctx, dir)
		for i := 0; i < snapshots && err == nil; i++ {
			if err = one.Chmod(g.ctx, file(i), 0o600); err == nil {
				_, err = one.CreateSnapshot(g.ctx, dir, fmt.Sprint("s", i))
			}
		}
		return err
	case "stat-snapshot":
		return g.share(files, func(c *hdfs.Client, i int) error {
			return g.stat(c, fmt.Sprintf("%s/.snapshot/s%d/%d/%d", dir, i%snapshots, i%size, i))
		})
	case "drop-snapshots":
		return share(1, snapshots, func(_, i int) error { return one.DeleteSnapshot(g.ctx, dir, fmt.Sprint("s", i)) })
	}
	return fmt.Errorf("there is no step %q", name)
}

func (g *goLoad) share(count int, operation func(*hdfs.Client, int) error) error {
	return share(len(g.clients), count, func(n, i int) error { return operation(g.clients[n], i) })
}

func (g *goLoad) stat(c *hdfs.Client, name string) error {
	info, err := c.Stat(g.ctx, name)
	if err == nil && info.IsDir() {
		return errWrongAnswer
	}
	return err
}

func (g *goLoad) list(c *hdfs.Client, dir string, want int) error {
	entries := 0
	for _, err := range c.List(g.ctx, dir) {
		if err != nil {
			return err
		}
		entries++
	}
	return expect(entries == want)
}

// write makes a file of random pieces, which start with their numbers from first on.
func (g *goLoad) write(c *hdfs.Client, name string, sizeBytes, first, pieces int) error {
	piece := make([]byte, sizeBytes)
	for i := 0; i < sizeBytes; i += 8 {
		binary.BigEndian.PutUint64(piece[i:], rand.Uint64())
	}
	out, err := c.Create(g.ctx, name, hdfs.CreateOptions{})
	if err != nil {
		return err
	}
	for i := first; i < first+pieces && err == nil; i++ {
		binary.BigEndian.PutUint32(piece, uint32(i))
		_, err = out.Write(piece)
	}
	return errors.Join(err, out.Close())
}

// read checks the pieces' numbers and the length. The client checks the checksums.
func (g *goLoad) read(c *hdfs.Client, name string, sizeBytes, first, pieces int) error {
	in, err := c.Open(g.ctx, name)
	if err != nil {
		return err
	}
	defer in.Close()
	piece := make([]byte, sizeBytes)
	for i := first; i < first+pieces; i++ {
		if _, err := io.ReadFull(in, piece); err != nil {
			return err
		}
		if binary.BigEndian.Uint32(piece) != uint32(i) {
			return errWrongAnswer
		}
	}
	return expect(in.Info().Size() == int64(sizeBytes)*int64(pieces))
}

// readAtRandom has each client open the file once, and read the starts of pieces.
func (g *goLoad) readAtRandom(name string, pieces, reads int) error {
	return inParallel(len(g.clients), func(n int) error {
		in, err := g.clients[n].Open(g.ctx, name)
		if err != nil {
			return err
		}
		defer in.Close()
		buffer := make([]byte, smallBytes)
		for i := n; i < reads && err == nil; i += len(g.clients) {
			piece := rand.IntN(pieces)
			if _, err = in.ReadAt(buffer, int64(piece)*pieceBytes); err == nil {
				err = expect(binary.BigEndian.Uint32(buffer) == uint32(piece))
			}
		}
		return err
	})
}

// trickle writes a log, and persists each record.
func (g *goLoad) trickle(name string, records int, persist func(*hdfs.Writer) error) error {
	out, err := g.clients[0].Create(g.ctx, name, hdfs.CreateOptions{})
	if err != nil {
		return err
	}
	record := make([]byte, flushBytes)
	for i := 0; i < records && err == nil; i++ {
		if _, err = out.Write(record); err == nil {
			err = persist(out)
		}
	}
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	info, err := g.clients[0].Stat(g.ctx, name)
	if err != nil {
		return err
	}
	return expect(info.Size() == int64(records)*flushBytes)
}

func expect(right bool) error {
	if !right {
		return errWrongAnswer
	}
	return nil
}
