package job

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/storage"
)

// Save writes each partition to a file, part-00000, part-00001 and so on, beside an
// empty _SUCCESS. The format is [TSV] unless [Dataset.Format] gave another. The
// directory must not exist, and appears whole or not at all.
func (d Dataset[T]) Save(ctx context.Context, dir string) error {
	if d.operator().files.format.Open == nil {
		return d.Write(ctx, TSV(dir))
	}
	_, err := runAction(ctx, driver.Action{Node: d.node, Sink: wire.ToFiles, Output: dir})
	return err
}

// An Output is a directory and a built-in format for the files in it.
type Output struct {
	dir  string
	sink wire.Sink
}

// TSV is a directory of text files with a record on each line and tabs between its
// fields. Pairs and other nested structs are flattened.
func TSV(dir string) Output { return Output{dir, wire.ToTSV} }

// Write is [Dataset.Save] in a format that the driver chooses.
func (d Dataset[T]) Write(ctx context.Context, out Output) error {
	if out.sink != wire.ToTSV {
		return errors.New("the output is a zero value; make one with job.TSV")
	}
	if _, err := format.NewTSV[T](io.Discard); err != nil {
		return fmt.Errorf("write %s: %w", out.dir, err)
	}
	_, err := runAction(ctx, driver.Action{Node: d.node, Sink: out.sink, Output: out.dir})
	return err
}

// WriteFile lets the driver save one file of its own, such as a model or a report,
// wherever a dataset could be written. The file must not exist, and appears only
// if write returns nil. Small writes should go through a [bufio.Writer].
func WriteFile(ctx context.Context, path string, write func(io.Writer) error) error {
	return withSession(func(s *session) error {
		output, err := commit.Begin(ctx, s.files, path)
		if errors.Is(err, fs.ErrExist) && s.driver.Application != "" && holds(ctx, s.files, path, write) {
			return nil // an earlier attempt at this driver wrote it
		}
		if err != nil {
			return err
		}
		defer s.driver.Janitor.Watch(output)()
		return output.PublishFile(ctx, write)
	})
}

// holds reports whether a file has the very bytes that write gives.
func holds(ctx context.Context, files *storage.Store, path string, write func(io.Writer) error) bool {
	file, err := files.Open(ctx, path)
	if err != nil {
		return false
	}
	defer file.Close()
	stored, wanted := sha256.New(), sha256.New()
	_, err = io.Copy(stored, file)
	return err == nil && write(wanted) == nil && bytes.Equal(stored.Sum(nil), wanted.Sum(nil))
}

// An OutputFormat is a way to write files: one such as [Parquet], or a program's own.
type OutputFormat[T any] struct {
	// Open starts a file. Its writer should gather small writes to w, as a [bufio.Writer] does.
	Open func(t *Task, w io.Writer) (RecordWriter[T], error)
	// A file's name is Prefix, by default "part-", its partition's number and Extension.
	Prefix, Extension string
	// Replication is the files' number of replicas on HDFS, or 0 for the default.
	Replication int

	folder func(T) string // of a record with partition fields
	err    error
}

// A RecordWriter writes one file. Close writes what is left, and is called only if all has gone well.
type RecordWriter[T any] interface {
	Write(record T) error
	Close() error
}

// A fileLayout is how a dataset is saved. The zero value is TSV files in one folder.
type fileLayout[T any] struct {
	format OutputFormat[T]
	route  func(T) string
}

func (o *operator[T]) hasLayout() bool { return o.files.format.Open != nil || o.files.route != nil }

func hasLayout(n *plan.Node) bool { return n.Operator.(interface{ hasLayout() bool }).hasLayout() }

// Format returns the same records, which [Dataset.Save] writes in a format other
// than TSV. Only [Dataset.Route] and [Dataset.Setup] may come between the two.
func (d Dataset[T]) Format(out OutputFormat[T]) Dataset[T] {
	n := d.after("Format", plan.CallerSite())
	if out.err != nil {
		n.Err = out.err
	} else if out.Open == nil {
		n.Err = errors.New("the output format has no Open function")
	} else if name := out.Prefix + "0" + out.Extension; !validFolder(name) || strings.Contains(name, "/") {
		n.Err = fmt.Errorf("files cannot have names like %q; leave out any slash, and any _ or dot at the start", name)
	} else if out.folder != nil {
		n.Err = storable[T]()
	}
	return newDataset(n, &operator[T]{push: d.push, files: fileLayout[T]{out, d.operator().files.route}})
}

// Route returns the same records, each of which is saved in the folder that name
// gives for it, inside the output: "errors", say, or "2027/01". The empty name is
// the output itself. This is Hadoop's named outputs. A task writes a file only where it
// has a record, in up to 10,000 folders.
//
// Only [Dataset.Format] and [Dataset.Setup] may come between it and the action.
func (d Dataset[T]) Route(name func(T) string) Dataset[T] {
	n := d.after("Route", plan.CallerSite())
	n.Err = storable[T]()
	return newDataset(n, &operator[T]{push: d.push, files: fileLayout[T]{d.operator().files.format, name}})
}

// validFolder refuses a name that leads out of the output, or that later jobs would skip.
func validFolder(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || part[0] == '_' || strings.ContainsAny(part, "\x00\\") {
			return false
		}
	}
	return true
}

type tsvWriter[T any] struct{ *format.TSV[T] }

func (w tsvWriter[T]) Close() error { return w.Flush() }

func openTSV[T any](_ *Task, w io.Writer) (RecordWriter[T], error) {
	tsv, err := format.NewTSV[T](w)
	return tsvWriter[T]{tsv}, err
}

// A partFile is one file that a task is writing.
type partFile[T any] struct {
	RecordWriter[T]
	file io.Closer
}

func (f OutputFormat[T]) create(t *executor.Task, folder string) *partFile[T] {
	file, err := t.CreateFile(commit.Name{Folder: folder, Prefix: cmp.Or(f.Prefix, "part-"), Extension: f.Extension}, f.Replication)
	t.Check(err)
	records, err := f.Open(&Task{t}, struct{ io.Writer }{file}) // closing it is not the format's business
	t.Check(err)
	return &partFile[T]{records, file}
}

func (p *partFile[T]) finish(t *executor.Task) {
	t.Check(p.Close())
	t.Check(p.file.Close())
}

func (o *operator[T]) Save(t *executor.Task, asTSV bool) (records int64, err error) {
	out := o.files.format
	if asTSV {
		out = OutputFormat[T]{Open: openTSV[T], folder: format.Folder[T](true)}
	}
	switch route := o.files.route; {
	case route != nil && out.folder != nil:
		return o.saveRouted(t, out, func(record T) string { return strings.TrimPrefix(route(record)+"/"+out.folder(record), "/") })
	case route != nil:
		return o.saveRouted(t, out, route)
	case out.folder != nil:
		return o.saveRouted(t, out, out.folder)
	}
	part := out.create(t, "")
	write := func(record T) error {
		t.Alive()
		return part.Write(record)
	}
	if tsv, ok := part.RecordWriter.(tsvWriter[T]); ok {
		write = tsv.TSV.Write //nolint:staticcheck // through the wrapper it would cost a call for each record
	}
	err = o.push(t, func(record T) {
		if err := write(record); err != nil {
			t.Check(err)
		}
		records++
	})
	if err == nil {
		part.finish(t)
	}
	return records, err
}

// An open file holds buffers, so a task writes its first openFolders at once, and
// sorts the records of any others to write them one after another.
const openFolders, maxFolders = 4, 10_000

func (o *operator[T]) saveRouted(t *executor.Task, out OutputFormat[T], route func(T) string) (records int64, err error) {
	encoder, err := codec.ForValue[T]()
	if err != nil {
		return 0, err
	}
	folders := 0
	create := func(folder string) *partFile[T] {
		if folder != "" && !validFolder(folder) {
			t.Check(executor.Final(fmt.Errorf("Route gave the folder %.100q; no part of its name may be empty, start with _ or a dot, or hold a backslash", folder)))
		}
		if folders++; folders > maxFolders {
			t.Check(executor.Final(fmt.Errorf("Route gave one task more than %d folders; use fewer, or sort by folder first", maxFolders)))
		}
		return out.create(t, strings.Clone(folder))
	}
	open, others := map[string]*partFile[T]{}, t.NewSorter(t.BudgetBytes(), nil)
	var encoded []byte
	err = o.push(t, func(record T) {
		t.Alive()
		folder := route(record)
		part := open[folder]
		if part == nil && len(open) < openFolders {
			part = create(folder)
			open[strings.Clone(folder)] = part
		}
		if records++; part != nil {
			t.Check(part.Write(record))
			return
		}
		encoded = encoder.Append(encoded[:0], record)
		t.Check(others.Add([]byte(folder), encoded))
	})
	if err != nil {
		return 0, err
	}
	for _, part := range open {
		part.finish(t)
	}
	sorted, err := others.Sorted()
	if err != nil {
		return 0, err
	}
	for key, value, more := sorted.Next(); more; {
		folder := string(key)
		part := create(folder)
		for ; more && string(key) == folder; key, value, more = sorted.Next() {
			record, err := encoder.Decode(value)
			t.Check(err)
			t.Check(part.Write(record))
		}
		part.finish(t)
	}
	return records, sorted.Err()
}
