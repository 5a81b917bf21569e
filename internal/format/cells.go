package format

import "strings"

// A span is where a cell's value lies in the scanned text: inside any quotes,
// but still escaped.
type span struct{ start, end uint32 }

// spans fills out with one column's cells. Rows holds the index of each row's
// first field. With trim, spaces round an unquoted value are left out.
func (s *scanner) spans(out []span, rows []uint32, column int, trim bool) {
	text, starts := s.text, s.starts[column:]
	out = out[:len(rows)]
	for i, row := range rows {
		start, end := starts[row], starts[row+1]-1
		if end > start && text[end-1] == '\r' {
			end--
		}
		out[i] = span{start, end}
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
		if text[cell.start] == '"' {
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

func (s *scanner) isQuoted(cell span) bool { return cell.start > 0 && s.text[cell.start-1] == '"' }

var unescaper = strings.NewReplacer(`""`, `"`, "\r\n", "\n")

// value returns a cell's text. A CRLF in it becomes LF, so that a file means
// the same whichever line ends it was saved with.
func (s *scanner) value(cell span) string {
	value := view(s.text)[cell.start:cell.end]
	if s.escaped && s.isQuoted(cell) && (strings.Contains(value, `"`) || strings.Contains(value, "\r")) {
		return unescaper.Replace(value)
	}
	return value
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
func (s *scanner) isEmpty(row, next int) bool {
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
