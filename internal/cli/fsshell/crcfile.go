package fsshell

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"

	"github.com/howdah-dev/howdah/internal/storage"
)

const crcChunkBytes = 512

// checksumFile builds the .NAME.crc that Hadoop keeps beside a local file:
// "crc\0", the chunk size, and the CRC-32 of each chunk, all big-endian.
type checksumFile struct {
	content []byte
	crc     uint32 // of the unfinished chunk
	filled  int
}

func newChecksumFile() *checksumFile {
	return &checksumFile{content: binary.BigEndian.AppendUint32([]byte("crc\x00"), crcChunkBytes)}
}

func (c *checksumFile) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), crcChunkBytes-c.filled)
		c.crc = crc32.Update(c.crc, crc32.IEEETable, rest[:n])
		if rest, c.filled = rest[n:], c.filled+n; c.filled == crcChunkBytes {
			c.endChunk()
		}
	}
	return len(p), nil
}

func (c *checksumFile) endChunk() {
	c.content = binary.BigEndian.AppendUint32(c.content, c.crc)
	c.crc, c.filled = 0, 0
}

func (c *checksumFile) save(ctx context.Context, of item) error {
	if c.filled > 0 {
		c.endChunk()
	}
	w, err := of.fs.Create(ctx, checksumFileName(of), storage.CreateOptions{Overwrite: true})
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(c.content); err != nil {
		return err
	}
	return w.Close()
}

func checksumFileName(of item) string { return of.Path.Dir().Join("." + of.Path.Base() + ".crc").Name }

// removeChecksums follows a change to a local file, which Hadoop's own tools
// would otherwise take for corruption.
func (sh *shell) removeChecksums(of item) error {
	if of.Path.Scheme != "file" || of.IsDir() {
		return nil
	}
	if err := of.fs.Remove(sh.ctx, checksumFileName(of)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// moveChecksums has a local file's follow it, as Hadoop does.
func (sh *shell) moveChecksums(from, to item) error {
	if from.Path.Scheme != "file" || from.IsDir() {
		return nil
	}
	err := sh.removeChecksums(to)
	if err == nil {
		err = from.fs.Rename(sh.ctx, checksumFileName(from), checksumFileName(to))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (sh *shell) removeWithChecksums(it item) error {
	if err := it.fs.Remove(sh.ctx, it.Path.Name); err != nil {
		return err
	}
	return sh.removeChecksums(it)
}
