package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const (
	blockDirs = 256
	// fileNameFormat takes a block id and a file number.
	fileNameFormat = "blk_%d_%x"
	sumsSuffix     = ".meta"
	// A checksum file is Hadoop's: u16 1, u8 type, u32 chunk size, then the sums.
	sumsHeaderBytes = 7
	// writeBackBytes is how far the disk may lag, which bounds the last fsync's work.
	writeBackBytes = 4 << 20
)

// Neighbouring blocks, which tend to be written together, share a folder.
func blockDir(block uint64) uint64 { return block / 256 % blockDirs }

func (d *disk) blockDirPath(dir uint64) string { return d.path(blocksDir, fmt.Sprintf("%02x", dir)) }

func (d *disk) filePath(block, file uint64) string {
	return d.fs.PathJoin(d.blockDirPath(blockDir(block)), fmt.Sprintf(fileNameFormat, block, file))
}

// removeFiles frees files that no entry refers to. What it leaves, the next run sweeps up.
func (d *disk) removeFiles(block, file uint64) {
	path := d.filePath(block, file)
	for _, path := range []string{path, path + sumsSuffix} {
		if err := d.fs.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			d.config.Log.Warn("cannot remove a replica's file", "error", d.explain(err))
		}
	}
}

// damageIfLost tells an error that means stored bytes are gone from one that may pass.
func damageIfLost(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EIO) {
		return fmt.Errorf("%w: %v", ErrCorrupt, err) //nolint:errorlint // io.EOF must not show through
	}
	return err
}

// sumOffset returns where the checksum file has the sum of the chunk with this byte.
func sumOffset(scheme checksum.Scheme, offset int64) int64 {
	return sumsHeaderBytes + offset/int64(scheme.ChunkBytes)*checksum.SumBytes
}

// A filePair is the two open files of a replica.
type filePair struct{ data, sums vfs.File }

func openPair(path string, open func(string) (vfs.File, error)) (filePair, error) {
	data, err := open(path)
	if err != nil {
		return filePair{}, err
	}
	sums, err := open(path + sumsSuffix)
	if err != nil {
		data.Close()
		return filePair{}, err
	}
	return filePair{data, sums}, nil
}

func (d *disk) openToRead(e *entry) (filePair, error) {
	pair, err := openPair(d.filePath(e.Block, e.file), func(path string) (vfs.File, error) { return d.fs.Open(path) })
	return pair, damageIfLost(err)
}

// surplus returns by how much each file is longer than the entry needs.
func (p filePair) surplus(e *entry) (dataBytes, sumsBytes int64, err error) {
	data, err := p.data.Stat()
	if err != nil {
		return 0, 0, err
	}
	sums, err := p.sums.Stat()
	if err != nil {
		return 0, 0, err
	}
	return data.Size() - e.Length, sums.Size() - sumOffset(e.scheme, e.Length+int64(e.scheme.ChunkBytes)-1), nil
}

func (p filePair) close() {
	p.data.Close()
	p.sums.Close()
}

// A fileWriter appends to a replica's files.
type fileWriter struct {
	filePair
	disk          *disk
	block, number uint64
	scheme        checksum.Scheme

	length    int64
	tailSum   uint32
	flushed   int64  // the length that the checksum file covers
	wholeSums []byte // of the chunks completed since then
	synced    int64  // the length at the last sync; negative before the first
	named     bool   // the folder has been synced since the files were made

	caching     caching
	writtenBack int64
	writeBack   chan error // holds the result of the last write-back, unless one is running
}

// createFiles makes new, empty files for a replica.
func (d *disk) createFiles(block uint64, scheme checksum.Scheme) (*fileWriter, error) {
	if dir := blockDir(block); !d.dirReady[dir].Load() {
		if err := d.fs.MkdirAll(d.blockDirPath(dir), 0o700); err != nil {
			return nil, d.explain(err)
		}
		if err := d.syncDir(d.path(blocksDir)); err != nil {
			return nil, err
		}
		d.dirReady[dir].Store(true)
	}
	e := &entry{Replica: Replica{Block: block}, scheme: scheme, file: d.lastFile.Add(1)}
	f, err := d.openToWrite(e)
	if err != nil {
		d.removeFiles(block, e.file)
		return nil, err
	}
	f.named, f.synced = false, -1
	header := binary.BigEndian.AppendUint32([]byte{0, 1, byte(scheme.Type)}, uint32(scheme.ChunkBytes))
	if _, err := f.sums.WriteAt(header, 0); err != nil {
		f.remove()
		return nil, d.explain(err)
	}
	return f, nil
}

func (d *disk) openToWrite(e *entry) (*fileWriter, error) {
	pair, err := openPair(d.filePath(e.Block, e.file), func(path string) (vfs.File, error) {
		return d.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	})
	if err != nil {
		return nil, d.explain(err)
	}
	f := &fileWriter{
		filePair: pair, disk: d, block: e.Block, number: e.file, scheme: e.scheme, named: true, tailSum: e.tailSum,
		caching: caching{dropping: d.config.DropBehind},
		length:  e.Length, flushed: e.Length, synced: e.Length, writtenBack: e.Length, writeBack: make(chan error, 1),
	}
	f.writeBack <- nil
	return f, nil
}

// write appends pieces. One with sums must start a chunk.
func (f *fileWriter) write(pieces ...Piece) error {
	if err := writeAt(f.data, pieces, f.length); err != nil {
		return f.disk.explain(err)
	}
	for _, p := range pieces {
		f.sum(p.Data, p.Sums)
	}
	return nil
}

// writeAt gives a real file all the pieces in one call, which lets the system
// cache them in large pages.
func writeAt(file vfs.File, pieces []Piece, offset int64) error {
	written := 0
	if len(pieces) > 1 && file.Fd() != vfs.InvalidFd {
		vector := make([][]byte, len(pieces))
		for i, p := range pieces {
			vector[i] = p.Data
		}
		if n, err := unix.Pwritev(int(file.Fd()), vector, offset); err == nil {
			written = n
		}
	}
	// This does what that call left, and meets any error that stopped it.
	for _, p := range pieces {
		if written < len(p.Data) {
			if _, err := file.WriteAt(p.Data[written:], offset+int64(written)); err != nil {
				return err
			}
		}
		written, offset = max(0, written-len(p.Data)), offset+int64(len(p.Data))
	}
	return nil
}

// sum counts data that has been written, and keeps its sums.
func (f *fileWriter) sum(data, sums []byte) {
	chunkBytes := f.scheme.ChunkBytes
	into := int(f.length % int64(chunkBytes))
	f.length += int64(len(data))
	if into > 0 {
		// The sum goes on from the stored one, so it cannot bless damage to the bytes before.
		head := min(len(data), chunkBytes-into)
		f.tailSum, data = f.scheme.Type.Extend(f.tailSum, data[:head]), data[head:]
		if into+head == chunkBytes {
			f.wholeSums, f.tailSum = binary.BigEndian.AppendUint32(f.wholeSums, f.tailSum), 0
		}
	}
	if sums != nil {
		f.wholeSums = append(f.wholeSums, sums...)
	} else {
		f.wholeSums = f.scheme.Append(f.wholeSums, data)
	}
	if len(data)%chunkBytes != 0 {
		last := len(f.wholeSums) - checksum.SumBytes
		f.wholeSums, f.tailSum = f.wholeSums[:last], binary.BigEndian.Uint32(f.wholeSums[last:])
	}
}

// flush writes the sums of the data written so far.
func (f *fileWriter) flush() error {
	if f.flushed == f.length {
		return nil
	}
	sums := f.wholeSums
	if f.length != f.scheme.ChunkStart(f.length) {
		sums = binary.BigEndian.AppendUint32(sums, f.tailSum)
	}
	if _, err := f.sums.WriteAt(sums, sumOffset(f.scheme, f.flushed)); err != nil {
		return f.disk.explain(err)
	}
	f.flushed, f.wholeSums = f.length, sums[:0]
	return f.startWriteBack()
}

// startWriteBack has the disk catch up in the background, unless it is doing so.
func (f *fileWriter) startWriteBack() error {
	if f.length-f.writtenBack < writeBackBytes || len(f.writeBack) == 0 {
		return nil
	}
	err := <-f.writeBack
	f.caching.grow(f.writtenBack, f.length, time.Now())
	f.writtenBack = f.length
	go func(length int64) {
		_, syncErr := f.data.SyncTo(length) // waits for the last round, and starts this one
		f.dropBehind(length - writeBackBytes)
		f.writeBack <- errors.Join(err, f.disk.fail(syncErr))
	}(f.length / writeBackBytes * writeBackBytes)
	return err
}

// dropBehind frees the cache of the bytes up to length that are on disk, unless they are to stay.
func (f *fileWriter) dropBehind(length int64) {
	if c := f.caching; c.dropping && length > c.keptBytes {
		uncache(f.data, c.keptBytes, length)
	}
}

func (f *fileWriter) awaitWriteBack() error {
	err := <-f.writeBack
	f.writeBack <- err
	return err
}

// sync makes the files durable, names included.
func (f *fileWriter) sync() error {
	if err := errors.Join(f.flush(), f.awaitWriteBack()); err != nil || f.synced == f.length {
		return err
	}
	if err := f.disk.fail(f.data.SyncData()); err != nil {
		return err
	}
	// The entry holds the sum of a partial chunk, so only whole ones matter here.
	if f.synced < f.scheme.ChunkStart(f.length) {
		if err := f.disk.fail(f.sums.SyncData()); err != nil {
			return err
		}
	}
	if !f.named {
		if err := f.disk.syncDir(f.disk.blockDirPath(blockDir(f.block))); err != nil {
			return err
		}
	}
	f.named, f.synced = true, f.length
	return nil
}

func (f *fileWriter) close() {
	_ = f.awaitWriteBack() // an error has failed the disk
	f.dropBehind(f.synced)
	f.filePair.close()
}

func (f *fileWriter) remove() {
	f.close()
	f.disk.removeFiles(f.block, f.number)
}
