package merge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/table"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	separators    = ",;\t|"
)

// The extensions of text that is known to be rows. Any other may be a document, which merging would spoil.
var (
	plainText = []string{"", ".txt", ".log"}
	delimited = []string{".csv", ".tsv", ".psv"}
	jsonLines = []string{".json", ".jsonl", ".ndjson"}
)

// A textMerger copies lines with their own ends, and gives a last one that lacks an end a LF.
type textMerger struct {
	out         io.Writer
	headerLines int
	compressor  io.WriteCloser
	buffered    *bufio.Writer // nil until the first file
	firstLine   string
}

func (m *textMerger) Add(in *table.Input) (d table.Digest) {
	codec, extension := compress.ForFile(in.Name), Extension(path.Base(in.Name))
	if codec != nil {
		extension = strings.TrimSuffix(extension, codec.Extension)
	}
	extension = strings.ToLower(extension)
	isJSON, isDelimited := slices.Contains(jsonLines, extension), slices.Contains(delimited, extension)
	headerLines := m.headerLinesOf(extension, isJSON, isDelimited)
	lines := openLines(in)
	var header []byte
	for range headerLines {
		if !lines.next(in) {
			table.Fail("it ends within its header")
		}
		header = append(header, lines.Bytes()...)
	}
	if d.Kind = "text:" + strings.ReplaceAll(string(header), "\r\n", "\n"); m.buffered == nil && m.out != nil {
		m.start(codec, lines.marked, header)
	}
	for quoted := false; ; {
		if !lines.next(in) {
			if quoted {
				table.Fail("a quote in it is never closed")
			}
			return d
		}
		line := lines.Bytes()
		if d.Rows == 0 && headerLines > 0 && isTitle(header, line) {
			table.Fail("its header seems to have more than %d lines; give their number with --header-lines", headerLines)
		} else if d.Rows == 0 && m.headerLines == Unsaid && !isJSON {
			m.firstLine = string(line)
		}
		if text := bytes.TrimSpace(line); m.out == nil && isJSON && len(text) > 0 && (text[0] != '{' || !json.Valid(text)) {
			table.Fail("line %d is not a JSON object, so it is not JSON Lines", d.Rows+1)
		}
		quoted = isDelimited && endsInQuotes(line, quoted)
		if d.Note(1, line); m.buffered != nil {
			table.WriteAll(m.buffered, line)
		}
	}
}

func (m *textMerger) headerLinesOf(extension string, isJSON, isDelimited bool) int {
	switch {
	case isJSON:
		return 0
	case m.headerLines != Unsaid:
		return m.headerLines
	case isDelimited:
		table.Fail("it may or may not have a header; say which with --header-lines 1 or --header-lines 0")
	case !slices.Contains(plainText, extension):
		table.Fail("%s files may not be rows of text; if they are, give --header-lines 0, or the number that they have", extension)
	}
	return 0
}

func (m *textMerger) start(codec *compress.Codec, marked bool, header []byte) {
	out := m.out
	if codec != nil {
		m.compressor = codec.NewWriter(out)
		out = m.compressor
	}
	if m.buffered = bufio.NewWriterSize(out, 256<<10); marked {
		table.WriteAll(m.buffered, []byte(byteOrderMark))
	}
	table.WriteAll(m.buffered, header)
}

func (m *textMerger) Close() error {
	if m.buffered == nil {
		return nil
	}
	if err := m.buffered.Flush(); err != nil || m.compressor == nil {
		return err
	}
	return m.compressor.Close()
}

// A lineScanner yields lines with their ends.
type lineScanner struct {
	*bufio.Scanner
	marked bool
}

func (l lineScanner) next(in *table.Input) bool {
	more := l.Scan()
	if err := l.Err(); errors.Is(err, bufio.ErrTooLong) {
		table.Fail("it has a line over the limit of %d MiB", format.MaxRecordBytes>>20)
	} else if err != nil {
		table.Check(in.Explain(err))
	}
	return more
}

func openLines(in *table.Input) lineScanner {
	layout, err := format.InspectLines(in.File)
	table.Check(err)
	switch {
	case layout.UTF16:
		table.Fail("it is in UTF-16")
	case layout.Indexed:
		table.Fail("it has an index")
	}
	stream, err := in.Decompressed()
	table.Check(err)
	in.Keep(stream)
	text := bufio.NewReader(stream)
	mark, err := text.Peek(len(byteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		table.Check(in.Explain(err))
	}
	lines := lineScanner{bufio.NewScanner(text), string(mark) == byteOrderMark}
	if lines.marked {
		_, _ = text.Discard(len(mark)) // it has been peeked at
	}
	lines.Buffer(make([]byte, min(in.Size+1, 256<<10)), format.MaxRecordBytes)
	lines.Split(nextLine)
	return lines
}

// nextLine ends a file's last line with a LF if it has none: after a CR too, which
// would otherwise swallow an empty line at the start of the next file.
func nextLine(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end >= 0 && data[end] == '\n':
		return end + 1, data[:end+1], nil
	case end >= 0 && end+1 < len(data):
		if data[end+1] == '\n' {
			end++
		}
		return end + 1, data[:end+1], nil
	case !atEOF || len(data) == 0:
		return 0, nil, nil
	}
	return len(data), append(slices.Clip(data), '\n'), nil
}

// isTitle reports whether a header's last line has at most one value, while the row below has more.
func isTitle(header, row []byte) bool {
	values := func(line []byte) int {
		return len(bytes.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators+"\r\n", r) }))
	}
	header = bytes.TrimSuffix(bytes.TrimSuffix(header, []byte("\n")), []byte("\r"))
	return values(header[bytes.LastIndexAny(header, "\r\n")+1:]) <= 1 && values(row) > 1 && row[0] != '"'
}

// endsInQuotes reports whether a line leaves a quoted value open. Only a quote at the start of a value opens one.
func endsInQuotes(line []byte, quoted bool) bool {
	for at := 0; ; at++ {
		next := bytes.IndexByte(line[at:], '"')
		if next < 0 {
			return quoted
		}
		switch at += next; {
		case quoted && line[at+1] == '"': // a line has its end, so there is such a byte
			at++
		case quoted:
			quoted = false
		default:
			quoted = at == 0 || strings.IndexByte(separators, line[at-1]) >= 0
		}
	}
}
