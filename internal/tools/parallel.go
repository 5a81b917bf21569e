package tools

import (
	"bytes"
	"context"
	"io"
	"iter"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	// AtOnce is how many files are worked on together. A small one is mostly waiting for servers.
	AtOnce = 32
	// Files up to aheadBytes are read whole before they are needed.
	aheadBytes = 1 << 20
)

// InParallel calls do for each item, [AtOnce] at a time, until one fails.
func InParallel[T any](ctx context.Context, items []T, do func(ctx context.Context, item *T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(AtOnce, len(items)) {
		group.Go(func() (err error) {
			for i := taken.Add(1); err == nil && i <= int64(len(items)); i = taken.Add(1) {
				if err = ctx.Err(); err == nil {
					err = do(ctx, &items[i-1])
				}
			}
			return err
		})
	}
	return group.Wait()
}

// Walk calls visit, from several goroutines, for the roots and for all that visits return.
func Walk[T any](ctx context.Context, roots []T, visit func(ctx context.Context, node T) (children []T, err error)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(AtOnce)
	var descend func(nodes []T) error
	descend = func(nodes []T) error {
		for _, node := range nodes {
			step := func() error {
				children, err := visit(ctx, node)
				if err != nil {
					return err
				}
				return descend(children)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if !group.TryGo(step) {
				if err := step(); err != nil {
					return err
				}
			}
		}
		return nil
	}
	group.Go(func() error { return descend(roots) })
	return group.Wait()
}

// Pinned opens a listed file for the format package, only if it is still the one listed.
// A small one is read at once, and a failure to do so is what opening it then gives.
func Pinned(ctx context.Context, files *storage.Store, info storage.Info, alive func()) format.File {
	file := executor.PinnedFile(ctx, files, wire.Split{Path: info.Path.String(), FileID: info.ID, FileSize: info.Size}, func(int) { alive() })
	if info.Size > aheadBytes {
		return file
	}
	content := make([]byte, info.Size)
	stream, err := file.Open(0)
	if err == nil {
		_, err = io.ReadFull(stream, content)
		stream.Close()
	}
	file.Open = func(offset int64) (io.ReadCloser, error) {
		return inMemory{bytes.NewReader(content[min(offset, info.Size):])}, err
	}
	file.OpenAt = func() (format.ReaderAt, error) { return inMemory{bytes.NewReader(content)}, err }
	return file
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// ReadAhead yields listed files in their order, as [Pinned] gives them, while it fetches those that follow.
func ReadAhead(ctx context.Context, files *storage.Store, infos []storage.Info, alive func()) iter.Seq[format.File] {
	return func(yield func(format.File) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var ahead [AtOnce]chan format.File
		for i, started := 0, 0; i < len(infos); i++ {
			for ; started < min(i+AtOnce, len(infos)); started++ {
				info, done := infos[started], make(chan format.File, 1)
				ahead[started%AtOnce] = done
				go func() { done <- Pinned(ctx, files, info, alive) }()
			}
			if !yield(<-ahead[i%AtOnce]) {
				return
			}
		}
	}
}
