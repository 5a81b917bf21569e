package format

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ErrUnreadable marks a file that is not in the format asked for: it is
// compressed or binary, or lacks the header. Trying again cannot help.
var ErrUnreadable = errors.New("cannot read")

var errTooLong = fmt.Errorf("the record is longer than the limit of %d MiB; "+
	"look there for a missing line end or a quote that is never closed", MaxRecordBytes>>20)

// maxLineCountBytes bounds the rereading that a line number costs.
const maxLineCountBytes = 4 << 30

// A RecordError is a fault at one place in a file.
type RecordError struct {
	File string
	// Line counts from 1. It is 0 in a CSV split that guessed its start, whose
	// errors may not be real, and beyond the first 4 GiB of a file.
	Line int64
	// Offset counts bytes from 0, after decompression. It is Unknown in a UTF-16 file.
	Offset int64
	Column string // empty if no one column is at fault
	Err    error
}

func (e *RecordError) Error() string {
	var place []string
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	}
	if e.Offset != Unknown {
		place = append(place, fmt.Sprintf("byte %d", e.Offset))
	}
	if e.Column != "" {
		place = append(place, "column "+excerpt(e.Column))
	}
	if place == nil {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s: %s: %v", e.File, strings.Join(place, ", "), e.Err)
}

func (e *RecordError) Unwrap() error { return e.Err }

func unreadable(file File, format string, args ...any) error {
	return fmt.Errorf("%w %s: %s", ErrUnreadable, file.Name, fmt.Sprintf(format, args...))
}

// excerpt quotes the start of a user's text for a message.
func excerpt(s string) string {
	const maxBytes = 120
	if len(s) > maxBytes {
		return strconv.Quote(s[:maxBytes]) + "..."
	}
	return strconv.Quote(s)
}

// FaultAt places a fault at the offset that [EachLine] gave a line of a split.
func FaultAt(file File, split Split, offset int64, column string, fault error) error {
	return withLine(file, split, &RecordError{File: file.Name, Offset: offset, Column: column, Err: fault})
}

// withLine adds the line number to a RecordError by reading the file up to it.
func withLine(file File, split Split, err error) error {
	fault, ok := errors.AsType[*RecordError](err)
	if !ok {
		return err
	}
	before, blocksErr := decodedBefore(file, split)
	if fault.Offset += before; blocksErr != nil {
		fault.Offset = Unknown
	}
	if fault.Offset > maxLineCountBytes || fault.Offset == Unknown {
		return err
	}
	c := newChunks(file, 0, file.Size)
	defer c.close()
	layout, countErr := sniff(c)
	if countErr != nil {
		return err
	}
	c.end = fault.Offset + 1
	var p Progress
	switch countErr = c.each(&p, lineConsumer(&p, func(string) {})); {
	case countErr == nil:
		fault.Line = p.Records
	case errors.Is(countErr, errTooLong):
		fault.Line = p.Records + 1
	default:
		return err
	}
	if layout.UTF16 {
		fault.Offset = Unknown // it counted decoded bytes, which the user cannot see
	}
	return err
}
