package job

import (
	"errors"
	"fmt"
	"io"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/format"
)

// ReadLines returns the lines of text files, without their line ends.
//
// The path is a file, a directory or a glob. Directories are read with all that is
// below them, but for names that start with _ or a dot. A path without a scheme,
// such as hdfs:// or file://, is on the default file system. A file whose extension
// names a [Codec] is decompressed.
func ReadLines(path string) Dataset[string] {
	source := &plan.Source{Pattern: path, Inspect: format.InspectLines, Whole: format.IsWhole}
	return readFiles(plan.Node{Kind: "ReadLines", Site: plan.CallerSite(), Source: source}, format.ReadLines)
}

func readFiles[T any](n plan.Node, readSplit func(format.File, format.Split, *format.Progress, func(T)) error) Dataset[T] {
	return newDataset(n, &operator[T]{push: func(t *executor.Task, emit func(T)) error {
		return t.ReadSplits(func(file format.File, split format.Split, progress *format.Progress) error {
			return readSplit(file, split, progress, emit)
		})
	}})
}

// An InputFormat is a program's own way to read files.
type InputFormat[T any] struct {
	// Read emits the records that start in a split, and reads past its end to finish
	// the last. It is called for each split, even of an empty file. Splits may be of
	// any size and start anywhere.
	Read func(t *Task, split Split, emit func(T)) error
	// Whole, if set, says which files must be read as one split.
	Whole func(path string) bool
}

// A Split is the bytes of a file from Start up to, but not including, End.
type Split struct {
	Path                 string // in full, with its scheme
	Start, End, FileSize int64

	file format.File
}

// Open returns the bytes from an offset to the end of the file.
func (s Split) Open(offset int64) (io.ReadCloser, error) {
	if s.file.Open == nil {
		return nil, errors.New("the split did not come from job.Read")
	}
	if offset < 0 || offset > s.FileSize {
		return nil, fmt.Errorf("open %s at offset %d: it has %d bytes", s.Path, offset, s.FileSize)
	}
	stream, err := s.file.Open(offset)
	if err != nil {
		return nil, err
	}
	return executor.Limit(stream, s.FileSize-offset), nil
}

// Lines calls emit with each line that starts in the split, as [ReadLines] finds them.
func (s Split) Lines(emit func(string)) error {
	file, split := format.File{Name: s.Path, Size: s.FileSize, Open: s.Open}, format.Split{Start: s.Start, End: s.End}
	if s.Start > 0 || s.End < s.FileSize {
		layout, err := format.InspectLines(file)
		if err != nil {
			return err
		}
		split.Layout = &layout
	}
	return format.ReadLines(file, split, new(format.Progress), emit)
}

// Read returns the records of files in a format of the program's own. It finds
// files as [ReadLines] does.
func Read[T any](path string, in InputFormat[T]) Dataset[T] {
	n := plan.Node{Kind: "Read", Site: plan.CallerSite(), Source: &plan.Source{Pattern: path, Whole: in.Whole, ReadsEmpty: true}}
	if in.Read == nil {
		n.Err = errors.New("the input format has no Read function")
	}
	return newDataset(n, &operator[T]{push: func(t *executor.Task, emit func(T)) error {
		task, alive := &Task{t}, pulseOf(t)
		return t.ReadSplits(func(file format.File, split format.Split, progress *format.Progress) error {
			return in.Read(task, Split{file.Name, split.Start, split.End, file.Size, file}, func(record T) {
				alive.beat()
				progress.Records++
				emit(record)
			})
		})
	}})
}

const (
	maxGenerated = 1_000_000
	// Nothing is known of a generated partition, so it is taken to be a slot's work.
	generatedBytes = 64 << 20
)

// Generate returns the records that f emits for each of some partitions, numbered from 0.
func Generate[T any](partitions int, f func(t *Task, partition int, emit func(T)) error) Dataset[T] {
	n := plan.Node{Kind: "Generate", Site: plan.CallerSite(), Source: &plan.Source{Partitions: partitions, Bytes: int64(partitions) * generatedBytes}}
	if partitions == 0 {
		n.Source = nil // which makes it a union of nothing
	} else if partitions < 0 || partitions > maxGenerated {
		n.Err = fmt.Errorf("%d partitions to generate; there must be from 0 to %d", partitions, maxGenerated)
	}
	return newDataset(n, &operator[T]{push: func(t *executor.Task, emit func(T)) error {
		alive := pulseOf(t)
		return f(&Task{t}, t.Spec().RootPartition, func(record T) {
			alive.beat()
			emit(record)
		})
	}})
}

// Values returns a few records that the program already has, in one partition.
func Values[T any](records ...T) Dataset[T] {
	const recordBytes = 64
	source := &plan.Source{Partitions: 1, Bytes: int64(len(records)) * recordBytes}
	return newDataset(plan.Node{Kind: "Values", Site: plan.CallerSite(), Source: source}, &operator[T]{push: func(_ *executor.Task, emit func(T)) error {
		for _, record := range records {
			emit(record)
		}
		return nil
	}})
}
