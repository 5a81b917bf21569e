package executor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// sharedValues are made by the first task that asks for each, while others wait.
// A failure is not remembered, since it may be that task's alone.
type sharedValues struct{ byKey sync.Map }

type sharedValue struct {
	sync.Mutex
	made  bool
	value any
}

func (s *sharedValues) get(key any, build func() (any, error)) (_ any, err error) {
	entry, _ := s.byKey.LoadOrStore(key, new(sharedValue))
	v := entry.(*sharedValue)
	v.Lock()
	defer v.Unlock()
	if !v.made {
		v.value, err = build()
		v.made = err == nil
	}
	return v.value, err
}

// Shared returns what build made the first time that it succeeded in this executor
// for a key, which must be comparable.
func (t *Task) Shared(key any, build func() (any, error)) (any, error) {
	return t.executor.shared.get(key, build)
}

// Broadcast returns the index of all of an input, which the executor's tasks share.
func (t *Task) Broadcast(input *wire.Input) *shuffle.Index {
	index, _ := t.action.broadcasts.get(input.Version, func() (any, error) {
		index := shuffle.NewIndex()
		t.open(input).ReadAll(index.Add)
		index.Build()
		return index, nil
	})
	return index.(*shuffle.Index)
}

// scratch is a folder that is made when first needed, and lasts as long as the executor.
type scratch struct {
	parent string
	mu     sync.Mutex
	dir    string
}

func (s *scratch) newDir() (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp(s.parent, "howdah-executor-"); err != nil {
			return "", err
		}
	}
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func (s *scratch) remove() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		os.RemoveAll(s.dir)
	}
}

// NewDir makes an empty local folder, which is removed when the executor ends.
func (t *Task) NewDir() (string, error) { return t.executor.scratch.newDir() }

// OpenFile opens a whole file, if it is still as it was.
func (t *Task) OpenFile(file wire.Split) (io.ReadCloser, error) {
	source, err := PinnedFile(t.ctx, t.executor.files, file, func(int) { t.Alive() }).Open(0)
	if err != nil {
		return nil, err
	}
	return Limit(source, file.FileSize), nil
}

// Limit ends a stream after some bytes, since a file may have grown since it was listed.
func Limit(source io.ReadCloser, bytes int64) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(source, bytes), source}
}

// LocalCopy returns the path of the executor's copy of a file, which is executable and read-only.
func (t *Task) LocalCopy(file wire.Split) (string, error) {
	name, err := t.Shared(file, func() (any, error) {
		dir, err := t.NewDir()
		if err != nil {
			return nil, err
		}
		name := filepath.Join(dir, path.Base(file.Path))
		return name, t.copyFile(file, name)
	})
	if err != nil {
		return "", fmt.Errorf("copy %s: %w", file.Path, err)
	}
	return name.(string), nil
}

func (t *Task) copyFile(file wire.Split, name string) error {
	source, err := t.OpenFile(file)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	err = errors.Join(err, copied.Close())
	// A process being forked holds the copy open for writing, and until it is under way the copy cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return err
}
