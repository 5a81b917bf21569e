package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"path"
	"strconv"
	"syscall"
	"time"

	"github.com/howdah-dev/howdah/internal/writable"
)

// A map leaves output/ATTEMPT/file.out, with each reducer's share in turn, and
// file.out.index. That has an entry for each reducer and then their CRC-32, all
// in big-endian 64-bit numbers.
const (
	entryBytes    = 24
	checksumBytes = 8
	maxReducers   = 1 << 20
)

type entry struct{ offset, rawBytes, storedBytes int64 }

// A reducer that takes less than a piece in this time is dropped, to free its slot.
const (
	pieceBytes    = 4 << 20
	piecePatience = 3 * time.Minute
)

// A share is what one map made for one reducer.
type share struct {
	header []byte
	file   *os.File // at the share's first byte
	bytes  int64
}

// openShares opens all that a fetch asks for before a byte is sent, since only then can
// a failure be told. The caller closes the shares, also after an error.
func (j job) openShares(f fetch) (shares []share, err error) {
	root, err := os.OpenRoot(j.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, attempt := range f.maps {
		s, err := j.openShare(root, attempt, f.reduce)
		if err != nil {
			return shares, fmt.Errorf("the output of %v: %w", attempt, err)
		}
		shares = append(shares, s)
	}
	return shares, nil
}

func closeShares(shares []share) {
	for _, s := range shares {
		s.file.Close()
	}
}

func (j job) openShare(root *os.Root, id string, reduce int64) (share, error) {
	e, err := j.findEntry(root, id, reduce)
	if err != nil {
		return share{}, err
	}
	file, info, err := j.open(root, path.Join("output", id, "file.out"))
	if err != nil {
		return share{}, err
	}
	if size := info.Size(); e.storedBytes > size-e.offset {
		err = fmt.Errorf("its index puts %d bytes at %d, in a file of %d", e.storedBytes, e.offset, size)
	} else {
		_, err = file.Seek(e.offset, io.SeekStart)
	}
	if err != nil {
		file.Close()
		return share{}, err
	}
	header := writable.AppendText(nil, id)
	for _, n := range []int64{e.storedBytes, e.rawBytes, reduce} {
		header = writable.AppendVLong(header, n)
	}
	return share{header, file, e.storedBytes}, nil
}

// A stamp tells whether a file has changed.
type stamp struct{ size, modified int64 }

// findEntry checks an index only once, since it grows with the number of reducers and each of them asks.
func (j job) findEntry(root *os.Root, id string, reduce int64) (entry, error) {
	index, info, err := j.open(root, path.Join("output", id, "file.out.index"))
	if err != nil {
		return entry{}, err
	}
	defer index.Close()
	now := stamp{info.Size(), info.ModTime().UnixNano()}
	if checked, _ := j.checked.Load(id); checked != now {
		if err := checkIndex(index, now.size); err != nil {
			return entry{}, err
		}
		j.checked.Store(id, now)
	}
	return readEntry(index, now.size, reduce)
}

// open is the only way to a job's files. The worker may be root, and a task can put anything
// there: root stops symbolic links that lead out, the owner's check hard links, and O_NONBLOCK pipes.
func (j job) open(root *os.Root, name string) (*os.File, os.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != j.UID) {
		err = fmt.Errorf("%s is not a plain file of the job's user", name)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

var errDamaged = errors.New("its index is damaged")

func checkIndex(index io.ReaderAt, size int64) error {
	if size%entryBytes != checksumBytes || size/entryBytes > maxReducers {
		return errDamaged
	}
	sum := crc32.NewIEEE()
	var stored [checksumBytes]byte
	_, err := io.CopyN(sum, io.NewSectionReader(index, 0, size), size-checksumBytes)
	if err == nil {
		_, err = index.ReadAt(stored[:], size-checksumBytes)
	}
	if err == nil && binary.BigEndian.Uint64(stored[:]) != uint64(sum.Sum32()) {
		err = errDamaged
	}
	return err
}

func readEntry(index io.ReaderAt, size, reduce int64) (entry, error) {
	if reducers := size / entryBytes; reduce >= reducers {
		return entry{}, fmt.Errorf("it was made for %d reducers, so it has nothing for number %d", reducers, reduce)
	}
	var fields [entryBytes]byte
	if _, err := index.ReadAt(fields[:], reduce*entryBytes); err != nil {
		return entry{}, err
	}
	field := func(i int) int64 { return int64(binary.BigEndian.Uint64(fields[8*i:])) }
	e := entry{field(0), field(1), field(2)}
	if min(e.offset, e.rawBytes, e.storedBytes) < 0 {
		return entry{}, errDamaged
	}
	return e, nil
}

// send states the reply's length, so that the files go out by sendfile.
func send(w http.ResponseWriter, shares []share) error {
	var length int64
	for _, s := range shares {
		length += int64(len(s.header)) + s.bytes
	}
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	w.Header().Set("Content-Type", "application/octet-stream")
	control := http.NewResponseController(w)
	for _, s := range shares {
		for left := s.bytes; left > 0 || s.header != nil; left, s.header = left-pieceBytes, nil {
			if err := control.SetWriteDeadline(time.Now().Add(piecePatience)); err != nil {
				return err
			}
			if _, err := w.Write(s.header); err != nil {
				return err
			}
			if _, err := io.CopyN(w, s.file, min(left, pieceBytes)); err != nil {
				return err
			}
		}
	}
	return nil
}
