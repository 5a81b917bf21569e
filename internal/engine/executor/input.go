package executor

import (
	"context"

	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/storage"
)

// SmallFileBytes is the largest file that a task reads whole before it needs it.
const SmallFileBytes = 256 << 10

// ReadSplits calls read for each of the task's splits in turn.
func (t *Task) ReadSplits(read func(format.File, format.Split, *format.Progress) error) error {
	i := 0
	for file := range ReadAhead(t.ctx, t.executor.files, t.spec.Splits, SmallFileBytes, t.noteRead) {
		t.reading = file.Name
		if err := t.readSplit(i, file, read); err != nil {
			return err
		}
		i++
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
