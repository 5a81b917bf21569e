package format

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

var (
	errAfterQuote = errors.New(`text follows the closing quote; inside a quoted value, write a quote twice, as in "5"" pipe"`)
	errOpenQuote  = errors.New(`the quote that opens this value is never closed; close it, or write a quote that is part of the value as in """a"`)
	errTooWide    = fmt.Errorf("the row has more than the limit of %d columns; look there for missing line ends", MaxColumns)
)

// A scanner finds the fields of CSV records, 64 bytes at a time.
//
// A field that begins with a quote runs to the next quote that is not doubled,
// and must end there. In any other field a quote is an ordinary character.
type scanner struct {
	separator byte
	padded    bool // spaces may stand round a quoted field
	raw       bool // no field is quoted

	// Field i of the last scan is text[starts[i]:starts[i+1]-1], with its
	// quotes, and with the CR of a CRLF.
	text   []byte
	starts []uint32
	scanState

	present []span // scratch for pointerDecoder
	free    []byte // the unused rest of the chunk that strings are copied to
}

type scanState struct {
	records int    // complete ones, which may be followed by fields of another
	size    int    // of the complete records, in bytes
	quoted  bool   // some field may be in quotes
	escaped bool   // some quoted field may hold a doubled quote or a CR
	crs     uint64 // not 0 if some line may end with CRLF

	// Carried from block to block.
	inside      uint64 // all ones within quotes
	afterClose  uint64 // 1 if the last byte closed a quote
	afterBorder uint64 // 1 if the last byte was a separator or a line end
}

// scan indexes the complete records that start in text[:limit]. It stops before
// a malformed record, and fails only if that is the first; the last of s.starts
// is then the field at fault.
func (s *scanner) scan(text []byte, limit int) (err error) {
	s.text, s.starts, s.scanState = text, append(s.starts[:0], 0), scanState{afterBorder: 1}
	var group [groupBlocks]masks
	for base, done := 0, false; base < len(text) && !done; base += groupBytes {
		blocks := classifyGroup(&group, text[base:], s.separator)
		blocks, done, err = s.findBorders(blocks, base, limit)
		s.starts = appendStarts(s.starts, blocks, uint32(base))
		if len(s.starts) > limit+MaxColumns {
			done, err = true, errTooWide
		}
	}
	if s.records > 0 {
		return nil
	}
	return err
}

// findBorders leaves in each block's separator mask the bytes that end a field,
// and counts records. It cuts the blocks short where the scan is done.
func (s *scanner) findBorders(blocks []masks, base, limit int) (_ []masks, done bool, err error) {
	for i := range blocks {
		m := &blocks[i]
		borders, lineEnds := m.separator|m.lineEnd, m.lineEnd
		if m.quote|s.inside|s.afterClose != 0 && !s.raw {
			outside, ok := s.outsideQuotes(m, base)
			borders, lineEnds = borders&outside, lineEnds&outside
			if !ok {
				done, err = true, errAfterQuote
			}
		}
		s.afterBorder, s.crs = borders>>63, s.crs|m.cr
		if base+blockBytes >= limit {
			if last := lastBit(lineEnds, base, limit); last != 0 {
				borders, lineEnds = borders&(last<<1-1), lineEnds&(last<<1-1)
				done = true
			}
		}
		m.separator = borders
		if lineEnds != 0 {
			s.records += bits.OnesCount64(lineEnds)
			s.size = base + bits.Len64(lineEnds)
		}
		if done {
			return blocks[:i+1], true, err
		}
		base += blockBytes
	}
	return blocks, false, nil
}

// outsideQuotes returns the bytes of a block that no quoted field covers. If a
// quoted field is malformed, it returns only those before the fault.
//
// Quotes are first taken to open and close in turn, which needs no branch. The
// earliest one that then stands where none can is dealt with, and so on.
func (s *scanner) outsideQuotes(m *masks, base int) (outside uint64, ok bool) {
	borders := m.separator | m.lineEnd
	quotes, excused := m.quote, uint64(0)
	for {
		inside := prefixXOR(quotes) ^ s.inside
		opens, closes := quotes&inside, quotes&^inside
		afterClose := closes<<1 | s.afterClose
		strays := opens &^ (borders<<1 | s.afterBorder | afterClose)
		trailers := afterClose &^ (borders | m.cr | m.quote)
		odd := (strays | trailers) &^ excused
		if odd == 0 {
			s.inside, s.afterClose = uint64(int64(inside)>>63), closes>>63
			s.quoted = s.quoted || quotes != 0
			s.escaped = s.escaped || opens&afterClose|m.cr&inside != 0
			return ^inside, true
		}
		bit, at := odd&-odd, base+bits.TrailingZeros64(odd)
		switch {
		case bit&strays != 0 && s.padded && s.onlySpacesBefore(at):
			excused |= bit
		case bit&strays != 0:
			quotes &^= bit
		case at >= len(s.text) || s.padded && s.onlySpacesFrom(at):
			excused |= bit
		default:
			s.quoted, s.escaped = true, true
			return ^inside & (bit - 1), false
		}
	}
}

// onlySpacesBefore reports whether text[at] is the first of its field but for spaces.
func (s *scanner) onlySpacesBefore(at int) bool {
	for at > 0 && s.text[at-1] == ' ' {
		at--
	}
	return at == 0 || s.isBorder(s.text[at-1])
}

// onlySpacesFrom reports whether the field has nothing but spaces from text[at] on.
func (s *scanner) onlySpacesFrom(at int) bool {
	for at < len(s.text) && s.text[at] == ' ' {
		at++
	}
	return at == len(s.text) || s.isBorder(s.text[at])
}

func (s *scanner) isBorder(b byte) bool { return b == s.separator || b == '\n' || b == '\r' }

// prefixXOR sets each bit to the parity of the bits up to and including it.
func prefixXOR(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// appendStarts appends the index after each bit of the blocks' separator masks.
func appendStarts(starts []uint32, blocks []masks, base uint32) []uint32 {
	const stride = 4 // written at once, needed or not, to spare the branch predictor
	n := len(starts)
	starts = slices.Grow(starts, len(blocks)*blockBytes+stride)
	starts = starts[:cap(starts)]
	base++
	for i := range blocks {
		borders := blocks[i].separator
		next := n + bits.OnesCount64(borders)
		for ; n < next; n += stride {
			out := (*[stride]uint32)(starts[n : n+stride])
			out[0] = base + uint32(bits.TrailingZeros64(borders))
			borders &= borders - 1
			out[1] = base + uint32(bits.TrailingZeros64(borders))
			borders &= borders - 1
			out[2] = base + uint32(bits.TrailingZeros64(borders))
			borders &= borders - 1
			out[3] = base + uint32(bits.TrailingZeros64(borders))
			borders &= borders - 1
		}
		n = next
		base += blockBytes
	}
	return starts[:n]
}
