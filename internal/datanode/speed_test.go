package datanode

import (
	"io"
	"maps"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

// These are for profiling: three workers on the real disk, and their client, in one process.

func diskCluster(b *testing.B) *cluster {
	dirs := []string{b.TempDir(), b.TempDir(), b.TempDir()}
	c := newCluster(b, 0, nil)
	for i, dir := range dirs {
		c.workers = append(c.workers, c.start(vfs.Default, dir))
		<-c.workers[i].Joined()
	}
	b.ReportAllocs()
	return c
}

func BenchmarkSmallBlocks(b *testing.B) {
	c, data := diskCluster(b), noise(1, 4096)
	var written, read atomic.Uint64
	parallel := func(name string, step func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := step(); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
	parallel("write", func() error {
		id := written.Add(1)
		return c.client.WriteWhole(b.Context(), c.block(id, 1, int(id%3), int((id+1)%3), int((id+2)%3)), checksum.Default, data)
	})
	parallel("read", func() error {
		id := 1 + read.Add(7919)%written.Load()
		_, err := c.read(c.block(id, 1, int(id%3)), 0, len(data))
		return err
	})
}

func BenchmarkLargeBlocks(b *testing.B) {
	const blockBytes = 128 << 20
	c, piece, id := diskCluster(b), noise(1, 1<<20), uint64(0)
	for name, nodes := range map[string][]int{"write one replica": {0}, "write three replicas": {0, 1, 2}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(blockBytes)
			for b.Loop() {
				id++
				w := c.open(id, nodes...)
				for range blockBytes / len(piece) {
					must(w.Write(piece))
				}
				check(b, w.Finish())
				b.StopTimer()
				for _, w := range c.workers {
					check(b, w.store.Delete(maps.All(map[uint64]uint64{id - 1: 1})))
				}
				b.StartTimer()
			}
		})
	}
	b.Run("read", func(b *testing.B) {
		b.SetBytes(blockBytes)
		for block := c.block(id, 1, 0); b.Loop(); {
			r := must(c.client.Read(b.Context(), block.Locs[0], block, 0, blockBytes))
			must(io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{r}, piece))
		}
	})
}
