package compress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"
	"slices"
)

// An lzop file is a header, blocks, and a zero u32. A block is its raw and its
// stored size, the checksums that the header's flags name, and its bytes, which
// are not compressed if the sizes are equal.
const (
	lzopMagic      = "\x89LZO\x00\r\n\x1a\n"
	lzopBlockBytes = 256 << 10
	lzopVersion    = 0x0940 // the first with the header as it is today

	lzopAdlerRaw, lzopAdlerStored = 0x1, 0x2
	lzopCRCRaw, lzopCRCStored     = 0x100, 0x200
	lzopExtraField, lzopFilter    = 0x40, 0x800
	lzopHeaderCRC                 = 0x1000

	// IndexSuffix follows the name of an lzop file in that of its index, which is
	// the offset of each block as a u64.
	IndexSuffix = ".index"
)

type lzopHeader struct {
	Magic                                  [len(lzopMagic)]byte
	Version, LibraryVersion, NeededVersion uint16
	Method, Level                          uint8
	Flags, Mode                            uint32
	Time                                   uint64
	NameBytes                              uint8
}

func writeLzop(w io.Writer) io.WriteCloser {
	header, _ := binary.Append(nil, binary.BigEndian, lzopHeader{ // a struct of fixed size cannot fail
		Magic: [len(lzopMagic)]byte([]byte(lzopMagic)), Version: 0x1010, LibraryVersion: 0x2060, NeededVersion: lzopVersion,
		Method: 1, Level: 5, Flags: lzopAdlerRaw, Mode: 0o100644,
	})
	header = binary.BigEndian.AppendUint32(header, adler32.Checksum(header[len(lzopMagic):]))
	return &blockWriter{w: w, size: lzopBlockBytes, header: header, trailer: make([]byte, 4), frame: func(out, raw []byte) []byte {
		const start = 12
		if out = appendLZO(append(out, make([]byte, start)...), raw); len(out)-start >= len(raw) {
			out = append(out[:start], raw...)
		}
		binary.BigEndian.PutUint32(out, uint32(len(raw)))
		binary.BigEndian.PutUint32(out[4:], uint32(len(out)-start))
		binary.BigEndian.PutUint32(out[8:], adler32.Checksum(raw))
		return out
	}}
}

type lzopReader struct {
	input  *bufio.Reader
	offset int64 // of the next block
	flags  uint32
	stored []byte
}

func readLzop(r *bufio.Reader) (io.Reader, error) {
	l := &lzopReader{input: r}
	return &blockStream{next: l.next}, l.readHeader()
}

func (l *lzopReader) readHeader() error {
	var h lzopHeader
	var seen bytes.Buffer
	r := io.TeeReader(l.input, &seen)
	if err := binary.Read(r, binary.BigEndian, &h); err != nil {
		return cutShort(err)
	}
	if string(h.Magic[:]) != lzopMagic || h.Version < lzopVersion || h.Method < 1 || h.Method > 3 || h.Flags&(lzopExtraField|lzopFilter) != 0 {
		return errors.New("it does not start as lzop's files do, or uses a filter")
	}
	_, _ = io.CopyN(io.Discard, r, int64(h.NameBytes)) // the next read fails too
	checksum := adler32.Checksum
	if h.Flags&lzopHeaderCRC != 0 {
		checksum = crc32.ChecksumIEEE
	}
	sum, err := readUint32(l.input)
	if err == nil && sum != checksum(seen.Bytes()[len(lzopMagic):]) {
		err = errors.New("its header fails its checksum")
	}
	l.flags, l.offset = h.Flags, l.offset+int64(seen.Len())+4
	return cutShort(err)
}

// next appends a block to raw. It appends nothing between two files that were joined.
func (l *lzopReader) next(raw []byte) ([]byte, error) {
	rawBytes, err := readUint32(l.input)
	if l.offset += 4; err != nil {
		return nil, cutShort(err)
	}
	if rawBytes == 0 {
		if _, err := l.input.Peek(1); err != nil {
			return nil, err
		}
		return raw, l.readHeader()
	}
	storedBytes, err := readUint32(l.input)
	flags := l.flags
	if storedBytes == rawBytes {
		flags &^= lzopAdlerStored | lzopCRCStored
	}
	sums := map[uint32]uint32{}
	for _, flag := range []uint32{lzopAdlerRaw, lzopCRCRaw, lzopAdlerStored, lzopCRCStored} {
		if flags&flag != 0 && err == nil {
			sums[flag], err = readUint32(l.input)
		}
	}
	if err == nil {
		l.stored, err = readBlock(l.input, l.stored, storedBytes)
	}
	l.offset += int64(4+4*len(sums)) + int64(storedBytes)
	switch {
	case err != nil:
	case storedBytes == rawBytes:
		raw = append(raw, l.stored...)
	default:
		raw, err = LZOBlock.decode(raw, l.stored, int(min(rawBytes, MaxBlockBytes)))
	}
	if err != nil {
		return nil, cutShort(err)
	}
	if len(raw) != int(rawBytes) ||
		flags&lzopAdlerRaw != 0 && sums[lzopAdlerRaw] != adler32.Checksum(raw) || flags&lzopCRCRaw != 0 && sums[lzopCRCRaw] != crc32.ChecksumIEEE(raw) {
		return nil, errors.New("a block fails its checksum")
	}
	return raw, nil
}

// WriteIndex checks an lzop file and writes its index, with which it can be split.
func WriteIndex(index io.Writer, file io.Reader) error {
	in := &input{Reader: file}
	l := &lzopReader{input: bufio.NewReaderSize(in, 64<<10)}
	var offsets, raw []byte
	_, err := l.input.Peek(1)
	if err == nil {
		err = l.readHeader()
	}
	for flags := l.flags; err == nil; {
		offset := l.offset
		if raw, err = l.next(raw[:0]); len(raw) > 0 {
			offsets = binary.BigEndian.AppendUint64(offsets, uint64(offset))
		}
		if l.flags != flags {
			return errors.New("it is several files with different checksums, joined; decompress it and compress it anew")
		}
	}
	if !errors.Is(err, io.EOF) {
		return in.explain(Lzop, err)
	}
	_, err = index.Write(offsets)
	return err
}

var errStaleIndex = errors.New(`its index is of another file; make it anew with "howdah lzo-index"`)

func lzopBlocks(file Source, start, end int64) (blockReader, error) {
	if len(file.Index)%8 != 0 {
		return nil, errStaleIndex
	}
	var offsets []int64
	for entry := range slices.Chunk(file.Index, 8) {
		offsets = append(offsets, int64(binary.BigEndian.Uint64(entry)))
	}
	l := &lzopReader{}
	var err error
	if l.input, err = file.from(0); err == nil {
		err = l.readHeader()
	}
	if err != nil {
		return nil, err
	}
	// Blocks are owned by the index, so that one which it lacks is read all the same.
	if len(offsets) == 0 {
		offsets = []int64{l.offset}
	} else if offsets[0] != l.offset || !slices.IsSorted(offsets) || offsets[len(offsets)-1] >= file.Size {
		return nil, errStaleIndex
	}
	borders := slices.Concat([]int64{0}, offsets[1:])
	first, _ := slices.BinarySearch(borders, start)
	beyond, _ := slices.BinarySearch(borders, end)
	if first == len(offsets) {
		return noBlocks, nil
	}
	if first > 0 {
		l.offset = offsets[first]
		l.input, err = file.from(l.offset)
	}
	owned := true
	return func(raw []byte) (_ []byte, _ bool, err error) {
		if owned && beyond < len(offsets) && l.offset >= offsets[beyond] {
			if owned = false; l.offset != offsets[beyond] {
				return nil, false, errStaleIndex
			}
		}
		raw, err = l.next(raw)
		return raw, owned, err
	}, err
}
