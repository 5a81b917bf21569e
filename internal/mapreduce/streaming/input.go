package streaming

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/job"
)

const byteOrderMark = "\xef\xbb\xbf"

// readLines gives emit the lines that start in a split, until it fails. Unlike the engine's
// own reader it takes any bytes for text, and ends lines where Hadoop does.
func readLines(split job.Split, emit func(line string) error) (err error) {
	if split.FileSize == 0 {
		return nil
	}
	offset := max(split.Start-1, 0)
	file, err := split.Open(offset)
	if err != nil {
		return err
	}
	defer file.Close()
	var text io.Reader = &splitReader{file, split.Start > 0, split.End - 1 - offset, false}
	if codec := compress.ForFile(split.Path); codec != nil {
		text = codec.NewReader(file)
	}
	marked := split.Start == 0
	lines := lineSplitter{emit: func(line string) {
		if marked {
			line, marked = strings.TrimPrefix(line, byteOrderMark), false
		}
		if err == nil {
			err = emit(line)
		}
	}}
	for buffer := make([]byte, chunkBytes); err == nil; {
		n, readErr := text.Read(buffer)
		lines.split(string(buffer[:n]))
		switch {
		case readErr == io.EOF:
			lines.finish()
			return err
		case readErr != nil:
			return fmt.Errorf("%s: %w", split.Path, readErr)
		case lines.partial.Len() > maxLineBytes:
			return job.Permanent(fmt.Errorf("%s has a line of more than %d MB", split.Path, maxLineBytes>>20))
		}
	}
	return err
}

// A splitReader is the text of a split. Splits meet just after a \n: the first at or after the byte before a split.
type splitReader struct {
	file     io.Reader
	skipping bool  // it has not yet reached its first line
	left     int64 // to the split's last byte
	done     bool
}

func (r *splitReader) Read(p []byte) (int, error) {
	if r.done {
		return 0, io.EOF
	}
	n, err := r.file.Read(p)
	chunk := p[:n]
	if from := max(r.left, 0); from < int64(n) {
		if end := bytes.IndexByte(chunk[from:], '\n'); end >= 0 {
			chunk, r.done = chunk[:int(from)+end+1], true
		}
	}
	if r.left -= int64(n); r.skipping {
		_, rest, found := bytes.Cut(chunk, []byte("\n"))
		r.skipping, r.done = !found, r.done || !found && r.left < 0
		return copy(p, rest), err
	}
	return len(chunk), err
}

// A Batch is the lines that one mapper gets from NLineInputFormat.
type Batch struct {
	Path    string
	Offsets []int64
	Lines   []string
	End     int64
}

// readBatches cuts a whole file into batches.
func readBatches(split job.Split, linesPerMap int, emit func(Batch)) error {
	if compress.IsCompressed(split.Path) {
		return job.Permanent(errors.New(split.Path + ": NLineInputFormat cannot read a compressed file"))
	}
	file, err := split.Open(0)
	if err != nil {
		return err
	}
	defer file.Close()
	batch := Batch{Path: split.Path}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		if advance > 0 {
			batch.Offsets, batch.End = append(batch.Offsets, batch.End), batch.End+int64(advance)
		}
		return advance, line, err
	})
	for lines.Scan() {
		line := lines.Text()
		if batch.Offsets[len(batch.Lines)] == 0 {
			line = strings.TrimPrefix(line, byteOrderMark)
		}
		if batch.Lines = append(batch.Lines, line); len(batch.Lines) == linesPerMap {
			emit(batch)
			batch = Batch{Path: split.Path, End: batch.End}
		}
	}
	if len(batch.Lines) > 0 {
		emit(batch)
	}
	return lines.Err()
}
