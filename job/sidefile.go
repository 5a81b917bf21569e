package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A SideFile is a file that every task can read, such as a lookup table or a
// script. Pass it to a plan function as an argument.
type SideFile struct{ file wire.Split }

// AddFile, in the driver, makes a side file of one as it is now. If it is on the
// driver's own disk (file://) and the job runs on a cluster, it is copied to the
// default file system until the job ends. This is Hadoop's distributed cache.
func AddFile(ctx context.Context, path string) (side SideFile, err error) {
	err = withSession(func(s *session) error {
		info, err := s.files.Stat(ctx, path)
		if err == nil && (info.IsDir() || info.Special) {
			err = fmt.Errorf("side file %s is not a plain file", info.Path)
		}
		if err == nil && s.remote && info.Path.Scheme == "file" {
			info, err = s.upload(ctx, info)
		}
		side.file = wire.Split{Path: info.Path.String(), FileID: info.ID, FileSize: info.Size}
		return err
	})
	return side, err
}

func (s *session) upload(ctx context.Context, local storage.Info) (storage.Info, error) {
	source, err := s.files.OpenPinned(ctx, local.Path.String(), local.ID, local.Size)
	if err != nil {
		return storage.Info{}, err
	}
	defer source.Close()
	s.uploaded.Store(true)
	if err := s.files.MkdirAll(ctx, s.uploads, fs.FileMode(0o700)); err != nil {
		return storage.Info{}, err
	}
	target := s.uploads + "/" + rand.Text() + "/" + local.Path.Base()
	err = commit.WriteFile(ctx, s.files, target, func(w io.Writer) error {
		_, err := io.CopyBuffer(w, struct{ io.Reader }{source}, make([]byte, 1<<20))
		return err
	})
	if err != nil {
		return storage.Info{}, err
	}
	return s.files.Stat(ctx, target)
}

var errNoSideFile = Permanent(errors.New("the side file is a zero value; make one in the driver with job.AddFile"))

// LocalPath returns the path of a copy on the task's machine, under the file's own
// name. Each executor makes one copy, which is read-only and executable.
func (f SideFile) LocalPath(t *Task) (string, error) {
	if f.file.Path == "" {
		return "", errNoSideFile
	}
	return t.running.LocalCopy(f.file)
}

// Open reads the file where it is stored.
func (f SideFile) Open(t *Task) (io.ReadCloser, error) {
	if f.file.Path == "" {
		return nil, errNoSideFile
	}
	return t.running.OpenFile(f.file)
}

// ReadAt reads a part of the file where it is stored, as [io.ReaderAt] does.
func (f SideFile) ReadAt(t *Task, p []byte, offset int64) (int, error) {
	if f.file.Path == "" {
		return 0, errNoSideFile
	}
	file, err := executor.PinnedFile(t.Context(), t.running.Files(), f.file, func(int) { t.Alive() }).OpenAt()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.NewSectionReader(file, 0, f.file.FileSize).ReadAt(p, offset)
}
