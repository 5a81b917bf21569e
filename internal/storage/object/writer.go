package object

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	// How many parts may be on their way at once.
	partsPerFile, partsPerBucket = 4, 16
	// MaxParts is S3's limit for one object. To stay within it, parts double in size after each partsPerSize.
	MaxParts     = 10_000
	partsPerSize = 1000
	maxPartBytes = 1 << 30

	abortPatience = 10 * time.Second

	// stampKey names the metadata by which a writer knows an object for its own.
	stampKey = "howdah_write"
)

// buffers keeps the memory of parts that have been sent.
type buffers struct{ pool sync.Pool }

func (b *buffers) get(size int) []byte {
	if kept, ok := b.pool.Get().(*[]byte); ok && cap(*kept) >= size {
		return (*kept)[:0]
	}
	return make([]byte, 0, size)
}

func (b *buffers) put(buffer []byte) { b.pool.Put(&buffer) }

func (f *fileSystem) Create(ctx context.Context, name string, options storage.CreateOptions) (storage.Writer, error) {
	var checks errgroup.Group
	checks.Go(func() error {
		if parent, err := f.head(ctx, path.Dir(name)); err == nil && !parent.Marker {
			return storage.ErrNotDir
		}
		return nil
	})
	checks.Go(func() error {
		switch info, err := f.stat(ctx, name); {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case !options.Overwrite:
			return fs.ErrExist
		case info.IsDir():
			return storage.ErrIsDir
		}
		return nil
	})
	if err := checks.Wait(); err != nil {
		return nil, f.fail("create", name, err)
	}
	w := &writer{fsys: f, target: Target{keyOf(name), options.Overwrite, map[string]string{}}, next: Part{Number: 1}}
	maps.Copy(w.target.Metadata, options.Metadata)
	w.target.Metadata[stampKey] = rand.Text()
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	if w.sends.SetLimit(partsPerFile); f.InOrder {
		w.sends.SetLimit(1)
	}
	return w, nil
}

// A writer sends a small file in one request, and a large one in parts while its caller fills the next.
type writer struct {
	fsys   *fileSystem
	target Target
	ctx    context.Context
	cancel context.CancelCauseFunc // with the first failure, or once closed
	next   Part
	upload Upload // nil until there is a second part, and again once it is over
	sends  errgroup.Group
}

func (w *writer) partBytes() int {
	return int(min(w.fsys.PartBytes<<((w.next.Number-1)/partsPerSize), maxPartBytes))
}

func (w *writer) Write(p []byte) (n int, _ error) {
	for n < len(p) && w.ctx.Err() == nil {
		if len(w.next.Data) == w.partBytes() {
			w.stopIf(w.send())
			continue
		}
		more := min(len(p)-n, w.partBytes()-len(w.next.Data))
		if len(w.next.Data)+more > max(cap(w.next.Data), w.partBytes()/16) { // no small file, so spare it further growing
			w.next.Data = append(w.fsys.buffers.get(w.partBytes()), w.next.Data...)
		}
		w.next.Data, n = append(w.next.Data, p[n:n+more]...), n+more
	}
	return n, w.fsys.fail("write", "/"+w.target.Key, context.Cause(w.ctx))
}

func (w *writer) stopIf(err error) {
	if err != nil {
		w.cancel(err)
	}
}

func (w *writer) send() error {
	part := w.next
	if part.Number == MaxParts {
		return fmt.Errorf("a file can have at most %d parts; raise their size, or write several files", MaxParts)
	}
	if w.upload == nil {
		upload, err := w.fsys.Bucket.Upload(w.ctx, w.target)
		if err != nil {
			return err
		}
		w.upload = upload
	}
	select {
	case w.fsys.sending <- struct{}{}:
	case <-w.ctx.Done():
		return nil
	}
	w.sends.Go(func() error {
		defer func() { <-w.fsys.sending }()
		defer w.fsys.buffers.put(part.Data)
		if w.ctx.Err() == nil {
			w.stopIf(w.upload.Send(w.ctx, part))
		}
		return nil
	})
	w.next = Part{Number: part.Number + 1, Offset: part.Offset + int64(len(part.Data))}
	w.next.Data = w.fsys.buffers.get(w.partBytes())
	return nil
}

func (w *writer) Close() error {
	defer w.Abort()
	_ = w.sends.Wait() // failures are the context's cause
	err := context.Cause(w.ctx)
	if err == nil {
		if err = w.finish(); err == nil {
			w.upload = nil
		}
	}
	return w.fsys.fail("write", "/"+w.target.Key, err)
}

func (w *writer) finish() (err error) {
	if w.upload == nil {
		err = w.fsys.Bucket.Put(w.ctx, w.target, w.next.Data)
	} else {
		err = w.upload.Finish(w.ctx, w.next)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Repeated {
		// What is in the way may be the object that an earlier try made.
		if made, headErr := w.fsys.Bucket.Head(w.ctx, w.target.Key); headErr == nil && made.Metadata[stampKey] == w.target.Metadata[stampKey] {
			return nil
		}
	}
	return err
}

func (w *writer) Abort() {
	w.cancel(fs.ErrClosed)
	_ = w.sends.Wait()
	if w.upload != nil {
		Abandon(w.ctx, w.upload)
	}
	if cap(w.next.Data) >= w.partBytes() {
		w.fsys.buffers.put(w.next.Data)
	}
	w.upload, w.next.Data = nil, nil
}

// Abandon aborts an upload, even if ctx has ended.
func Abandon(ctx context.Context, upload Upload) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
	defer cancel()
	_ = upload.Abort(ctx) // what is left can be no file, and RemoveAll sweeps it
}
