package executor

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/storage"
)

// ReadSplits calls read for each of the task's splits in turn.
func (t *Task) ReadSplits(read func(format.File, format.Split, *format.Progress) error) error {
	ahead := t.readAhead()
	for i, split := range t.spec.Splits {
		t.reading = split.Path
		if err := t.readSplit(i, ahead.file(i), read); err != nil {
			return err
		}
	}
	t.reading = ""
	return nil
}

func (t *Task) readSplit(i int, file format.File, read func(format.File, format.Split, *format.Progress) error) error {
	var progress format.Progress
	defer func() { // even if the task has all the records that it wants, and unwinds
		if i == 0 {
			t.result.First = progress.First
		}
		t.result.Next = progress.Next
		t.counters.add(InputRecords, progress.Records)
		t.counters.add(BadRows, progress.BadRows)
		t.counters.add(SkippedRows, progress.Skipped)
	}()
	return read(file, t.spec.Splits[i].Split, &progress)
}

// Splits returns the task's splits.
func (t *Task) Splits() []wire.Split { return t.spec.Splits }

// File describes a split's file, for a reader that does not take them in turn. Any goroutine may call it.
func (t *Task) File(split wire.Split) format.File {
	return PinnedFile(t.ctx, t.executor.files, split, t.noteRead)
}

// Files returns the executor's way to all files.
func (t *Task) Files() *storage.Store { return t.executor.files }

type executorKey struct{}

// FilesOf is [Task.Files] for code that has only a task's context.
func FilesOf(ctx context.Context) *storage.Store { return ctx.Value(executorKey{}).(*executor).files }

// Reading returns the file being read, if any.
func (t *Task) Reading() string { return t.reading }

func (t *Task) noteRead(bytes int) {
	t.bytesRead.Add(int64(bytes))
	t.moved.Store(true)
}

const (
	// Files up to smallFileBytes are read whole, several at once, before they are
	// needed. Opening one takes round trips that would otherwise leave the task idle.
	smallFileBytes = 256 << 10
	filesAhead     = 64
	// Files that are asked for together share their system calls, here and on the servers.
	filesInBurst = filesAhead / 2
)

// A lookahead holds the small files that a task is about to read.
type lookahead struct {
	task    *Task
	started int
	files   [filesAhead]chan loadedFile // by the split's number; nil for a large file
}

type loadedFile struct {
	content []byte
	err     error
}

func (t *Task) readAhead() *lookahead { return &lookahead{task: t} }

// file must be called for each split in turn.
func (l *lookahead) file(i int) format.File {
	t, splits := l.task, l.task.spec.Splits
	for ; i%filesInBurst == 0 && l.started < min(i+filesAhead, len(splits)); l.started++ {
		var done chan loadedFile
		// A local file opens at once.
		if split := splits[l.started]; len(splits) > 1 && split.FileSize <= smallFileBytes && !strings.HasPrefix(split.Path, "file:") {
			done = make(chan loadedFile, 1)
			go func() { done <- load(PinnedFile(t.ctx, t.executor.files, split, func(int) {})) }()
		}
		l.files[l.started%filesAhead] = done
	}
	file := PinnedFile(t.ctx, t.executor.files, splits[i], t.noteRead)
	if done := l.files[i%filesAhead]; done != nil {
		loaded := <-done
		file.Open = func(offset int64) (io.ReadCloser, error) {
			rest := loaded.content[min(offset, int64(len(loaded.content))):]
			return &stream{io.NopCloser(bytes.NewReader(rest)), t.ctx, t.noteRead}, loaded.err
		}
		file.OpenAt = func() (format.ReaderAt, error) {
			return &ranges{bytes.NewReader(loaded.content), io.NopCloser(nil), t.ctx, t.noteRead}, loaded.err
		}
	}
	return file
}

func load(file format.File) loadedFile {
	source, err := file.Open(0)
	if err != nil {
		return loadedFile{err: err}
	}
	defer source.Close()
	content := make([]byte, file.Size)
	if _, err := io.ReadFull(source, content); err != nil {
		return loadedFile{err: fmt.Errorf("read %s: %w", file.Name, err)}
	}
	return loadedFile{content: content}
}

// PinnedFile describes a split's file to a reader. Opening it fails if it has been
// replaced, and reading it fails once ctx ends. Each read's size is passed to onRead.
func PinnedFile(ctx context.Context, files *storage.Store, split wire.Split, onRead func(int)) format.File {
	open := func(offset int64) (io.ReadCloser, error) {
		file, err := files.OpenPinned(ctx, split.Path, split.FileID, split.FileSize)
		if err != nil {
			return nil, err
		}
		if _, err := file.Seek(offset, io.SeekStart); err != nil {
			file.Close()
			return nil, err
		}
		return &stream{file, ctx, onRead}, nil
	}
	openAt := func() (format.ReaderAt, error) {
		file, err := files.OpenPinned(ctx, split.Path, split.FileID, split.FileSize)
		return &ranges{file, file, ctx, onRead}, err
	}
	beside := func(suffix string) ([]byte, error) {
		file, err := files.Open(ctx, split.Path+suffix)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(file)
	}
	return format.File{Name: split.Path, Size: split.FileSize, Open: open, OpenAt: openAt, Beside: beside}
}

type ranges struct {
	io.ReaderAt
	io.Closer
	ctx    context.Context
	onRead func(int)
}

func (r *ranges) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReaderAt.ReadAt(p, offset)
	r.onRead(n)
	return n, err
}

type stream struct {
	io.ReadCloser
	ctx    context.Context
	onRead func(int)
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.ReadCloser.Read(p)
	s.onRead(n)
	return n, err
}
