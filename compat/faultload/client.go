package main

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/howdah-dev/howdah/hdfs"
)

// A client is one caller's HDFS. It has at most one file open for writing. Only
// [fs.ErrNotExist] and [fs.ErrExist] say that a call has not taken effect.
type client interface {
	language() string
	create(path string, blockSize int64) error
	append(path string) error
	write(data []byte) error
	sync() error
	close() error
	// abandon drops the open file as a crash of its writer would.
	abandon()
	recoverLease(path string) (closed bool, err error)
	read(path string) ([]byte, error)
	rename(from, to string, overwrite bool) error
	remove(path string) error
	// list gives the block size of each file in a folder.
	list(dir string) (map[string]int64, error)
}

type goClient struct {
	hdfs *hdfs.Client
	out  *hdfs.Writer
	life context.Context // of its writers
	die  context.CancelFunc
}

var background = context.Background()

func newGoClient() client {
	c := &goClient{}
	c.start()
	return c
}

func (c *goClient) start() {
	var err error
	c.hdfs, err = hdfs.New(hdfs.Config{})
	must(err)
	c.life, c.die = context.WithCancel(background)
}

// abandon closes the client first, since Abort would delete a new file if it could.
func (c *goClient) abandon() {
	c.die()
	_ = c.hdfs.Close() // nothing is promised
	c.out.Abort()
	c.start()
}

func (*goClient) language() string { return "Go" }

func (c *goClient) create(path string, blockSize int64) (err error) {
	c.out, err = c.hdfs.Create(c.life, path, hdfs.CreateOptions{BlockSize: blockSize})
	return err
}

func (c *goClient) append(path string) (err error) {
	c.out, err = c.hdfs.Append(c.life, path, hdfs.AppendOptions{})
	return err
}

func (c *goClient) write(data []byte) error {
	_, err := c.out.Write(data)
	return err
}

func (c *goClient) sync() error  { return c.out.Sync() }
func (c *goClient) close() error { return c.out.Close() }

func (c *goClient) recoverLease(path string) (bool, error) {
	return c.hdfs.RecoverLease(background, path)
}

func (c *goClient) read(path string) ([]byte, error) {
	file, err := c.hdfs.Open(background, path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	return data, errors.Join(err, file.Close())
}

func (c *goClient) rename(from, to string, overwrite bool) error {
	return c.hdfs.Rename(background, from, to, hdfs.RenameOptions{Overwrite: overwrite})
}

func (c *goClient) remove(path string) error { return c.hdfs.Remove(background, path) }

func (c *goClient) list(dir string) (map[string]int64, error) {
	files := map[string]int64{}
	for info, err := range c.hdfs.List(background, dir) {
		if err != nil {
			return nil, err
		}
		files[info.Name()] = info.BlockSize
	}
	return files, nil
}

func isRefusal(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) }
