package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/howdah-dev/howdah/internal/storage"
)

func (f *fileSystem) Open(ctx context.Context, name string) (storage.File, error) {
	info, err := f.stat(ctx, name)
	if err == nil && info.IsDir() {
		err = storage.ErrIsDir
	}
	if err != nil {
		return nil, f.fail("open", name, err)
	}
	return &file{stream{ctx: ctx, fsys: f, object: objectOf(info), end: info.Size}, info}, nil
}

// A stream reads a range of one version, and goes on where it was if its connection breaks.
type stream struct {
	ctx         context.Context
	fsys        *fileSystem
	object      Object
	offset, end int64
	body        io.ReadCloser // nil until needed
}

func (s *stream) Read(p []byte) (int, error) {
	if s.offset >= s.end {
		return 0, io.EOF
	}
	n, err := s.read(p[:min(int64(len(p)), s.end-s.offset)])
	if errors.Is(err, fs.ErrNotExist) {
		err = storage.ErrChanged // it was there when it was opened
	}
	return n, s.fsys.fail("read", "/"+s.object.Key, err)
}

func (s *stream) read(p []byte) (n int, err error) {
	for failures := 0; len(p) > 0; failures++ {
		if s.body == nil {
			if s.body, err = s.fsys.Bucket.Get(s.ctx, s.object, s.offset, s.end-s.offset); err != nil {
				return 0, err
			}
		}
		n, err = io.ReadAtLeast(s.body, p, 1)
		if s.offset += int64(n); err != nil || s.offset == s.end {
			s.Close()
		}
		if n > 0 {
			return n, nil
		}
		cause := fmt.Errorf("the store's reply broke off: %w", err)
		if err := pause(s.ctx, failures, s.fsys.Client.Retries, cause); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// Close drops the connection. The next read makes another.
func (s *stream) Close() error {
	if s.body != nil {
		s.body.Close()
		s.body = nil
	}
	return nil
}

type file struct {
	stream
	info storage.Info
}

func (f *file) Info() storage.Info { return f.info }

func (f *file) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += f.end
	}
	if offset < 0 {
		return f.offset, f.fsys.fail("seek", f.info.Path.Name, fs.ErrInvalid)
	}
	if offset != f.offset {
		f.Close()
	}
	f.offset = offset
	return offset, nil
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, f.fsys.fail("read", f.info.Path.Name, fs.ErrInvalid)
	}
	wanted := max(min(int64(len(p)), f.end-offset), 0)
	part := stream{ctx: f.ctx, fsys: f.fsys, object: f.object, offset: offset, end: offset + wanted}
	defer part.Close()
	n, err := io.ReadFull(&part, p[:wanted])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}
