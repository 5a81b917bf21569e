package avro

import (
	"encoding/binary"
	"io"

	"github.com/howdah-dev/howdah/internal/format/table"
)

// A merger copies blocks as they are stored. Only the markers between them change.
type merger struct {
	out    io.Writer
	marker []byte
	block  []byte
}

// NewMerger returns a [table.Merger] of files whose headers are the same.
func NewMerger(out io.Writer) table.Merger { return &merger{out: out} }

func (m *merger) Add(in *table.Input) (d table.Digest) {
	r := Open(in).(*reader)
	header := in.Head(r.cursor.Offset - markerBytes)
	if d.Kind = string(header); m.marker == nil {
		m.marker = table.NewMarker(markerBytes)
		table.WriteAll(m.out, append(header, m.marker...))
	}
	for !r.cursor.AtEnd() {
		rows := r.long()
		stored := r.cursor.Read(r.long())
		if r.cursor.PassMarker(r.marker); rows < 0 {
			table.Fail("the block before byte %d is damaged", r.cursor.Offset)
		}
		if m.out == nil {
			_, err := r.codec.decode(stored)
			table.Check(err)
		}
		d.Note(rows, stored)
		m.block = binary.AppendVarint(binary.AppendVarint(m.block[:0], rows), int64(len(stored)))
		table.WriteAll(m.out, m.block, stored, m.marker)
	}
	return d
}

func (*merger) Close() error { return nil }
