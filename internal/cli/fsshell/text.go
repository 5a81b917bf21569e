package fsshell

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/orc"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/internal/storage"
)

func text(sh *shell, args []string) error {
	return sh.display(args, func(file storage.File) error {
		if err := sh.printAsText(file); err != nil {
			return pathError(file.Info().Path.Name, describe(err))
		}
		return nil
	})
}

// printAsText picks a decoder as Hadoop does: by the first bytes, and then by the extension.
func (sh *shell) printAsText(file storage.File) error {
	r := bufio.NewReaderSize(file, 64<<10)
	peeked, err := r.Peek(5)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	start, codec := string(peeked), compress.ForFile(file.Info().Path.Name)
	switch {
	case strings.HasPrefix(start, "\x1f\x8b"):
		codec = compress.Gzip
	case strings.HasPrefix(start, seqfile.Magic):
		return table.Each(seqfile.Open, formatFile(file), sh.printPairs)
	case strings.HasPrefix(start, avro.Magic):
		return table.Each(avro.Open, formatFile(file), sh.printJSON)
	case strings.HasPrefix(start, parquet.Magic) && len(start) == 5 && start[4] < ' ' && start[4] != '\n':
		return table.Each(parquet.Open, formatFile(file), sh.printJSON)
	case strings.HasPrefix(start, orc.Magic) && endsAsORC(file):
		return table.Each(orc.Open, formatFile(file), sh.printJSON)
	}
	if codec != nil {
		return sh.print(codec.NewReader(r))
	}
	return sh.print(r)
}

// endsAsORC tells such a file from a text that starts with the same letters.
func endsAsORC(file storage.File) bool {
	end := make([]byte, len(orc.Magic))
	_, err := file.ReadAt(end, file.Info().Size-int64(len(end))-1)
	return err == nil && string(end) == orc.Magic && file.Info().Size > 2*int64(len(end))+1
}

// formatFile lends an open file to a format's reader.
func formatFile(file storage.File) format.File {
	type lent struct {
		io.ReaderAt
		io.Closer
	}
	return format.File{
		Name: file.Info().Path.Name, Size: file.Info().Size,
		Open: func(offset int64) (io.ReadCloser, error) {
			_, err := file.Seek(offset, io.SeekStart)
			return io.NopCloser(file), err
		},
		OpenAt: func() (format.ReaderAt, error) { return lent{file, io.NopCloser(nil)}, nil },
	}
}

func (sh *shell) printJSON(schema *table.Type, batch *table.Vector, rows int) error {
	w, err := jsonl.Create(sh.stdout, schema)
	if err != nil {
		return err
	}
	return w.Write(batch, rows)
}

// printPairs prints keys and values as Hadoop's Writables do.
func (sh *shell) printPairs(schema *table.Type, batch *table.Vector, rows int) error {
	var b []byte
	for i := range rows {
		for c, t := range schema.Children {
			b = append(seqfile.AppendText(b, t, batch.Children[c], i), "\t\n"[c])
		}
	}
	_, err := sh.stdout.Write(b)
	return err
}
