package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	engine "github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/delimited"
	"github.com/howdah-dev/howdah/internal/format/hivetext"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/orc"
	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/duck"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/render"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A Reading says how some files become a scan's rows. It is plain data, for sending to executors.
type Reading struct {
	Columns    []plan.Field   // all that the table has in its files
	MaxLengths map[string]int // as in [plan.Table]
	Storage    plan.Storage
	Lenient    bool

	Output []plan.Field
	Places []int // of each output, among the table's columns and then its partition columns

	PartitionOf map[string]int // by a file's path
	Values      [][]*string    // of each partition
}

// Splits is the parts of files that one statement reads. An [executor.Task] is one.
type Splits interface {
	Splits() []wire.Split
	File(wire.Split) format.File
	ReadSplits(read func(format.File, format.Split, *format.Progress) error) error
}

// Whole returns the splits that are some whole files.
func Whole(ctx context.Context, store *storage.Store, files ...storage.Info) Splits {
	w := &wholeFiles{ctx: ctx, store: store}
	for _, file := range files {
		w.splits = append(w.splits, wire.Split{Path: file.Path.String(), FileID: file.ID, FileSize: file.Size, Split: format.Split{End: file.Size, Exact: true}})
	}
	return w
}

type wholeFiles struct {
	ctx    context.Context
	store  *storage.Store
	splits []wire.Split
}

func (w *wholeFiles) Splits() []wire.Split { return w.splits }

func (w *wholeFiles) File(split wire.Split) format.File {
	return executor.PinnedFile(w.ctx, w.store, split, func(int) {})
}

func (w *wholeFiles) ReadSplits(read func(format.File, format.Split, *format.Progress) error) error {
	i := 0
	for file := range executor.ReadAhead(w.ctx, w.store, w.splits, executor.SmallFileBytes, func(int) {}) {
		if err := read(file, w.splits[i].Split, new(format.Progress)); err != nil {
			return err
		}
		i++
	}
	return nil
}

// Source tells the engine how the files may be split.
func (r *Reading) Source() *engine.Source {
	source := &engine.Source{Whole: format.IsWhole}
	switch r.Storage.Format {
	case plan.Text:
		source.Inspect = format.Header(r.Storage.HeaderLines).Inspect
	case plan.JSON:
		source.Inspect = format.InspectLines
	case plan.CSV:
		source.Guesses = true
		source.Inspect = func(file format.File) (format.Layout, error) {
			return delimited.Reading{Lenient: r.Lenient}.Inspect(file, r.want())
		}
	default:
		source.Whole = nil
	}
	return source
}

// oneByte reads an option that is a character, or is unset.
func oneByte(option string) (byte, error) {
	if len(option) > 1 {
		return 0, fmt.Errorf("the table's separator or escape %q is longer than one byte, which is not supported", option)
	}
	return (option + "\x00")[0], nil
}

func hiveOptions(s plan.Storage) (o hivetext.Options, err error) {
	o.Null, o.HeaderLines = s.NullText, s.HeaderLines
	targets := []*byte{&o.Separators[0], &o.Separators[1], &o.Separators[2], &o.Escape}
	for i, option := range []string{s.FieldSeparator, s.ElementSeparator, s.KeySeparator, s.Escape} {
		if *targets[i], err = oneByte(option); err != nil {
			break
		}
	}
	return o, err
}

func (r *Reading) opener() (table.Open, error) {
	switch r.Storage.Format {
	case plan.Text, plan.SequenceFile:
		options, err := hiveOptions(r.Storage)
		if options.Lenient = r.Lenient; r.Storage.Format == plan.Text {
			return options.Open, err
		}
		return options.OpenSequence, err
	case plan.CSV:
		return delimited.Reading{Lenient: r.Lenient}.Open, nil
	case plan.JSON:
		return jsonl.Open, nil
	case plan.Avro:
		return avro.Open, nil
	case plan.ORC:
		return orc.Open, nil
	default:
		return nil, fmt.Errorf("there is no format %q", r.Storage.Format)
	}
}

// want returns the row that a format with no schema is read as.
func (r *Reading) want() *table.Type {
	var fields []plan.Field
	for i, column := range r.Columns {
		if byPlace := r.Storage.Format == plan.Text || r.Storage.Format == plan.SequenceFile; byPlace || slices.Contains(r.Places, i) {
			fields = append(fields, column)
		}
	}
	if len(fields) == 0 && r.Storage.Format == plan.CSV { // rows are counted by some column
		fields = []plan.Field{{Name: r.Columns[0].Name, Type: plan.Of(plan.String)}}
	}
	return batch.TableType(plan.Field{Type: plan.StructOf(fields...)})
}

// Query returns the SQL that reads some splits, which have about so many rows.
// The caller must call done once the statement has ended.
func (r *Reading) Query(s *duck.Statement, splits Splits, rows int64) (sql string, done func(), err error) {
	if r.Storage.Format == plan.Parquet {
		return r.parquetQuery(s, splits)
	}
	fields, columns := slices.Clone(r.Output), make([]string, len(r.Output))
	for i, field := range r.Output {
		if columns[i] = field.Name; r.Places[i] >= len(r.Columns) {
			fields[i].Type, columns[i] = plan.Of(plan.String), partitionValue(field.Name, field.Type, r.Lenient)+" AS "+field.Name
		}
	}
	feed := s.Feed(duck.Feed{Fields: fields, Rows: rows, Produce: func(_ context.Context, emit func(*batch.Column) error) error {
		return r.Read(splits, fields, emit)
	}})
	return render.Select(columns...) + " FROM (" + feed + ")", func() {}, nil
}

// Read passes on the splits' rows, in a format other than Parquet. Fields is the
// output with strings for partition columns, or is nil to read no values.
func (r *Reading) Read(splits Splits, fields []plan.Field, emit func(*batch.Column) error) error {
	open, err := r.opener()
	if err != nil {
		return executor.Final(err)
	}
	return splits.ReadSplits(func(file format.File, split format.Split, progress *format.Progress) error {
		fills := make([]filler, len(fields))
		choose := func(schema *table.Type) (err error) {
			schema.Wanted = true
			for i, field := range fields {
				if place := r.Places[i]; place >= len(r.Columns) {
					fills[i] = constant(r.Values[r.PartitionOf[file.Name]][place-len(r.Columns)])
				} else if fills[i], err = fromField(schema, r.placeIn(schema, place), field.Type, r.Lenient); err != nil {
					return misfit(file, r.Columns[place].Name, err)
				} else if characters := r.MaxLengths[r.Columns[place].Name]; characters > 0 {
					fills[i] = atMost(characters, fills[i], r.Lenient)
				}
			}
			return nil
		}
		sizes := make([]int, len(fields)) // in the last batch
		return table.Scan{Open: open, Want: r.want(), Choose: choose}.Read(file, split, progress, func(_ *table.Type, values *table.Vector, n int) error {
			for first := 0; first < n; first += batch.MaxRows {
				rows := batch.New(fields)
				rows.Len = min(n-first, batch.MaxRows)
				for i, column := range rows.Children {
					column.Data = make([]byte, 0, max(rows.Len*column.Width, sizes[i])+sizes[i]/8+8)
					if err := fills[i](column, values, first, first+rows.Len); err != nil {
						return misfit(file, r.Columns[r.Places[i]].Name, err)
					}
					sizes[i] = len(column.Data)
				}
				if err := emit(rows); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// placeIn finds a table's column in a file's schema, or returns -1.
func (r *Reading) placeIn(schema *table.Type, place int) int {
	named := func(t *table.Type) bool { return !strings.HasPrefix(t.Name, "_col") }
	if r.Storage.Format == plan.ORC && !slices.ContainsFunc(schema.Children, named) && place < len(schema.Children) {
		return place // old versions of Hive gave columns no names
	}
	return childNamed(schema, r.Columns[place].Name)
}

func childNamed(t *table.Type, name string) int {
	if exact := slices.IndexFunc(t.Children, func(child *table.Type) bool { return child.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(t.Children, func(child *table.Type) bool { return strings.EqualFold(child.Name, name) })
}

func misfit(file format.File, column string, err error) error {
	return &format.RecordError{File: file.Name, Offset: format.Unknown, Column: column, Err: err}
}

var errNotUTF8 = errors.New("a string is not UTF-8; declare the column as binary, or convert the file")
