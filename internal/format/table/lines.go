package table

import (
	"cmp"
	"iter"

	"github.com/howdah-dev/howdah/internal/format"
)

// Pull turns a function that pushes things into one that a [Reader] can call for each in
// turn. After the last it returns false, and the error with which push ended.
func Pull[X any](in *Input, push func(emit func(X)) error) func() (X, bool, error) {
	type stopped struct{}
	var err error
	next, stop := iter.Pull(func(yield func(X) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (stopped{}) {
				panic(cause)
			}
		}()
		err = push(func(x X) {
			if !yield(x) {
				panic(stopped{})
			}
		})
	})
	in.Keep(stopper(stop))
	return func() (X, bool, error) { x, more := next(); return x, more, err }
}

type stopper func()

func (s stopper) Close() error { s(); return nil }

// A LineParser appends a row to a batch. If the line is at fault it says why, and in which column.
type LineParser func(line string, batch *Vector) (column string, fault error)

// A lineBatch is some lines and their rows. It is used many times.
type lineBatch struct {
	lines   []string
	offsets []int64
	bytes   int

	parse  LineParser
	rows   *Vector
	bad    int // the line at fault
	column string
	fault  error
	err    error // of the parser itself
}

type lineReader struct {
	in        *Input
	newParser func() LineParser
	next      func() (*lineBatch, bool, error)
	allCores  bool
	queue     format.Ordered[*lineBatch]
	current   *lineBatch
	idle      []*lineBatch
}

// LineReader returns the reader of a format that has a row of [Input.Want] on each line
// that keep accepts. It may run several parsers at once, but each on one goroutine.
func (in *Input) LineReader(header format.Header, keep func(line string) bool, newParser func() LineParser) Reader {
	r := &lineReader{in: in, newParser: newParser, allCores: format.NeedsAllCores(in.File, in.Split)}
	r.next = Pull(in, func(emit func(*lineBatch)) error {
		b := r.newBatch()
		err := header.EachLine(in.File, in.Split, func(line string, offset int64) error {
			if keep(line) {
				b.lines, b.offsets, b.bytes = append(b.lines, line), append(b.offsets, offset), b.bytes+len(line)
			}
			if len(b.lines) >= BatchRows || b.bytes >= BatchBytes {
				emit(b)
				b = r.newBatch()
			}
			return nil
		})
		if len(b.lines) > 0 {
			emit(b)
		}
		return err
	})
	return r
}

func (r *lineReader) newBatch() *lineBatch {
	if len(r.idle) == 0 {
		return &lineBatch{parse: r.newParser(), rows: NewVector(r.in.Want)}
	}
	b := r.idle[len(r.idle)-1]
	r.idle, b.lines, b.offsets, b.bytes = r.idle[:len(r.idle)-1], b.lines[:0], b.offsets[:0], 0
	return b
}

func (r *lineReader) Schema() *Type { return r.in.Want }

func (r *lineReader) Place(row int, column string, fault error) error {
	return format.FaultAt(r.in.File, r.in.Split, r.current.offsets[row], column, fault)
}

func (r *lineReader) parse(b *lineBatch) *lineBatch {
	b.err = r.in.guard(func() {
		for b.bad = range len(b.lines) {
			if b.column, b.fault = b.parse(b.lines[b.bad], b.rows); b.fault != nil {
				return
			}
		}
	})
	return b
}

func (r *lineReader) Next(batch *Vector) int {
	if r.current != nil {
		r.idle, r.current = append(r.idle, r.current), nil
	}
	b, more, err := r.next()
	for ; more && r.allCores; b, more, err = r.next() {
		started := b
		if r.queue.Start(b.bytes, func() *lineBatch { return r.parse(started) }); r.queue.Full() {
			break
		}
	}
	switch {
	case !r.queue.Empty():
		b = r.queue.Take()
	case more:
		r.parse(b)
	default:
		Check(err)
		return 0
	}
	if r.current = b; b.fault != nil {
		b.err = cmp.Or(b.err, r.Place(b.bad, b.column, b.fault))
	}
	Check(b.err)
	*batch, *b.rows = *b.rows, *batch
	return len(b.lines)
}
