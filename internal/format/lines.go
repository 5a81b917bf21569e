package format

import (
	"math/bits"

	"github.com/howdah-dev/howdah/internal/format/compress"
)

// A Header is a number of lines at the start of each file that are not records.
type Header int

// InspectLines reads the start of a text file.
func InspectLines(file File) (Layout, error) { return Header(0).Inspect(file) }

// Inspect is [InspectLines] for a file with such a header.
func (h Header) Inspect(file File) (Layout, error) {
	c := newChunks(file, 0, 0)
	defer c.close()
	return h.skip(c)
}

// skip is sniff, and leaves c after the header too.
func (h Header) skip(c *chunks) (Layout, error) {
	layout, err := sniff(c)
	for left := h; err == nil && left > 0 && (len(c.data) > 0 || !c.last); {
		if size, _ := lineConsumer(new(Progress), func(string) {})(c.text(), 1); size == 0 {
			err = c.grow()
		} else {
			c.advance(size)
			layout.DataStart, left = c.position(), left-1
		}
	}
	return layout, err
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
	return withLine(file, split, err)
}

// EachLine is ReadLines with each line's offset, until use returns an error. In a
// compressed file offsets count its text, from the start of the split's blocks.
func EachLine(file File, split Split, use func(line string, offset int64) error) error {
	return Header(0).EachLine(file, split, use)
}

// EachLine is [EachLine] for a file with such a header.
func (h Header) EachLine(file File, split Split, use func(line string, offset int64) error) error {
	c, _, err := openSplit(file, split, h.skip)
	defer c.close()
	if err != nil {
		return withLine(file, split, err)
	}
	var p Progress
	var window []byte
	var start int
	consume := lineConsumer(&p, func(line string) {
		if err == nil {
			err = use(line, c.offset+int64(start))
		}
		if start += len(line) + 1; window[start-1] == '\r' && start < len(window) && window[start] == '\n' {
			start++
		}
	})
	readErr := c.each(&p, func(text []byte, limit int) (int, error) {
		window, start = text, 0
		n, _ := consume(text, limit)
		return n, err
	})
	if err != nil {
		return err
	}
	return withLine(file, split, readErr)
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

// EveryNthLine returns where the splits start that hold n lines each.
func EveryNthLine(file File, n int) (starts []int64, _ error) {
	layout, err := InspectLines(file)
	if err != nil {
		return nil, err
	}
	if layout.UTF16 || compress.ForFile(file.Name) != nil {
		return nil, unreadable(file, "it cannot be cut at its lines; save it as UTF-8 that is not compressed")
	}
	lines := 0
	err = EachLine(file, Split{End: file.Size}, func(_ string, offset int64) error {
		if lines++; (lines-1)%n == 0 {
			starts = append(starts, offset)
		}
		return nil
	})
	return starts, err
}
