// Package merge joins whole files of one kind into one that has the same rows, in the same order.
//
// Text, Avro, SequenceFile and Parquet are merged. A file's first bytes say which it
// is, and its extension which codec text has. No value is parsed and written anew.
package merge

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"strings"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/orc"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
)

// Unsaid is the number of lines in a header when the user has given none.
const Unsaid = -1

// Options are what files cannot say of themselves.
type Options struct {
	// HeaderLines start each text file, and only the first file's are kept.
	HeaderLines int
}

// A Summary says what a file holds.
type Summary struct {
	table.Digest
	// FirstLine is set for text in which it could be a header that the user has not mentioned.
	FirstLine string
}

// Inspect reads a whole file that is not empty. One that cannot be merged gives [format.ErrUnreadable].
func (o Options) Inspect(file format.File) (s Summary, _ error) {
	m, err := o.merger(file, nil)
	if err != nil {
		return s, err
	}
	s.Digest, err = table.Merge(m, file)
	if text, isText := m.(*textMerger); isText {
		s.FirstLine = text.firstLine
	}
	return s, err
}

// Merge writes files of one Kind as one, and returns the digest that that must have.
func (o Options) Merge(out io.Writer, files iter.Seq[format.File]) (total table.Digest, err error) {
	var m table.Merger
	for file := range files {
		if m == nil {
			if m, err = o.merger(file, out); err != nil {
				return total, err
			}
		}
		d, err := table.Merge(m, file)
		if err != nil {
			return total, err
		}
		if total.Kind != "" && d.Kind != total.Kind {
			return total, fmt.Errorf("%w %s with the files before it: its header, schema or codec differs", format.ErrUnreadable, file.Name)
		}
		total = table.Digest{Kind: d.Kind, Rows: total.Rows + d.Rows, Sum: total.Sum + d.Sum}
	}
	if m == nil {
		return total, errors.New("there are no files to merge")
	}
	return total, m.Close()
}

func (o Options) merger(file format.File, out io.Writer) (table.Merger, error) {
	stream, err := file.Open(0)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	head, err := io.ReadAll(io.LimitReader(stream, int64(len(parquet.Magic)+1)))
	switch head := string(head); {
	case err != nil:
		return nil, err
	case strings.HasPrefix(head, avro.Magic):
		return avro.NewMerger(out), nil
	case strings.HasPrefix(head, seqfile.Magic):
		return seqfile.NewMerger(out), nil
	case head == parquet.Magic+"\x15" || path.Ext(file.Name) == ".parquet": // a page or a footer follows the magic
		return parquet.NewMerger(out), nil
	case strings.HasPrefix(head, orc.Magic) && len(head) > len(orc.Magic) && head[len(orc.Magic)] < ' ' || path.Ext(file.Name) == ".orc":
		return nil, fmt.Errorf("%w %s: it is ORC, which Howdah does not write", format.ErrUnreadable, file.Name)
	}
	return &textMerger{out: out, headerLines: o.HeaderLines}, nil
}

// Extension returns the end of a name that says what a file holds, such as ".csv.gz" or ".snappy.parquet".
func Extension(name string) string {
	last := suffix(name)
	if before := suffix(strings.TrimSuffix(name, last)); last != "" && (compress.ForFile(last) != nil || strings.Contains(innerCodecs, before+".")) {
		return before + last
	}
	return last
}

// innerCodecs are what Spark puts before the extension of a format that compresses itself.
const innerCodecs = ".snappy.gz.zstd.lz4.lz4raw.lz4hadoop.lzo.brotli.zlib.deflate."

// suffix takes a counter or a date, as in "events.20260301" or "part-0.c000", for part of the name.
func suffix(name string) string {
	ext := path.Ext(name)
	if ext == "." || compress.ForFile(ext) == nil && strings.Trim(strings.ToLower(ext), "abcdefghijklmnopqrstuvwxyz") != "." {
		return ""
	}
	return ext
}
