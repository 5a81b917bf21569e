package executor

import (
	"context"
	"io"

	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/storage"
)

// InputRecords is the counter of records read from files.
const InputRecords = "howdah.input.records"

// ReadSplits calls read for each of the task's splits in turn.
func (t *Task) ReadSplits(read func(format.File, format.Split, *format.Progress) error) error {
	for i, split := range t.spec.Splits {
		t.reading = split.Path
		file := PinnedFile(t.Context(), t.executor.files, split, func(n int) { t.bytesRead.Add(int64(n)) })
		var progress format.Progress
		if err := read(file, split.Split, &progress); err != nil {
			return err
		}
		if i == 0 {
			t.result.First = progress.First
		}
		t.result.Next = progress.Next
		t.Count(InputRecords, progress.Records)
	}
	t.reading = ""
	return nil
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
	return format.File{Name: split.Path, Size: split.FileSize, Open: open}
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
