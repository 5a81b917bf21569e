package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"sync/atomic"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
)

// java/Load.java has the same figures.
const (
	clients           = 64
	filesPerFolder    = 100
	listingsPerFolder = 10
	smallBytes        = 4 << 10
	pieceBytes        = 1 << 20
)

var errWrongAnswer = errors.New("wrong answer")

// goLoad puts load on a file system through Howdah's client.
type goLoad struct {
	ctx     context.Context
	clients []*hdfs.Client
}

func connectGo(l *lab, cluster *harness.Cluster) (loadClient, error) {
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

func (g *goLoad) close() (err error) {
	for _, client := range g.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

// step does one kind of work below dir. The large steps use one client and one
// file of size pieces. The others use all clients and size folders of files,
// and each works on what the steps before it have left.
func (g *goLoad) step(name, dir string, size int) error {
	file := func(i int) string { return fmt.Sprintf("%s/%d/%d", dir, i%size, i) }
	files := size * filesPerFolder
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
		return g.share(size*listingsPerFolder, func(c *hdfs.Client, i int) error { return g.list(c, path.Dir(file(i))) })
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
		return g.write(g.clients[0], dir+"/large", pieceBytes, 0, size)
	case "read-large":
		return g.read(g.clients[0], dir+"/large", pieceBytes, 0, size)
	}
	return fmt.Errorf("there is no step %q", name)
}

// share has the clients take the numbers below count in turn.
func (g *goLoad) share(count int, operation func(*hdfs.Client, int) error) error {
	var taken atomic.Int64
	return inParallel(len(g.clients), func(n int) error {
		for i := int(taken.Add(1)) - 1; i < count; i = int(taken.Add(1)) - 1 {
			if err := operation(g.clients[n], i); err != nil {
				return fmt.Errorf("call %d: %w", i, err)
			}
		}
		return nil
	})
}

func (g *goLoad) stat(c *hdfs.Client, name string) error {
	info, err := c.Stat(g.ctx, name)
	if err == nil && info.IsDir() {
		return errWrongAnswer
	}
	return err
}

func (g *goLoad) list(c *hdfs.Client, dir string) error {
	entries := 0
	for _, err := range c.List(g.ctx, dir) {
		if err != nil {
			return err
		}
		entries++
	}
	if entries != filesPerFolder {
		return errWrongAnswer
	}
	return nil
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
	if in.Info().Size() != int64(sizeBytes)*int64(pieces) {
		return errWrongAnswer
	}
	return nil
}
