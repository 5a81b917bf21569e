package orc

import "slices"

// runs hands out the numbers of a run-length encoding, whose next run decode appends.
type runs struct {
	decode     func(run []int64) []int64
	run, ready []int64
}

// append appends the next n numbers to out.
func (r *runs) append(out []int64, n int) []int64 {
	for n > 0 {
		if len(r.ready) == 0 {
			r.run = r.decode(r.run[:0])
			r.ready = r.run
		}
		taken := min(n, len(r.ready))
		out, r.ready, n = append(out, r.ready[:taken]...), r.ready[taken:], n-taken
	}
	return out
}

const minRun = 3

func appendSteps(run []int64, first, step int64, n int) []int64 {
	for range n {
		run, first = append(run, first), first+step
	}
	return run
}

func (s *stream) byteRun(run []int64) []int64 {
	header := int(int8(s.byte()))
	if header >= 0 {
		return appendSteps(run, int64(int8(s.byte())), 0, header+minRun)
	}
	for range -header {
		run = append(run, int64(int8(s.byte())))
	}
	return run
}

func (s *stream) bitRun(run []int64) []int64 {
	var bytes [128 + minRun]int64
	for _, b := range s.byteRun(bytes[:0]) {
		for bit := 7; bit >= 0; bit-- {
			run = append(run, b>>bit&1)
		}
	}
	return run
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// integers decodes the two versions of ORC's encoding of integers.
type integers struct {
	*stream
	signed bool
}

func (in integers) value(n uint64) int64 {
	if in.signed {
		return unzigzag(n)
	}
	return int64(n)
}

func (in integers) runV1(run []int64) []int64 {
	header := int(int8(in.byte()))
	if header >= 0 {
		step := int64(int8(in.byte()))
		return appendSteps(run, in.value(in.uvarint()), step, header+minRun)
	}
	for range -header {
		run = append(run, in.value(in.uvarint()))
	}
	return run
}

// widths are the numbers of bits that five bits can stand for.
var widths = [32]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64}

// unpack appends n numbers of a width, which are packed from the highest bit on.
func (s *stream) unpack(run []int64, n, width int) []int64 {
	packed := s.take((n*width + 7) / 8)
	var held uint64
	for bits := 0; n > 0; n-- {
		for ; bits < width; bits += 8 { // a width over 32 is whole bytes, so nothing is lost
			held, packed = held<<8|uint64(packed[0]), packed[1:]
		}
		bits -= width
		run = append(run, int64(held>>bits&(1<<width-1)))
	}
	return run
}

func (s *stream) bigEndian(bytes int) uint64 {
	return uint64(s.unpack(make([]int64, 0, 1), 1, 8*bytes)[0])
}

func (in integers) runV2(run []int64) []int64 {
	const repeat, direct, patched = 0, 1, 2
	header := in.byte()
	if header>>6 == repeat {
		return appendSteps(run, in.value(in.bigEndian(int(header>>3&7)+1)), 0, int(header&7)+minRun)
	}
	code, n := header>>1&31, int(header&1)<<8+int(in.byte())+1
	switch header >> 6 {
	case direct:
		run = in.unpack(run, n, widths[code])
		for i, raw := range run {
			run[i] = in.value(uint64(raw))
		}
		return run
	case patched:
		return in.patchedRun(run, n, widths[code])
	}
	first, step := in.value(in.uvarint()), unzigzag(in.uvarint())
	if code == 0 || n < 2 {
		return appendSteps(run, first, step, n)
	}
	run = in.unpack(append(run, first, first+step), n-2, widths[code])
	for i := 2; i < n; i++ {
		if step < 0 {
			run[i] = -run[i]
		}
		run[i] += run[i-1]
	}
	return run
}

// patchedRun reads narrow offsets from a base, and the high bits of the few that need them.
func (s *stream) patchedRun(run []int64, n, width int) []int64 {
	sizes := s.take(2)
	baseBytes, patchWidth, gapWidth, patches := int(sizes[0]>>5)+1, widths[sizes[0]&31], int(sizes[1]>>5)+1, int(sizes[1]&31)
	magnitude, sign := s.bigEndian(baseBytes), uint64(1)<<(8*baseBytes-1)
	base := int64(magnitude &^ sign)
	if magnitude&sign != 0 {
		base = -base
	}
	code, _ := slices.BinarySearch(widths[:], gapWidth+patchWidth)
	run = s.unpack(run, n, width)
	at := 0
	for _, patch := range s.unpack(nil, patches, widths[code]) {
		at += int(uint64(patch) >> patchWidth)
		run[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range run {
		run[i] += base
	}
	return run
}
