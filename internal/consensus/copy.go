package consensus

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
)

// A copy is all rows as of one entry. It is a backup, and what a member that is
// behind is sent. Neither end holds more than one record of it in memory.
//
//	copy:  "HWDBAK" | version u16 | the entry's SnapshotMetadata | rows... | nothing
//	rows:  (length uvarint | key | length uvarint | value)...
//
// Each part after the version is a record as in the log. Its salt is the checksum
// of the record before, so that none can be left out or moved unnoticed.
const (
	copyMagic   = "HWDBAK"
	copyVersion = 1

	copyRecordBytes    = 1 << 20
	maxCopyRecordBytes = 64 << 20
)

var errCopyDamaged = errors.New("the copy of the metadata is damaged or cut short")

// Export writes a copy of the store. It is safe at any time, from any goroutine.
func (m *Member) Export(w io.Writer) error {
	f := m.folder
	return f.useStore(func(store Store) error {
		f.committing.Lock()
		at, locked := f.position, true
		defer func() {
			if locked {
				f.committing.Unlock()
			}
		}()
		return store.View(func(rows kv.Reader) error {
			locked = false
			f.committing.Unlock()
			return writeCopy(w, at, rows)
		})
	})
}

func writeCopy(w io.Writer, at position, rows kv.Reader) error {
	_, err := w.Write(binary.BigEndian.AppendUint16([]byte(copyMagic), copyVersion))
	record, salt := make([]byte, recordHeaderBytes), uint32(0)
	flush := func() {
		if salt = sealRecord(record, salt); err == nil {
			_, err = w.Write(record)
		}
		record = record[:recordHeaderBytes]
	}
	record = append(record, marshal(at.metadata())...)
	flush()
	for key, value := range rows.Scan([]byte{0x01}, []byte{0xff}) {
		if record = protowire.AppendBytes(protowire.AppendBytes(record, key), value); len(record) >= copyRecordBytes {
			if flush(); err != nil {
				return err
			}
		}
	}
	if len(record) > recordHeaderBytes {
		flush()
	}
	flush()
	return err
}

// readCopy checks a copy, and calls each with the rows of one record after another.
func readCopy(r io.Reader, each func(at *raftpb.SnapshotMetadata, rows [][2][]byte) error) (*raftpb.SnapshotMetadata, error) {
	in, salt := bufio.NewReader(r), uint32(0)
	read := func(into []byte) error {
		_, err := io.ReadFull(in, into)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errCopyDamaged
		}
		return err
	}
	next := func() ([]byte, error) {
		record := make([]byte, recordHeaderBytes)
		if err := read(record); err != nil {
			return nil, err
		}
		length, ok := recordLength(record, salt)
		if !ok || length > maxCopyRecordBytes {
			return nil, errCopyDamaged
		}
		record = slices.Grow(record, int(length))[:recordHeaderBytes+length]
		if err := read(record[recordHeaderBytes:]); err != nil {
			return nil, err
		}
		body, ok := recordAt(record, salt)
		if salt = binary.BigEndian.Uint32(record[8:]); !ok {
			return nil, errCopyDamaged
		}
		return body, nil
	}
	header := make([]byte, len(copyMagic)+2)
	if err := read(header); err != nil {
		return nil, err
	}
	if string(header[:len(copyMagic)]) != copyMagic {
		return nil, errors.New("it is not a backup of Howdah's metadata")
	}
	if version := binary.BigEndian.Uint16(header[len(copyMagic):]); version != copyVersion {
		return nil, fmt.Errorf("the copy has format %d and this Howdah reads %d; %w", version, copyVersion, errNewer)
	}
	at := &raftpb.SnapshotMetadata{}
	body, err := next()
	if err == nil {
		err = proto.Unmarshal(body, at)
	}
	for err == nil {
		if body, err = next(); err != nil || len(body) == 0 {
			break
		}
		var rows [][2][]byte
		if rows, err = parseRows(body); err == nil {
			err = each(at, rows)
		}
	}
	return at, err
}

func parseRows(body []byte) (rows [][2][]byte, err error) {
	for len(body) > 0 {
		var row [2][]byte
		for i := range row {
			var n int
			if row[i], n = protowire.ConsumeBytes(body); n < 0 {
				return nil, errCopyDamaged
			}
			body = body[n:]
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Verify reads a copy through, and returns the number of the last change in it and of its rows.
func Verify(r io.Reader) (index uint64, rows int, err error) {
	at, err := readCopy(r, func(_ *raftpb.SnapshotMetadata, some [][2][]byte) error { rows += len(some); return nil })
	return at.GetIndex(), rows, err
}

// Stage stores another member's copy, and puts where it ends into the snapshot
// of the message that announced it. It may run beside any call but itself.
func (m *Member) Stage(announcement *raftpb.Message, r io.Reader) error {
	at, err := m.folder.stage(r, announcement.GetTerm())
	if err != nil {
		return err
	}
	announcement.Snapshot = &raftpb.Snapshot{Metadata: at}
	return nil
}

// stage refuses a copy from after a term.
func (f *folder) stage(r io.Reader, term uint64) (at *raftpb.SnapshotMetadata, err error) {
	dir := f.path(arrivingName)
	if err := f.FS.RemoveAll(dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.FS.RemoveAll(dir)) }()
	store, err := f.OpenStore(f.FS, dir)
	if err != nil {
		return nil, err
	}
	at, err = readCopy(r, func(at *raftpb.SnapshotMetadata, rows [][2][]byte) error {
		for _, row := range rows {
			store.Batch().Set(row[0], row[1])
		}
		return store.Commit(at.GetIndex())
	})
	if err == nil {
		err = store.Flush()
	}
	if err = errors.Join(err, store.Close()); err != nil {
		return nil, err
	}
	if at.GetTerm() > term {
		return nil, ErrUnavailable
	}
	if _, err := f.FS.Stat(f.stagedPath(at.GetIndex())); !errors.Is(err, fs.ErrNotExist) {
		return at, err // the same has arrived before
	}
	return at, f.rename(dir, f.stagedPath(at.GetIndex()))
}

// Restore makes config.Dir, which must hold no metadata, the folder of the only
// member of a group that goes on from a backup.
func Restore(config Config, backup io.Reader, now time.Time) error {
	return rebuild(config, now, func(f *folder) (contents logContents, err error) {
		for _, name := range []string{"log", storeName} {
			if _, err := f.FS.Stat(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
				return contents, fmt.Errorf("%s holds metadata, which a restore never overwrites; move that folder away first", f.Dir)
			}
		}
		if contents.start, err = f.stage(backup, math.MaxUint64); err != nil {
			return contents, err
		}
		store, err := f.OpenStore(f.FS, f.stagedPath(contents.start.GetIndex()))
		if err != nil {
			return contents, err
		}
		f.store = store
		return contents, f.loadPosition()
	})
}

// Recover makes the member in config.Dir the only one of its group, for when a
// majority is lost for good. All that is in its log counts as committed, since
// any of it may have been acknowledged; what only the others had is lost.
func Recover(config Config, now time.Time) error {
	return rebuild(config, now, func(f *folder) (contents logContents, err error) {
		if contents, err = f.load(); err != nil {
			return contents, f.damaged(err)
		}
		for _, entry := range contents.entries {
			if change, err := parseChange(entry); isChange(entry) && err == nil {
				if f.position.group, err = parseGroup(change.Context); err != nil {
					return contents, err
				}
			}
		}
		if f.position.group == nil {
			return contents, fmt.Errorf("%s holds no metadata; name the folder of a master that has survived", f.Dir)
		}
		return contents, nil
	})
}

// rebuild starts a new history from the log that load returns. Its first term is
// the time in milliseconds, which is beyond any that the old history can have reached.
func rebuild(config Config, now time.Time, load func(*folder) (logContents, error)) (err error) {
	f, err := lockFolder(config.withDefaults())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	contents, err := load(f)
	if err != nil {
		return err
	}
	term := max(contents.state.GetTerm()+1, contents.start.GetTerm()+1, uint64(now.UnixMilli()))
	group := &pb.Group{Id: f.position.group.GetId(), Format: f.position.group.GetFormat(), Origin: term}
	if group.Id == 0 {
		group.Id = f.newID()
	}
	return f.rewriteLog(f.refound(contents, term, group))
}

// Inspect tells how far the log of a stopped member goes, so that the operator
// can recover from the one that has most. A later term counts before a higher index.
func Inspect(config Config) (term, index uint64, err error) {
	f := &folder{Config: config.withDefaults()}
	contents, err := readLog(f.FS, f.path("log"))
	if term = contents.start.GetTerm(); len(contents.entries) > 0 {
		term = contents.entries[len(contents.entries)-1].GetTerm()
	}
	return term, contents.last(), err
}
