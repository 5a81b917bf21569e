package table

import (
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/howdah-dev/howdah/internal/format"
)

// A Merger joins whole files of one kind into one that has the same rows in the
// same order. It reports faults as a [Reader] does. One that is made with no
// writer only checks its files.
type Merger interface {
	Add(*Input) Digest
	// Close ends the file, and leaves what it writes to open.
	Close() error
}

// A Digest is what a file holds. That of a merged file is the sum of those of its sources.
type Digest struct {
	// Kind is all that files must share to be merged, such as a header, a schema and a codec.
	Kind string
	Rows int64
	Sum  uint64
}

// Note adds some rows, in the form that merging keeps.
func (d *Digest) Note(rows int64, stored []byte) {
	d.Rows, d.Sum = d.Rows+rows, d.Sum+xxhash.Sum64(stored)
}

// Merge adds a file to a Merger.
func Merge(m Merger, file format.File) (d Digest, _ error) {
	in := &Input{File: file, Split: format.Split{End: file.Size}, Progress: new(format.Progress)}
	defer in.close()
	err := in.guard(func() { d = m.Add(in) })
	return d, err
}

// Head returns the first bytes of the file.
func (in *Input) Head(n int64) []byte { return in.Cursor().Read(n) }

// WriteAll writes for a [Merger], if it has a writer.
func WriteAll(out io.Writer, pieces ...[]byte) {
	for i := 0; i < len(pieces) && out != nil; i++ {
		_, err := out.Write(pieces[i])
		Check(err)
	}
}
