package distcp

import (
	"bytes"
	"context"
	"crypto/md5" //nolint:gosec // the checksum that the stores know
	"errors"
	"fmt"
	"io"

	"github.com/howdah-dev/howdah/internal/storage"
)

// An object store has no checksum that can be compared with a file's. So an object
// gets its sum as metadata, for a later -update and for the copy back.

const (
	sumKey    = "howdah_crc32c"
	sumLayout = "%08x/%d"
)

// recordedSum returns the sum that an object was stored with, if it was.
func recordedSum(object storage.Info) (s sum, found bool) {
	_, err := fmt.Sscanf(object.Metadata[sumKey], sumLayout, &s.crc, &s.length)
	return s, err == nil && s.length == object.Size
}

// A heldFile has been read into memory.
type heldFile struct {
	storage.File
	content *bytes.Reader
}

func (f heldFile) Read(p []byte) (int, error) { return f.content.Read(p) }

var errNotAsSummed = errors.New("the file changed between being summed and being read")

// upload needs no draft, since an object appears whole. The store checks each piece that it is sent.
func (c *copier) upload(ctx context.Context, source storage.FileSystem, name string, file storage.File) error {
	info := file.Info()
	if info.Size <= bufferBytes {
		return c.uploadSmall(ctx, name, file)
	}
	known, found := recordedSum(info)
	if !storage.IsObjectStore(source) && !c.SkipChecksums {
		var err error
		if known, _, err = c.sum(ctx, source, info); err != nil {
			return readError{err}
		}
		found = true
	}
	if found {
		if err := c.put(ctx, name, file, &known); !errors.Is(err, errNotAsSummed) {
			return err
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil { // it is being appended to
			return readError{err}
		}
	}
	return c.put(ctx, name, file, nil)
}

func (c *copier) uploadSmall(ctx context.Context, name string, file storage.File) error {
	info := file.Info()
	content := make([]byte, info.Size)
	if _, err := io.ReadFull(file, content); err != nil {
		return readError{fmt.Errorf("read %s: %w", info.Path, err)}
	}
	sent := sum{}.with(content)
	if err := c.put(ctx, name, heldFile{file, bytes.NewReader(content)}, &sent); err != nil || c.SkipChecksums {
		return err
	}
	object, err := c.target.Stat(ctx, name)
	if digest := md5.Sum(content); err != nil || bytes.Equal(object.MD5, digest[:]) { //nolint:gosec // as above
		return err
	}
	// The store gives no MD5, or gives that of the object as it has encrypted it.
	stored, _, err := c.readSum(ctx, c.target, name)
	if err == nil && stored != sent {
		c.discard(ctx, name)
		err = mismatch(info, sent, stored)
	}
	return err
}

// put stores a file, with the sum that it is known to have, if any.
func (c *copier) put(ctx context.Context, name string, file storage.File, known *sum) error {
	options := storage.CreateOptions{Overwrite: true}
	if known != nil {
		options.Metadata = map[string]string{sumKey: fmt.Sprintf(sumLayout, known.crc, known.length)}
	}
	_, err := c.send(ctx, name, options, file, file.Info().Size, known)
	return err
}
