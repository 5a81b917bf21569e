package consensus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/durable"
)

// The Raft log is one file. It is trimmed by writing its tail to a new file and
// renaming that over it.
//
//	file:    "HWDLOG" | version u16 | salt u32 | record... | zeros
//	record:  length u32 | CRC of body u32 | CRC of those eight bytes u32 | body
//	body:    protobuf fields: 1 where the log starts, 2 hard state, 3 entries,
//	         4 the member's id u64. Version 1 lacks that, and is written until an upgrade
//
// Each record is synced before the next is written. So only the last can be
// torn, and a bad record with a good one after it is damage. Checksums start
// from the salt, so that no user's bytes inside a record can pass for one.
const (
	logMagic          = "HWDLOG"
	logVersion        = 2
	logHeaderBytes    = len(logMagic) + 2 + 4
	recordHeaderBytes = 12

	// Zeros are written ahead in growing steps, which spares most syncs a change of the file's size.
	maxLogGrowthBytes = 256 << 10

	startField  protowire.Number = 1
	stateField  protowire.Number = 2
	entryField  protowire.Number = 3
	memberField protowire.Number = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// logContents is what a log holds, or what one record adds to it.
type logContents struct {
	start   *raftpb.SnapshotMetadata // the last entry that is left out, and the members
	state   *raftpb.HardState
	entries []*raftpb.Entry
	member  uint64 // with start; 0 in the first format
}

func (c *logContents) last() uint64 { return c.start.GetIndex() + uint64(len(c.entries)) }

type logFile struct {
	file           vfs.File
	salt           uint32
	end, allocated int64
	buffer         []byte
}

// replaceLog puts a log with the given contents at path, atomically and durably.
func replaceLog(fs vfs.FS, path string, salt uint32, contents logContents) (*logFile, error) {
	file, err := fs.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	version := uint16(logVersion)
	if contents.member == 0 {
		version = 1
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte(logMagic), version), salt)
	l := &logFile{file: file, salt: salt, end: int64(logHeaderBytes)}
	if _, err = file.WriteAt(header, 0); err == nil {
		err = l.append(contents)
	}
	if err == nil { // an empty record, so that damage to the first can never pass for a tear
		err = l.append(logContents{})
	}
	if err == nil {
		err = fs.Rename(path+".new", path)
	}
	if err == nil {
		err = durable.SyncDir(fs, fs.PathDir(path))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return l, nil
}

// append returns once the record is durable.
func (l *logFile) append(contents logContents) error {
	record := append(l.buffer[:0], make([]byte, recordHeaderBytes)...)
	var err error
	add := func(field protowire.Number, m proto.Message) {
		if err == nil && m.ProtoReflect().IsValid() {
			record = protowire.AppendVarint(protowire.AppendTag(record, field, protowire.BytesType), uint64(proto.Size(m)))
			record, err = proto.MarshalOptions{}.MarshalAppend(record, m)
		}
	}
	add(startField, contents.start)
	add(stateField, contents.state)
	if contents.member != 0 {
		record = protowire.AppendBytes(protowire.AppendTag(record, memberField, protowire.BytesType), binary.BigEndian.AppendUint64(nil, contents.member))
	}
	for _, entry := range contents.entries {
		add(entryField, entry)
	}
	if err != nil {
		return err
	}
	sealRecord(record, l.salt)
	end := l.end + int64(len(record))
	if end > l.allocated {
		growth := min(end, maxLogGrowthBytes)
		record, l.allocated = append(record, make([]byte, growth)...), end+growth
	}
	l.buffer = record
	if _, err := l.file.WriteAt(record, l.end); err != nil {
		return err
	}
	l.end = end
	return l.file.SyncData()
}

// sealRecord fills in a record's header, and returns a checksum that covers all of it.
func sealRecord(record []byte, salt uint32) uint32 {
	binary.BigEndian.PutUint32(record, uint32(len(record)-recordHeaderBytes))
	binary.BigEndian.PutUint32(record[4:], crc32.Update(salt, castagnoli, record[recordHeaderBytes:]))
	sum := crc32.Update(salt, castagnoli, record[:8])
	binary.BigEndian.PutUint32(record[8:], sum)
	return sum
}

func readLog(fs vfs.FS, path string) (logContents, error) {
	file, err := fs.Open(path)
	if err != nil {
		return logContents{}, err
	}
	defer file.Close()
	var data bytes.Buffer
	if _, err := io.Copy(&data, file); err != nil {
		return logContents{}, err
	}
	contents, err := parseLog(data.Bytes())
	if err != nil {
		return contents, fmt.Errorf("%s: %w", path, err)
	}
	return contents, nil
}

var errDamaged = errors.New("the log is damaged")

func parseLog(data []byte) (contents logContents, err error) {
	if len(data) < logHeaderBytes || string(data[:len(logMagic)]) != logMagic {
		return contents, fmt.Errorf("%w at its start", errDamaged)
	}
	version := binary.BigEndian.Uint16(data[len(logMagic):])
	if version > logVersion {
		return contents, fmt.Errorf("the log has format %d and this Howdah reads %d; %w", version, logVersion, errNewer)
	}
	salt, offset := binary.BigEndian.Uint32(data[logHeaderBytes-4:]), logHeaderBytes
	for {
		body, ok := recordAt(data[offset:], salt)
		if !ok {
			break
		}
		if err := contents.add(body); err != nil {
			return contents, fmt.Errorf("%w at byte %d: %w", errDamaged, offset, err)
		}
		offset += recordHeaderBytes + len(body)
	}
	damaged := contents.start == nil || version == 0 || (version == 1) != (contents.member == 0)
	for at, end := offset+1, len(bytes.TrimRight(data, "\x00")); at < end && !damaged; at++ {
		_, damaged = recordAt(data[at:], salt)
	}
	if damaged {
		return contents, fmt.Errorf("%w at byte %d", errDamaged, offset)
	}
	return contents, nil
}

func recordLength(data []byte, salt uint32) (length int64, ok bool) {
	if len(data) < recordHeaderBytes || binary.BigEndian.Uint32(data[8:]) != crc32.Update(salt, castagnoli, data[:8]) {
		return 0, false
	}
	return int64(binary.BigEndian.Uint32(data)), true
}

func recordAt(data []byte, salt uint32) (body []byte, ok bool) {
	length, ok := recordLength(data, salt)
	if !ok || length > int64(len(data)-recordHeaderBytes) {
		return nil, false
	}
	body = data[recordHeaderBytes:][:length]
	return body, binary.BigEndian.Uint32(data[4:]) == crc32.Update(salt, castagnoli, body)
}

// add lays one record's body over c.
func (c *logContents) add(body []byte) error {
	for len(body) > 0 {
		field, _, n := protowire.ConsumeTag(body)
		if n < 0 {
			return protowire.ParseError(n)
		}
		value, m := protowire.ConsumeBytes(body[n:])
		if m < 0 {
			return protowire.ParseError(m)
		}
		body = body[n+m:]
		var err error
		switch field {
		case startField:
			c.start = &raftpb.SnapshotMetadata{}
			err = proto.Unmarshal(value, c.start)
		case stateField:
			c.state = &raftpb.HardState{}
			err = proto.Unmarshal(value, c.state)
		case memberField:
			_, err = binary.Decode(value, binary.BigEndian, &c.member)
		default:
			err = c.addEntry(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addEntry replaces the entry of the same index and all after it, as Raft requires.
func (c *logContents) addEntry(encoded []byte) error {
	entry := &raftpb.Entry{}
	if err := proto.Unmarshal(encoded, entry); err != nil {
		return err
	}
	position := entry.GetIndex() - c.start.GetIndex() - 1
	if position > uint64(len(c.entries)) {
		return fmt.Errorf("entry %d does not follow the ones before it", entry.GetIndex())
	}
	c.entries = append(c.entries[:position], entry)
	return nil
}
