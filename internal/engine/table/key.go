package table

import (
	"encoding/binary"
	"unsafe"
)

const (
	maxInline   = 15
	lengthShift = 56
	longMark    = 0xff << lengthShift
)

// A packedKey compares in two instructions. Up to maxInline bytes are held in it,
// little-endian and padded with zeros, with their length in the last byte. For a
// longer key, low is its hash, and high is longMark over its offset in the table's
// longKeys; the offset is zero until the key is stored.
type packedKey struct{ low, high uint64 }

func (k packedKey) long() bool { return k.high >= longMark }

func pack(key string) packedKey {
	var b [16]byte
	copy(b[:], key)
	b[maxInline] = byte(len(key))
	return packedKey{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
}

func (k packedKey) unpack(b *[16]byte) []byte {
	binary.LittleEndian.PutUint64(b[:], k.low)
	binary.LittleEndian.PutUint64(b[8:], k.high)
	return b[:b[maxInline]]
}

// keep[n] masks the first n bytes of a packed key.
var keep = func() (masks [maxInline + 1]packedKey) {
	for n := range masks {
		masks[n] = packedKey{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// canLoad16 reports whether the 16 bytes from key's start lie in the same memory
// page as its first byte, so that reading them cannot fault.
//
// It and load16 are methods because a table is compiled in the user's package,
// where only generic code from this one is inlined.
func (*Table[V]) canLoad16(key string) bool {
	const smallestPage = 4096
	return overread && len(key) > 0 && uintptr(unsafe.Pointer(unsafe.StringData(key)))%smallestPage <= smallestPage-16
}

// load16 is pack without a branch on the key's length, which real text makes
// unpredictable. Like the runtime's own string hash, it reads past the key's end
// and masks off what it should not have seen.
func (*Table[V]) load16(key string) packedKey {
	words, mask := (*packedKey)(unsafe.Pointer(unsafe.StringData(key))), &keep[len(key)&maxInline]
	return packedKey{words.low & mask.low, words.high&mask.high | uint64(len(key))<<lengthShift}
}
