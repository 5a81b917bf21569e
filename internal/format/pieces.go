package format

import (
	"bytes"
	"cmp"
)

// A rowParser emits what it makes of all the rows that a reader has. Several may run at once.
type rowParser[X any] func(r *rowReader, emit func(X)) error

// A piece is some whole records of a file, and what was made of them. It is used many times.
type piece[X any] struct {
	reader   rowReader
	progress Progress
	made     []X
	bad      []BadRow
	err      error
}

// parseInPieces has the same outcome as parse(r, emit), and calls emit on this
// goroutine too. But it only finds where records end, and other cores parse them.
func parseInPieces[X any](r *rowReader, parse rowParser[X], emit func(X)) error {
	var queue Ordered[*piece[X]]
	var idle []*piece[X]
	var fault error
	deliver := func() {
		oldest := queue.Take()
		fault, idle = oldest.deliver(r, emit), append(idle, oldest)
	}
	err := r.chunks.each(r.progress, func(text []byte, limit int) (int, error) {
		size, err := r.wholeRecords(text, limit)
		if size == 0 {
			return 0, err
		}
		if len(idle) == 0 {
			idle = append(idle, newPiece[X](r))
		}
		p := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		p.reader.chunks = &chunks{file: r.chunks.file, data: text[:size], offset: r.chunks.offset, end: unknownEnd, last: true, settled: true}
		queue.Start(size, func() *piece[X] {
			p.err = parse(&p.reader, func(x X) { p.made = append(p.made, x) })
			return p
		})
		for fault == nil && queue.Full() {
			deliver()
		}
		return size, fault
	})
	for fault == nil && !queue.Empty() {
		deliver()
	}
	if fault != nil {
		r.progress.Next = Unknown
	}
	return cmp.Or(fault, err)
}

func newPiece[X any](r *rowReader) *piece[X] {
	p := &piece[X]{reader: rowReader{names: r.names, fields: r.fields, columns: r.columns}}
	p.reader.progress = &p.progress
	p.reader.scanner = scanner{separator: r.scanner.separator, padded: r.scanner.padded, raw: r.scanner.raw}
	if r.onBad != nil {
		p.reader.onBad = func(row BadRow) { p.bad = append(p.bad, row) }
	}
	return p
}

// deliver passes on what was made of the piece, and empties it.
func (p *piece[X]) deliver(to *rowReader, emit func(X)) error {
	to.progress.Records += p.progress.Records
	to.progress.EmptyRows += p.progress.EmptyRows
	to.progress.BadRows += p.progress.BadRows
	for _, x := range p.made {
		emit(x)
	}
	for _, row := range p.bad {
		to.onBad(row)
	}
	p.progress, p.made, p.bad, p.reader.chunks = Progress{}, p.made[:0], p.bad[:0], nil
	return p.err
}

// wholeRecords returns the size of the well-formed records at the start of text, or
// the fault of the first. Only where there are quotes does that need a scan.
func (r *rowReader) wholeRecords(text []byte, window int) (size int, _ error) {
	if r.scanner.raw || bytes.IndexByte(text, '"') < 0 {
		if size = bytes.LastIndexAny(text, "\r\n") + 1; size > 0 {
			return size, nil
		}
	}
	if err := r.scan(text, window); err != nil {
		return 0, err
	}
	for s := &r.scanner; s.records > 0; {
		size += s.size
		_ = s.scan(text[size:], window) // the next call finds any fault again
	}
	return size, nil
}
