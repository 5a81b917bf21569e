// Package format reads records from byte ranges of files, and writes them.
//
// A [Split] owns the records that start in it, and reads past its end to finish
// the last one. Lines end with LF, CRLF or CR, or with the file. Input that
// could be misread is refused with a [*RecordError] or [ErrUnreadable]; no value
// is guessed, dropped or zeroed.
//
// Whether a CSV split starts inside quotes cannot be known locally, so it
// guesses that it does not. The caller must:
//
//  1. Accept the split that starts at 0.
//  2. Accept a later split if it succeeded and its [Progress.First] is the
//     accepted [Progress.Next] of the split before it.
//  3. Otherwise discard its records and its error, and read it again after
//     [Split.StartAt] with that Next.
//
// A file whose extension names a codec is decompressed. If it cannot be split, as one
// in UTF-16 cannot either, the split that starts at 0 reads it all and the others nothing.
// Its rows are then parsed on all cores, but still emitted in order, on the caller's goroutine.
//
// Strings handed out, and the targets of pointers, lie in shared chunks that are
// never written again. They stay valid for ever, but each pins its whole chunk:
// whatever keeps one should copy it.
package format

import "io"

const (
	// MaxRecordBytes is the size of the longest record, with its line end.
	MaxRecordBytes = 64 << 20
	// MaxColumns is the width of the widest CSV file.
	MaxColumns = 1 << 16
	// Unknown stands for an offset that a read did not get far enough to learn.
	Unknown = -1
)

// A File is an input of known size.
type File struct {
	Name string
	Size int64
	// Open returns the bytes from offset to the end of the file. To cancel a
	// read, make the stream fail: its error is returned, wrapped.
	Open func(offset int64) (io.ReadCloser, error)
	// OpenAt opens it for reads of any range.
	OpenAt func() (ReaderAt, error)
	// Beside returns the file that has this one's name and a suffix. It may be nil.
	Beside func(suffix string) ([]byte, error)

	chunkBytes int // lets tests put a chunk edge anywhere
}

// A ReaderAt is a file that is open for reads of any range.
type ReaderAt interface {
	io.ReaderAt
	io.Closer
}

// A Layout is what the start of a file says about the rest. It is plain data,
// read once and sent to each of the file's splits.
type Layout struct {
	DataStart int64 // where the first record begins, after any mark, title and header
	UTF16     bool
	Indexed   bool // it is an LZO file with an index

	// For CSV only.
	Separator byte
	Padded    bool // spaces follow each separator and are not part of the value
	Columns   []string
}

// A Split is the byte range [Start, End) of a file.
type Split struct {
	Start, End int64
	// Exact says that a record is known to begin at Start.
	Exact bool
	// Layout may be nil if Start is 0, which saves opening a small file twice.
	Layout *Layout
	// Moved is how far Start lies beyond where the split was cut.
	Moved int64
}

// StartAt makes the split exact, from the [Progress.Next] of the one before it.
func (s *Split) StartAt(next int64) { s.Start, s.Moved, s.Exact = next, s.Moved+next-s.Start, true }

// Progress is filled in as a split is read, so that it can be used after an
// error, or a panic in the caller's function.
type Progress struct {
	// First is where the first record at or after the split's start begins, and
	// Next where the first one at or after its end does. Either may be the
	// file's size, or Unknown if the read stopped before finding it.
	First, Next int64
	Records     int64
	EmptyRows   int64 // CSV rows skipped because they hold no value
	BadRows     int64 // set aside
	Skipped     int64 // rows that statistics showed to be unwanted, and were not read
}
