package format

import "bytes"

// stringChunkBytes is how much memory is taken at a time for strings.
const stringChunkBytes = 64<<10 - slackBytes

// A span is where a cell's value lies in the scanned text: inside any quotes,
// but still escaped.
type span struct{ start, end uint32 }

// spans fills out with one column's cells. Rows holds the index of each row's
// first field. With trim, spaces round an unquoted value are left out.
func (s *scanner) spans(out []span, rows []uint32, column int, trim bool) {
	text, starts := s.text, s.starts[column:]
	out = out[:len(rows)]
	for i, row := range rows {
		next := starts[int(row)+1]
		out[i] = span{starts[row], next - 1}
	}
	if s.crs != 0 {
		for i, cell := range out {
			if cell.end > cell.start && text[cell.end-1] == '\r' {
				out[i].end--
			}
		}
	}
	if s.padded {
		for i := range out {
			out[i] = s.trimmed(out[i])
		}
	}
	if !s.quoted && !trim {
		return
	}
	for i, cell := range out {
		if text[cell.start] == '"' && !s.raw {
			out[i] = span{cell.start + 1, cell.end - 1}
		} else if trim {
			out[i] = s.trimmed(cell)
		}
	}
}

func (s *scanner) trimmed(cell span) span {
	for cell.start < cell.end && s.text[cell.start] == ' ' {
		cell.start++
	}
	for cell.start < cell.end && s.text[cell.end-1] == ' ' {
		cell.end--
	}
	return cell
}

func (s *scanner) isQuoted(cell span) bool {
	return !s.raw && cell.start > 0 && s.text[cell.start-1] == '"'
}

// value returns a cell's value, which may be a view of the scanned text.
func (s *scanner) value(cell span) string {
	if !s.escaped {
		return view(s.text[cell.start:cell.end])
	}
	return s.copyValue(cell)
}

// copyValue returns a lasting copy of a cell's value. It halves doubled
// quotes, and turns CRLF into LF so that a file means the same whichever line
// ends it was saved with.
func (s *scanner) copyValue(cell span) string {
	const long = 16 // from here on, searching first pays
	text := s.text[cell.start:cell.end]
	if len(s.free) < len(text)+slackBytes {
		s.free = make([]byte, max(len(text), min(len(s.text), stringChunkBytes))+slackBytes)
	}
	out, n := s.free, 0
	if !s.escaped || !s.isQuoted(cell) || len(text) >= long && bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\r') < 0 {
		n = copy(out, text)
	} else {
		for i := 0; i < len(text); i++ {
			if b := text[i]; b == '"' || b == '\r' && i+1 < len(text) && text[i+1] == '\n' {
				i++
			}
			out[n] = text[i]
			n++
		}
	}
	s.free = out[n:]
	return view(out[:n])
}

// width returns the number of fields in the complete record whose first field is row.
func (s *scanner) width(row int) int {
	width := 1
	for s.text[s.starts[row+width]-1] == s.separator {
		width++
	}
	return width
}

// isEmpty reports whether the fields from row up to next hold only white space.
// In raw text those are values, and only a line with no bytes at all is empty.
func (s *scanner) isEmpty(row, next int) bool {
	if s.raw {
		return next == row+1 && (s.text[s.starts[row]] == '\n' || s.text[s.starts[row]] == '\r')
	}
	for _, b := range s.text[s.starts[row]:s.starts[next]] {
		if b != ' ' && b != '\t' && !s.isBorder(b) {
			return false
		}
	}
	return true
}

// firstRecord returns the values of the first scanned record.
func (s *scanner) firstRecord() []string {
	values := make([]string, s.width(0))
	var cell [1]span
	for column := range values {
		s.spans(cell[:], []uint32{0}, column, false)
		values[column] = s.value(cell[0])
	}
	return values
}
