package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const (
	// smallBlockBytes is how much of a block is held back, in case it is the
	// whole: a small file then takes one round trip to its workers.
	smallBlockBytes = 256 << 10
	// cleanUpPatience bounds the calls that must outlive their caller's context.
	cleanUpPatience = 5 * time.Second
)

// CreateOptions shape a new file. Zero values take the client's settings.
type CreateOptions struct {
	Overwrite   bool
	NoParents   bool        // fail if the directory is missing
	Perm        fs.FileMode // before the umask; zero means 0o666
	Replication int
	BlockSize   int64
}

// AppendOptions say how to add to a file.
type AppendOptions struct {
	// NewBlock leaves the last block as short as it is, and starts another.
	NewBlock bool
}

// Writer adds bytes to the end of a file, of which it is the only writer. It
// buffers, so small writes are cheap. After an error every call fails.
type Writer struct {
	ctx      context.Context
	client   *Client
	name     string
	info     *FileInfo
	scheme   checksum.Scheme
	appended bool  // the file was there before
	err      error // the first failure, or fs.ErrClosed
	leased   bool
	settled  bool // closed or aborted
	written  int64
	unsure   bool // whether the call that closes the file has taken effect

	previous *hdfspb.ExtendedBlock // the last finished block
	held     []byte                // the start of a block that has no pipeline yet
	block    *hdfspb.LocatedBlock  // with pipeline, the block being streamed
	pipeline *transfer.Writer
	flushed  bool                   // the NameNode has been told of a flush in this block
	excluded []*hdfspb.DatanodeInfo // workers that have failed this writer
}

// Create makes a file and any missing parents. The context governs all later
// writes. Finish with [Writer.Close] or [Writer.Abort].
func (c *Client) Create(ctx context.Context, name string, options CreateOptions) (*Writer, error) {
	w, err := c.newWriter(ctx, name)
	if err != nil {
		return nil, pathError("create", name, err)
	}
	perm := cmp.Or(options.Perm, 0o666)
	replication := cmp.Or(options.Replication, conf.Replication.Get(c.conf))
	blockSize := cmp.Or(options.BlockSize, conf.BlockSize.Get(c.conf))
	switch {
	case replication < 1 || replication > math.MaxInt16:
		return nil, pathError("create", name, fmt.Errorf("%w: a file cannot have %d replicas", fs.ErrInvalid, replication))
	case blockSize < 1 || blockSize%int64(w.scheme.ChunkBytes) != 0:
		return nil, pathError("create", name, fmt.Errorf("%w: the block size, %d, must be a positive multiple of %s, %d",
			fs.ErrInvalid, blockSize, conf.BytesPerChecksum.Name, w.scheme.ChunkBytes))
	}
	flag := hdfspb.CreateFlag_CREATE
	if options.Overwrite {
		flag |= hdfspb.CreateFlag_OVERWRITE
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	response, err := c.namenode.Create(ctx, &hdfspb.CreateRequest{
		Src: c.abs(name), Masked: c.masked(perm), Unmasked: permission(perm), ClientName: &c.workers.Name,
		CreateFlag: new(uint32(flag)), CreateParent: new(!options.NoParents), Replication: new(uint32(replication)), BlockSize: new(uint64(blockSize)),
	})
	if err == nil {
		err = w.begin(response.Fs)
	}
	if err != nil {
		return nil, pathError("create", name, err)
	}
	return w, nil
}

// Append opens a file that exists, to add to its end. It is otherwise like [Client.Create].
func (c *Client) Append(ctx context.Context, name string, options AppendOptions) (*Writer, error) {
	w, err := c.newWriter(ctx, name)
	if err != nil {
		return nil, pathError("append", name, err)
	}
	flag := hdfspb.CreateFlag_APPEND
	if options.NewBlock {
		flag |= hdfspb.CreateFlag_NEW_BLOCK
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	response, err := c.namenode.Append(ctx, &hdfspb.AppendRequest{Src: c.abs(name), ClientName: &c.workers.Name, Flag: new(uint32(flag))})
	if w.appended = true; err == nil {
		err = w.begin(response.Stat)
	}
	if err != nil {
		return nil, pathError("append", name, err)
	}
	if last := response.Block; last == nil || options.NewBlock {
		w.previous = last.GetB()
	} else if err := w.reopen(last); err != nil {
		w.Abort()
		return nil, pathError("append", name, err)
	}
	return w, nil
}

// withGrace returns a context that ends a little after ctx. A call that opens a
// file must see its answer if it can, or the file would be left with no owner to remove it.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cleanUpPatience, cancel) })
	return later, func() { stop(); cancel() }
}

func (c *Client) newWriter(ctx context.Context, name string) (*Writer, error) {
	scheme := checksum.Scheme{Type: checksum.CRC32C, ChunkBytes: conf.BytesPerChecksum.Get(c.conf)}
	return &Writer{ctx: ctx, client: c, name: name, scheme: scheme}, cmp.Or(ctx.Err(), scheme.Validate())
}

func (w *Writer) begin(status *hdfspb.HdfsFileStatus) error {
	if status.GetBlocksize() == 0 {
		return errors.New("the NameNode did not describe the file")
	}
	w.info = newFileInfo(*w.client.abs(w.name), status)
	w.client.lease.acquire(w.info.ID)
	w.leased = true
	err := checkPlain(status)
	if err != nil {
		w.Abort()
	}
	return err
}

// Write adds p to the file. Until a flush, readers may not see it and a crash may lose it.
func (w *Writer) Write(p []byte) (n int, err error) {
	for n < len(p) && w.err == nil {
		room := w.info.BlockSize - w.blockLength()
		part := p[n:][:min(room, int64(len(p)-n))]
		if w.pipeline == nil && len(w.held)+len(part) <= smallBlockBytes {
			w.held = append(w.held, part...)
		} else {
			w.err = w.stream(part)
		}
		if w.err == nil && int64(len(part)) == room {
			w.err = w.finishBlock()
		}
		if w.err == nil {
			n, w.written = n+len(part), w.written+int64(len(part))
		}
	}
	return n, pathError("write", w.name, w.err)
}

func (w *Writer) blockLength() int64 {
	if w.pipeline != nil {
		return w.pipeline.Length()
	}
	return int64(len(w.held))
}

// Flush returns once every replica has all that was written, and new readers
// can see it. This is Hadoop's hflush.
func (w *Writer) Flush() error { return w.flush(false) }

// Sync is Flush, but also waits for the workers' disks. This is Hadoop's hsync.
func (w *Writer) Sync() error { return w.flush(true) }

func (w *Writer) flush(sync bool) error {
	if w.err == nil && w.blockLength() > 0 {
		if w.err = w.stream(nil); w.err == nil {
			w.err = w.recovering(true, func() error { return w.pipeline.Flush(sync) })
		}
	}
	if w.err == nil && !w.flushed {
		// Apache's NameNode makes a new block durable only when asked.
		request := w.fsyncRequest()
		if w.pipeline != nil {
			request.LastBlockLength = new(w.pipeline.Acked())
		}
		_, w.err = w.client.namenode.Fsync(w.ctx, request)
		w.flushed = w.pipeline != nil
	}
	return pathError("flush", w.name, w.err)
}

func (w *Writer) fsyncRequest() *hdfspb.FsyncRequest {
	return &hdfspb.FsyncRequest{Src: &w.info.Path, Client: &w.client.workers.Name, FileId: &w.info.ID}
}

// Close finishes the file. When it returns nil, Howdah has every replica on
// disk; Apache Hadoop promises that only with dfs.datanode.synconclose.
func (w *Writer) Close() error {
	if w.err == nil {
		w.err = w.finishBlock()
	}
	if w.err == nil {
		w.err = w.complete()
	}
	w.release()
	if w.err != nil {
		return pathError("close", w.name, w.err)
	}
	w.err, w.settled = fs.ErrClosed, true
	return nil
}

func (w *Writer) complete() error {
	request := &hdfspb.CompleteRequest{Src: &w.info.Path, ClientName: &w.client.workers.Name, Last: w.previous, FileId: &w.info.ID}
	done, err := w.client.poll(w.ctx, func() (bool, error) {
		response, err := w.client.namenode.Complete(w.ctx, request)
		return response.GetResult(), err
	})
	_, refused := errors.AsType[*ipc.Exception](err)
	if w.unsure = err != nil && !refused; err == nil && !done {
		err = errors.New("the NameNode has not heard that the last block is stored")
	}
	return err
}

// Abort gives up, even if the context has ended. A file from Create is deleted.
// One from Append is freed for the next writer, with all that was flushed and
// perhaps more. After a Close that succeeded it does nothing, so it can be deferred.
// Nor does it touch a file whose lease it has lost, to which another may have added.
func (w *Writer) Abort() {
	if w.settled {
		return
	}
	w.err, w.settled = fs.ErrClosed, true
	w.release()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), cleanUpPatience)
	defer cancel()
	// If these calls fail, the lease runs out and the NameNode closes the file.
	_, lost := w.client.namenode.Fsync(ctx, w.fsyncRequest()) // which only the lease's holder may call
	switch now, err := w.client.Stat(ctx, w.info.Path); {
	case err != nil || now.ID != w.info.ID:
	case w.client.lease.isWriting(w.info.ID): // a lease is the client's, so the NameNode cannot tell its writers apart
	case lost != nil && (w.appended || !w.unsure || now.Size() != w.written):
	case w.appended:
		_, _ = w.client.RecoverLease(ctx, w.info.Path)
	default:
		_ = w.client.Remove(ctx, w.info.Path)
	}
}

func (w *Writer) release() {
	w.dropPipeline()
	if w.leased {
		w.client.lease.release(w.info.ID)
	}
	w.leased, w.held = false, nil
}
