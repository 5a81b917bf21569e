package format

import "encoding/binary"

const (
	blockBytes  = 64
	groupBlocks = 32 // classified in one call
	groupBytes  = groupBlocks * blockBytes
)

// masks classifies a block of text: bit i stands for byte i. The assembly
// knows this layout.
type masks struct {
	separator uint64
	quote     uint64
	lineEnd   uint64 // LF, or a CR that no LF follows
	cr        uint64
}

// classifyGroup classifies up to a group of blocks from the start of text,
// which must have slackBytes of spare capacity and not be empty.
func classifyGroup(group *[groupBlocks]masks, text []byte, separator byte) []masks {
	n := min(len(text), groupBytes)
	out := group[:(n+blockBytes-1)/blockBytes]
	classify(out, text[:len(out)*blockBytes+1], separator)
	if rest := n % blockBytes; rest != 0 {
		m, keep := &out[len(out)-1], uint64(1)<<rest-1
		*m = masks{m.separator & keep, m.quote & keep, m.lineEnd & keep, m.cr & keep}
	}
	return out
}

// classifyPortable fills out from len(out) blocks of text and the byte after them.
func classifyPortable(out []masks, text []byte, separator byte) {
	for i := range out {
		block := (*[blockBytes + 1]byte)(text[i*blockBytes:])
		var separators, quotes, lfs, crs uint64
		for at := blockBytes - 8; at >= 0; at -= 8 {
			word := binary.LittleEndian.Uint64(block[at:])
			separators = separators<<8 | equalBytes(word, separator)
			quotes = quotes<<8 | equalBytes(word, '"')
			lfs = lfs<<8 | equalBytes(word, '\n')
			crs = crs<<8 | equalBytes(word, '\r')
		}
		beforeLF := lfs >> 1
		if block[blockBytes] == '\n' {
			beforeLF |= 1 << 63
		}
		out[i] = masks{separators, quotes, lfs | crs&^beforeLF, crs}
	}
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	lowBits  = 0x7f * eachByte
)

// equalBytes returns one bit for each byte of word, set where it equals b.
func equalBytes(word uint64, b byte) uint64 {
	x := word ^ uint64(b)*eachByte
	zeros := ^(x&lowBits + lowBits | x) & highBits
	return zeros * 0x0002040810204081 >> 56
}

// lastBit returns, of the line ends in the block at base, the one that finishes
// the last record to start before limit; or 0.
func lastBit(lineEnds uint64, base, limit int) uint64 {
	lineEnds &= ^uint64(0) << max(limit-1-base, 0)
	return lineEnds & -lineEnds
}
