package format

import "math/bits"

// InspectLines reads the start of a text file.
func InspectLines(file File) (Layout, error) {
	c := newChunks(file, 0, 0)
	defer c.close()
	return sniff(c)
}

// ReadLines calls emit with each line that starts in the split, without its
// line end. Its splits always meet, so none needs to be read again.
func ReadLines(file File, split Split, p *Progress, emit func(string)) error {
	*p = Progress{First: Unknown, Next: Unknown}
	c, _, err := openSplit(file, split, sniff)
	defer c.close()
	if err == nil {
		err = c.each(p, lineConsumer(p, emit))
	}
	return withLine(file, err)
}

func lineConsumer(p *Progress, emit func(string)) consumer {
	return func(text []byte, limit int) (int, error) {
		var group [groupBlocks]masks
		all, start := view(text), 0
		for base := 0; base < len(text); {
			for _, m := range classifyGroup(&group, text[base:], 0) {
				for ends := m.lineEnd; ends != 0; ends &= ends - 1 {
					end := base + bits.TrailingZeros64(ends)
					line := all[start:end]
					if n := len(line); n > 0 && line[n-1] == '\r' {
						line = line[:n-1]
					}
					p.Records++
					emit(line)
					if start = end + 1; start >= limit {
						return start, nil
					}
				}
				base += blockBytes
			}
		}
		return start, nil
	}
}
