package streaming

import (
	"bytes"
	"io"
	"strings"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/orc"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/job"
)

// The input formats whose files are not text, by the names of their Java classes.
const (
	sequenceInput       = "SequenceFileInputFormat"
	sequenceAsTextInput = "SequenceFileAsTextInputFormat"
	avroInput           = "AvroAsTextInputFormat"
	parquetInput        = "MapredParquetInputFormat"
	orcInput            = "OrcInputFormat"
)

var tableInputs = map[string]table.Open{
	sequenceInput: seqfile.Open, sequenceAsTextInput: seqfile.Open, avroInput: avro.Open, parquetInput: parquet.Open, orcInput: orc.Open,
}

// readTable gives add the records of a split. A row is a line of JSON: the key in Avro, as in Hadoop, and else the value.
func readTable(class string, split job.Split, add func(key, value string) error) error {
	file := format.File{Name: split.Path, Size: split.FileSize, Open: split.Open}
	file.OpenAt = func() (format.ReaderAt, error) { return reopener{split}, nil }
	var text bytes.Buffer
	use := func(schema *table.Type, batch *table.Vector, rows int) error {
		text.Reset()
		w, err := jsonl.Create(&text, schema)
		if err == nil {
			err = w.Write(batch, rows)
		}
		for rest := text.String(); rest != "" && err == nil; {
			var row string
			if row, rest, _ = strings.Cut(rest, "\n"); class == avroInput {
				err = add(row, "")
			} else {
				err = add("", row)
			}
		}
		return err
	}
	if class == sequenceInput || class == sequenceAsTextInput {
		use = func(schema *table.Type, batch *table.Vector, rows int) (err error) {
			spell := func(column, row int) string {
				t, v := schema.Children[column], batch.Children[column]
				if t.Kind == table.String || t.Kind == table.Bytes && class == sequenceInput {
					return v.Strings[row]
				}
				return table.View(seqfile.AppendText(nil, t, v, row))
			}
			for row := 0; row < rows && err == nil; row++ {
				err = add(spell(0, row), spell(1, row))
			}
			return err
		}
	}
	return table.Scan{Open: tableInputs[class]}.Read(file, format.Split{Start: split.Start, End: split.End}, new(format.Progress), use)
}

// A reopener reads any range of a split's file.
type reopener struct{ split job.Split }

func (r reopener) ReadAt(p []byte, offset int64) (int, error) {
	stream, err := r.split.Open(min(offset, r.split.FileSize))
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	n, err := io.ReadFull(stream, p[:min(int64(len(p)), max(r.split.FileSize-offset, 0))])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (reopener) Close() error { return nil }

// format returns how the part files are written.
func (o Output) format() job.OutputFormat[pair] {
	if o.Sequence == "" {
		return job.OutputFormat[pair]{Extension: o.Extension, Open: o.open}
	}
	options := []job.FileOption{job.Compress(o.Codec)}
	if o.Sequence == "RECORD" {
		options = append(options, job.EachValue())
	}
	if o.Sequence == "NONE" {
		options = nil
	}
	return job.SequenceFile[string, string](options...)
}
