package seqfile

import (
	"encoding/binary"
	"io"

	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/internal/writable"
)

// A merger copies records and blocks as they are stored, whatever their classes. Only the syncs change.
type merger struct {
	out      io.Writer
	sync     []byte
	unsynced int // bytes since the last
}

// NewMerger returns a [table.Merger] of files whose headers are the same.
func NewMerger(out io.Writer) table.Merger { return &merger{out: out} }

func (m *merger) Add(in *table.Input) (d table.Digest) {
	r := Open(in).(*reader)
	header := in.Head(r.cursor.Offset - markerBytes)
	if d.Kind = string(header); m.sync == nil {
		m.sync = append([]byte(syncEscape), table.NewMarker(markerBytes)...)
		table.WriteAll(m.out, header, m.sync[len(syncEscape):])
	}
	for r.atRecord() {
		rows, stored := m.next(r)
		if r.blocked || m.unsynced >= syncBytes {
			table.WriteAll(m.out, m.sync)
			m.unsynced = 0
		}
		d.Note(rows, stored)
		table.WriteAll(m.out, stored)
		m.unsynced += len(stored)
	}
	return d
}

// next returns a record or a block.
func (m *merger) next(r *reader) (rows int64, stored []byte) {
	if !r.blocked {
		sizes := r.cursor.Read(8)
		size, keySize := binary.BigEndian.Uint32(sizes), binary.BigEndian.Uint32(sizes[4:])
		record := r.cursor.Read(int64(size))
		if value := record[keySize:]; r.codec != nil && m.out == nil {
			r.decompress(value)
		}
		return 1, append(sizes, record...)
	}
	rows = r.vlong()
	stored = writable.AppendVLong(nil, rows)
	for range 4 {
		part := r.counted()
		if stored = writable.AppendText(stored, table.View(part)); m.out == nil {
			r.decompress(part)
		}
	}
	return rows, stored
}

func (*merger) Close() error { return nil }
