package store

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const (
	// A replica moves to a file of its own when it outgrows either of these.
	// They also bound what the journal holds of a file that is being written.
	maxPackedBytes   = 256 << 10
	maxPackedRecords = 16

	recordHeaderBytes = 12
)

// A position is a place in the journal.
type position struct {
	segment uint64
	offset  int64
}

// An extent locates a record.
type extent struct {
	position
	bytes     int64 // of the whole record
	dataBytes int64 // of the replica, which end the record
}

// An entry is all that is known of a replica. Entries are not changed once logged.
type entry struct {
	Replica
	scheme checksum.Scheme
	fence  uint64 // the stamp of the latest recovery; until it is finished, a writer's stamp must be higher

	// With a file, Length counts only its synced bytes while the state is Writing.
	// Any bytes in the records follow those, and are as durable.
	file uint64 // zero while the bytes are packed
	// tailSum is the sum of a file's last chunk, if that is partial. The copy in
	// the checksum file is rewritten as the chunk grows, so a crash can tear it.
	tailSum uint32

	// The records that hold packed bytes, in order, and last the record that
	// holds this entry, which may hold bytes too.
	records []extent
}

// packed returns the records that hold bytes.
func (e *entry) packed() []extent {
	if e == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.records), func(x extent) bool { return x.dataBytes == 0 })
}

// packedBytes counts the bytes that the records hold.
func (e *entry) packedBytes() (sum int64) {
	for _, x := range e.records {
		sum += x.dataBytes
	}
	return sum
}

func (e *entry) append(b []byte) []byte {
	var damaged uint64
	if e.Damaged {
		damaged = 1
	}
	b = appendNumbers(b, e.Block, e.Stamp, uint64(e.Length), uint64(e.State), damaged,
		uint64(e.scheme.Type), uint64(e.scheme.ChunkBytes), e.fence, e.file, uint64(e.tailSum), uint64(len(e.records)))
	for _, x := range e.records {
		b = appendNumbers(b, x.segment, uint64(x.offset), uint64(x.bytes), uint64(x.dataBytes))
	}
	return b
}

var errMalformed = errors.New("malformed replica entry")

// parseEntry returns the entry at the start of b, and the rest of b.
func parseEntry(b []byte) (*entry, []byte, error) {
	in := numbers{rest: b}
	e := &entry{
		Replica: Replica{Block: in.next(), Stamp: in.next(), Length: in.size(), State: State(in.next()), Damaged: in.next() != 0},
		scheme:  checksum.Scheme{Type: checksum.Type(in.next()), ChunkBytes: int(in.size())},
		fence:   in.next(), file: in.next(), tailSum: uint32(in.next()),
	}
	for n := in.next(); n > 0 && !in.bad; n-- {
		e.records = append(e.records, extent{position{in.next(), in.size()}, in.size(), in.size()})
	}
	if in.bad || e.State > Finalized || e.State != deleted && e.scheme.Validate() != nil {
		return nil, nil, errMalformed
	}
	return e, in.rest, nil
}

func appendNumbers(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

// numbers reads what appendNumbers wrote, and remembers running out.
type numbers struct {
	rest []byte
	bad  bool
}

func (n *numbers) next() uint64 {
	v, width := binary.Uvarint(n.rest)
	if width <= 0 {
		n.bad = true
		return 0
	}
	n.rest = n.rest[width:]
	return v
}

func (n *numbers) size() int64 {
	v := int64(n.next())
	n.bad = n.bad || v < 0
	return v
}

// A framer makes and recognises one disk's records:
//
//	u32 mark, u32 body length, u32 CRC32C of the body; body: entry, replica bytes
//
// The mark hashes the disk's salt, the record's position and its length. So a
// record is valid only where it was written, and the next one can be found
// behind a torn or damaged stretch.
type framer struct{ salt uint64 }

func newFramer(salt string) framer { return framer{xxhash.Sum64String(salt)} }

func (f framer) mark(at position, bodyBytes uint32) uint32 {
	var b [28]byte
	binary.BigEndian.PutUint64(b[0:], f.salt)
	binary.BigEndian.PutUint64(b[8:], at.segment)
	binary.BigEndian.PutUint64(b[16:], uint64(at.offset))
	binary.BigEndian.PutUint32(b[24:], bodyBytes)
	return uint32(xxhash.Sum64(b[:]))
}

// appendRecord appends a record that still lacks its mark.
func appendRecord(b []byte, e *entry, data []byte) []byte {
	start := len(b)
	b = append(e.append(append(b, make([]byte, recordHeaderBytes)...)), data...)
	body := b[start+recordHeaderBytes:]
	binary.BigEndian.PutUint32(b[start+4:], uint32(len(body)))
	binary.BigEndian.PutUint32(b[start+8:], checksum.CRC32C.Extend(0, body))
	return b
}

// place marks a record as belonging at a position.
func (f framer) place(record []byte, at position) {
	binary.BigEndian.PutUint32(record, f.mark(at, uint32(len(record)-recordHeaderBytes)))
}

// body returns the body of the record at the start of b, or nil if none is there intact.
func (f framer) body(b []byte, at position) []byte {
	if len(b) < recordHeaderBytes {
		return nil
	}
	length := binary.BigEndian.Uint32(b[4:])
	if length == 0 || int64(length) > int64(len(b)-recordHeaderBytes) || binary.BigEndian.Uint32(b) != f.mark(at, length) {
		return nil
	}
	body := b[recordHeaderBytes:][:length]
	if checksum.CRC32C.Extend(0, body) != binary.BigEndian.Uint32(b[8:]) {
		return nil
	}
	return body
}

// eachRecord calls visit with the entry of every intact record in b, which lies at start.
func (f framer) eachRecord(b []byte, start position, visit func(*entry) error) error {
	for i := int64(0); i < int64(len(b)); {
		at := position{start.segment, start.offset + i}
		body := f.body(b[i:], at)
		if body == nil {
			i++
			continue
		}
		e, data, err := parseEntry(body)
		if err != nil {
			return err
		}
		size := int64(recordHeaderBytes + len(body))
		e.records = append(e.records, extent{at, size, int64(len(data))})
		if err := visit(e); err != nil {
			return err
		}
		i += size
	}
	return nil
}
