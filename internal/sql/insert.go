package sql

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/sql/bind"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/runner"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/terminal"
)

// maxWrittenPartitions is how many one statement may write, so that they can appear in one step.
const maxWrittenPartitions = 10_000

// A write stores a query's rows: first in a hidden folder, and then in their places.
type write struct {
	*change
	partitioning
	query   plan.Node
	target  runner.Target
	fixed   []string // the partition columns' values; empty where the query gives them
	written runner.Written
}

// insert runs every query before it changes any table, so that all see the same rows.
func (x *execution) insert(inserts ...*syntax.Insert) error {
	var writes []*write
	for _, s := range inserts {
		w, err := x.planInsert(s)
		if err != nil {
			return placed(s, err)
		}
		if skip, err := w.isDone(s); err != nil {
			return err
		} else if !skip {
			writes = append(writes, w)
		}
	}
	defer func() {
		for _, w := range writes {
			w.discard()
		}
	}()
	for _, step := range []func(*write) error{(*write).stage, (*write).commit} {
		for _, w := range writes {
			if err := step(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// isDone reports whether IF NOT EXISTS leaves nothing to do.
func (w *write) isDone(s *syntax.Insert) (bool, error) {
	if !s.IfNotExists {
		return false, nil
	}
	if len(w.fixed) == 0 || slices.Contains(w.fixed, "") {
		return false, s.Errorf("IF NOT EXISTS needs a PARTITION with a value for each column")
	}
	names, err := w.matching(w.table, false, s.Partition)
	if len(names) > 0 {
		w.Note = "the partition exists, and was left as it is"
	}
	return len(names) > 0, err
}

func (x *execution) planInsert(s *syntax.Insert) (w *write, err error) {
	if s.Directory != "" {
		return x.planExport(s)
	}
	t, err := x.findStored(s.Table)
	if err != nil {
		return nil, err
	}
	p, err := partitioningOf(t)
	if err != nil {
		return nil, err
	}
	fixed, err := p.fixed(s.Partition)
	if err != nil {
		return nil, err
	}
	query, err := x.bind(s.Query)
	if err != nil {
		return nil, err
	}
	sources, err := arrange(s, slices.Concat(t.Storage.Columns, dynamic(t, fixed)), query.Output())
	if err != nil {
		return nil, err
	}
	if w, err = x.planWrite(t, fixed, sources, query); err == nil {
		w.overwrite = s.Overwrite
	}
	return w, err
}

// dynamic returns the partition columns whose values the query gives.
func dynamic(t *catalog.Table, fixed []string) (columns []catalog.Column) {
	for i, column := range t.PartitionColumns {
		if fixed[i] == "" {
			columns = append(columns, column)
		}
	}
	return columns
}

// arrange returns the query's column for each of the targets, or nil for one that is left out.
func arrange(s *syntax.Insert, targets []catalog.Column, outputs []*plan.Column) ([]*plan.Column, error) {
	if want := cmp.Or(len(s.Columns), len(targets)); len(outputs) != want {
		return nil, s.Query.Errorf("%s takes %s here, and the query gives %d", s.Table, terminal.Count(want, "column"), len(outputs))
	}
	if len(s.Columns) == 0 {
		return outputs, nil
	}
	sources := make([]*plan.Column, len(targets))
	for i, name := range s.Columns {
		place, err := findColumn(targets, name)
		if err != nil {
			return nil, err
		}
		if sources[place] != nil {
			return nil, name.Errorf("%s is named twice", name.Text)
		}
		sources[place] = outputs[i]
	}
	return sources, nil
}

// planWrite converts the query's columns for the table's. With no fixed values, every partition column is dynamic.
func (x *execution) planWrite(t *catalog.Table, fixed []string, sources []*plan.Column, query plan.Node) (*write, error) {
	shape, format, err := shapeOf(t)
	if err != nil {
		return nil, err
	}
	if err := checkWritable(t, format, false); err != nil {
		return nil, err
	}
	w := &write{fixed: fixed}
	if fixed == nil {
		w.fixed = make([]string, len(t.PartitionColumns))
	}
	if w.partitioning, err = partitioningOf(t); err != nil {
		return nil, err
	}
	if w.change, err = x.newChange(t); err != nil {
		return nil, err
	}
	converted := &plan.Project{Input: query}
	for i, column := range slices.Concat(t.Storage.Columns, dynamic(t, w.fixed)) {
		written, bound, _ := typeOf(column) // the shape has checked it
		var value plan.Expr = &plan.Literal{Type: bound}
		if sources[i] != nil {
			if value, err = bind.Assign(sources[i], column.Name, written, shape.Lenient); err != nil {
				return nil, err
			}
		}
		converted.Columns = append(converted.Columns, plan.Assignment{Column: plan.NewColumn(column.Name, bound), Expr: value})
	}
	w.query = converted
	w.target = runner.Target{
		Folder: w.staging.Join("new").String(), Storage: format,
		Columns: shape.Columns, PartitionColumns: fieldsOf(converted.Output()[len(shape.Columns):]),
	}
	return w, nil
}

// planExport treats the folder of INSERT OVERWRITE DIRECTORY as a table that no catalog knows.
func (x *execution) planExport(s *syntax.Insert) (*write, error) {
	query, err := x.bind(s.Query)
	if err != nil {
		return nil, err
	}
	t := &catalog.Table{Database: "directory", Name: s.Directory}
	if t.Storage, err = declare(s.Storage); err != nil {
		return nil, err
	}
	t.Storage.Columns = describeColumns(query.Output())
	named := map[string]bool{}
	for i, column := range t.Storage.Columns {
		if query.Output()[i].Type.Kind == plan.Null {
			t.Storage.Columns[i].Type = plan.Of(plan.String).String()
		}
		if named[column.Name] {
			t.Storage.Columns[i].Name += "_" + strconv.Itoa(i)
		}
		named[t.Storage.Columns[i].Name] = true
	}
	if t.Storage.Location, err = x.locate(s.Directory, s.Local); err != nil {
		return nil, err
	}
	entries, err := x.visible(t.Storage.Location)
	if i := slices.IndexFunc(entries, storage.Info.IsDir); i >= 0 {
		err = fmt.Errorf("%s holds folders, such as %s, so it is not replaced; name one that holds only an earlier result", t.Storage.Location, entries[i].Path.Base())
	}
	if err != nil {
		return nil, err
	}
	w, err := x.planWrite(t, nil, query.Output(), query)
	if err == nil {
		w.overwrite = true
	}
	return w, err
}

// locate is qualify for a path that LOCAL may put on this machine.
func (x *execution) locate(path string, local bool) (string, error) {
	parsed, err := storage.ParsePath(path)
	switch {
	case err != nil:
		return "", err
	case local && parsed.Scheme == "":
		if path, err = filepath.Abs(path); err != nil {
			return "", err
		}
		path = "file://" + filepath.ToSlash(path)
	case local && parsed.Scheme != "file":
		return "", fmt.Errorf("%s is not on this machine; leave out LOCAL", path)
	}
	return x.qualify(path)
}

func (w *write) stage() (err error) {
	if err := w.open(); err != nil {
		return err
	}
	w.written, err = w.runner.Write(w.ctx, w.query, w.target)
	if n := len(w.written.Partitions); err == nil && n > maxWrittenPartitions {
		err = fmt.Errorf("the query gives %d partitions of %s, and one statement may write %d; check the order of its last columns, or write a range at a time", n, w.table, maxWrittenPartitions)
	}
	return err
}

func (w *write) commit() error {
	staged := w.staging.Join("new")
	var deliveries []delivery
	if !slices.Contains(w.fixed, "") { // even with no rows, the table or partition is replaced
		deliveries = append(deliveries, delivery{values: w.fixed, folder: staged})
	}
	for _, name := range w.written.Partitions {
		_, given, err := catalog.ParsePartitionName(name)
		if err != nil {
			return err
		}
		values := slices.Clone(w.fixed)
		for i := range values {
			if values[i] == "" {
				if values[i], err = w.normal(i, given[0]); err != nil {
					return err
				}
				given = given[1:]
			}
		}
		deliveries = append(deliveries, delivery{values: values, folder: staged.Join(name)})
	}
	if err := w.deliver(deliveries, &w.target.Storage); err != nil {
		return err
	}
	w.Rows += w.written.Rows
	w.Note = terminal.Count(w.Rows, "row") + " written"
	return nil
}
