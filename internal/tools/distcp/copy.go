package distcp

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const (
	bufferBytes = 1 << 20
	// Up to readBackBytes, a file is quicker to read than its workers are to sum it.
	readBackBytes = 128 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// A sum is the CRC32C of all of a file's bytes. Unlike HDFS's usual checksum it
// does not depend on the size of blocks, and any file has one.
type sum struct {
	crc    uint32
	length int64
}

func (s sum) with(more []byte) sum {
	return sum{checksum.CRC32C.Extend(s.crc, more), s.length + int64(len(more))}
}

// sum has HDFS's workers derive it from what they store, or takes an object's record, or else reads the file.
// It also describes the file as it is now, if it has had to open it.
func (c *copier) sum(ctx context.Context, fsys storage.FileSystem, info storage.Info) (sum, *storage.Info, error) {
	if client := storage.HDFS(fsys); client != nil && info.Size > readBackBytes {
		stored, err := client.CompositeChecksum(ctx, info.Path.Name)
		if err == nil && stored.Algorithm == "COMPOSITE-CRC32C" {
			return sum{binary.BigEndian.Uint32(stored.Bytes), info.Size}, nil, nil
		}
		// Hadoop 2 cannot derive it, and nor can anyone from another kind of CRC.
	} else if storage.IsObjectStore(fsys) {
		object, err := fsys.Stat(ctx, info.Path.Name)
		if recorded, found := recordedSum(object); found || err != nil {
			return recorded, nil, err
		}
	}
	return c.readSum(ctx, fsys, info.Path.Name)
}

func (c *copier) readSum(ctx context.Context, fsys storage.FileSystem, name string) (sum, *storage.Info, error) {
	file, err := fsys.Open(ctx, name)
	if err != nil {
		return sum{}, nil, err
	}
	defer file.Close()
	s, err := c.pump(ctx, io.Discard, file, file.Info().Size)
	if unread, is := errors.AsType[readError](err); is {
		err = unread.error // the caller knows which side this is
	}
	return s, new(file.Info()), err
}

// pump copies exactly so many bytes.
func (c *copier) pump(ctx context.Context, to io.Writer, from storage.File, length int64) (s sum, _ error) {
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)
	limited := c.limiter != nil && to != io.Discard
	for s.length < length {
		piece := buffer[:min(length-s.length, bufferBytes)]
		if limited {
			piece = piece[:min(len(piece), c.limiter.Burst())]
			if err := c.limiter.WaitN(ctx, len(piece)); err != nil {
				return s, err
			}
		}
		if _, err := io.ReadFull(from, piece); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return s, readError{fmt.Errorf("%s was cut short while it was being read", from.Info().Path)}
		} else if err != nil {
			return s, readError{err}
		}
		s = s.with(piece)
		if _, err := to.Write(piece); err != nil {
			return s, err
		}
		c.alive()
	}
	return s, ctx.Err()
}

// write stores bytes of a source under a name, checks what was stored, and describes it if that has come to light.
func (c *copier) write(ctx context.Context, name string, from storage.File, length int64, keep tools.Keep) (*storage.Info, error) {
	source := from.Info()
	options := storage.CreateOptions{Perm: firstMode(source, keep), Bulk: true}
	if keep.Has(tools.KeepReplication) {
		options.Replication = source.Replication
	}
	if keep.Has(tools.KeepBlockSize) {
		options.BlockSize = source.BlockSize
	}
	sent, err := c.send(ctx, name, options, from, length, nil)
	if err != nil || c.SkipChecksums || length == 0 {
		return nil, err
	}
	stored, info, err := c.sum(ctx, c.target, storage.Info{Path: storage.Path{Name: name}, Size: length})
	if err == nil && stored != sent {
		c.discard(ctx, name)
		err = mismatch(source, sent, stored)
	}
	return info, err
}

// send makes a file of bytes of a source, unless they lack a sum that they are known to have.
func (c *copier) send(ctx context.Context, name string, options storage.CreateOptions, from storage.File, length int64, known *sum) (sum, error) {
	file, err := c.target.Create(ctx, name, options)
	if err != nil {
		return sum{}, err
	}
	defer file.Abort()
	sent, err := c.pump(ctx, file, from, length)
	switch recorded, found := recordedSum(from.Info()); {
	case err != nil:
	case found && recorded.length == length && recorded != sent && !c.SkipChecksums:
		err = readError{fmt.Errorf("%s is damaged: its CRC32C is %08x, and was %08x when it was stored", from.Info().Path, sent.crc, recorded.crc)}
	case known != nil && *known != sent:
		err = errNotAsSummed
	default:
		if err = file.Close(); err == nil {
			c.bytes.Add(length)
		}
	}
	return sent, err
}

func mismatch(source storage.Info, wanted, has sum) error {
	return fmt.Errorf("the copy of %s is damaged: it has %d bytes with the CRC32C %08x, and should have %d with %08x",
		source.Path, has.length, has.crc, wanted.length, wanted.crc)
}

// discard removes a file of ours. If it cannot, the next run does.
func (c *copier) discard(ctx context.Context, name string) {
	_ = c.target.Remove(context.WithoutCancel(ctx), name)
}

// copyWhole copies the file as it is when opened, even if it has grown or been replaced since it was listed.
func (c *copier) copyWhole(ctx context.Context, source storage.FileSystem, i *item) error {
	file, err := source.Open(ctx, i.Source.Path.Name)
	if err != nil {
		return readError{err}
	}
	defer file.Close()
	listed := i.Source.AccessTime // which opening it may have changed
	i.Source = file.Info()
	i.Source.AccessTime = listed
	if storage.IsObjectStore(c.target) {
		if err = c.upload(ctx, source, i.Name, file); err == nil {
			c.copied.Add(1)
		}
		return err
	}
	draft := i.beside(c.Run + rand.Text())
	written, err := c.write(ctx, draft, file, i.Source.Size, c.keepFrom(source))
	if err == nil {
		err = c.publish(ctx, source, i, draft, written)
	}
	if err != nil {
		c.discard(ctx, draft)
	}
	return err
}

// publish gives a finished copy its attributes, and then its name.
func (c *copier) publish(ctx context.Context, source storage.FileSystem, i *item, draft string, written *storage.Info) error {
	if keep := c.keepFrom(source); keep != "" {
		if written == nil {
			info, err := c.target.Stat(ctx, draft)
			if err != nil {
				return err
			}
			written = &info
		}
		if err := keepAttributes(ctx, source, i.Source, c.target, *written, keep, ""); err != nil {
			return err
		}
	}
	err := c.rename(ctx, draft, i.Name)
	if err == nil {
		c.copied.Add(1)
	}
	return err
}

// rename replaces, since an earlier attempt at the task may have come this far.
func (c *copier) rename(ctx context.Context, from, to string) error {
	editor, can := c.target.(storage.Editor)
	if !can {
		return fmt.Errorf("%w: %s cannot replace a file", errors.ErrUnsupported, c.Target)
	}
	return editor.Replace(ctx, from, to)
}

func (c *copier) copyChunk(ctx context.Context, source storage.FileSystem, i *item) error {
	file, err := c.openListed(ctx, i)
	if err != nil {
		return err
	}
	defer file.Close()
	offset, length := i.extent()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return readError{err}
	}
	draft := i.beside(c.Run + rand.Text())
	if _, err = c.write(ctx, draft, file, length, c.keepFrom(source)); err == nil {
		err = c.rename(ctx, draft, i.chunkName(i.Chunk))
	}
	if err != nil {
		c.discard(ctx, draft)
	}
	return err
}

// openListed makes sure that all chunks are of one file. It may have grown.
func (c *copier) openListed(ctx context.Context, i *item) (storage.File, error) {
	file, err := c.store.OpenPinned(ctx, i.Source.Path.String(), i.Source.ID, i.Source.Size)
	return file, ofSource(err)
}

// joinChunks moves the blocks of all chunks to the first, which copies nothing.
func (c *copier) joinChunks(ctx context.Context, source storage.FileSystem, i *item) error {
	names := make([]string, i.chunks())
	for chunk := range names {
		names[chunk] = i.chunkName(int64(chunk))
	}
	first, err := c.target.Stat(ctx, names[0])
	if errors.Is(err, fs.ErrNotExist) {
		return c.checkJoined(ctx, source, i, i.Name) // by an earlier attempt
	}
	if err == nil && first.Size < i.Source.Size {
		err = storage.HDFS(c.target).Concat(ctx, names[0], names[1:]...)
	}
	if err == nil {
		err = c.checkJoined(ctx, source, i, names[0])
	}
	if _, refused := errors.AsType[*hdfs.RemoteError](err); refused || errors.Is(err, errDamaged) {
		for _, name := range names { // such as those that a snapshot has seen; the next run must not use them
			c.discard(ctx, name)
		}
	}
	if err != nil {
		return err
	}
	return c.publish(ctx, source, i, names[0], nil)
}

var errDamaged = errors.New("its chunks do not make up the source, which may have changed while it was copied")

// checkJoined compares the whole with a source that can be summed without being read again.
func (c *copier) checkJoined(ctx context.Context, source storage.FileSystem, i *item, name string) error {
	joined, err := c.target.Stat(ctx, name)
	if err != nil {
		return err
	}
	if i.Target != nil && joined.ID == i.Target.ID {
		return fmt.Errorf("the chunks of %s could not be joined, and are gone", i.Source.Path)
	}
	now, err := source.Stat(ctx, i.Source.Path.Name)
	if err != nil {
		return readError{err}
	}
	has, wanted := sum{length: joined.Size}, sum{length: i.Source.Size}
	if _, recorded := recordedSum(now); !c.SkipChecksums && (recorded || storage.HDFS(source) != nil) && now.Size == i.Source.Size {
		if wanted, _, err = c.sum(ctx, source, i.Source); err != nil {
			return readError{err}
		}
		if has, _, err = c.sum(ctx, c.target, joined); err != nil {
			return err
		}
	}
	if has != wanted {
		return fmt.Errorf("%w: %w", mismatch(i.Source, wanted, has), errDamaged)
	}
	return nil
}
