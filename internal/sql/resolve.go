package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/sql/bind"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

// lenientKey is the table property that makes NULL of a value that does not fit its column.
const lenientKey = "howdah.lenient"

// Properties of a view, by Spark's names, so that each reads the other's.
const (
	viewDatabaseKey     = "view.default.database"
	viewNamespaceKey    = "view.catalogAndNamespace.part.1"
	viewOutputCountKey  = "view.query.out.numCols"
	viewOutputKeyPrefix = "view.query.out.col."
)

func isOn(properties catalog.Properties, key string) bool {
	return strings.EqualFold(properties[key], "true")
}

// lookUp finds a table or view. A temporary view hides a table of the current database, and of the one in which it was made.
func (x *execution) lookUp(name syntax.TableName) (*catalog.Table, error) {
	database := cmp.Or(name.Database, x.database)
	if view := x.temporary[name.Name]; view != nil && (database == x.database || database == view.Database) {
		return view, nil
	}
	t, err := x.catalog.Table(x.ctx, database, name.Name)
	if !errors.Is(err, catalog.Missing) {
		return t, err
	}
	if _, err := x.findDatabase(database); err != nil {
		return nil, err
	}
	names, _ := x.Tables(x.ctx, database) // only to suggest one
	return nil, catalog.Errorf(catalog.Missing, "there is no table %s.%s%s", database, name.Name, syntax.Suggest(name.Name, names))
}

func (x *execution) findTable(name syntax.TableName) (*catalog.Table, error) {
	t, err := x.lookUp(name)
	return t, placed(name, err)
}

// findStored is findTable for a statement about files.
func (x *execution) findStored(name syntax.TableName) (*catalog.Table, error) {
	t, err := x.findTable(name)
	if err == nil && t.Kind == catalog.View {
		err = name.Errorf("%s is a view, and has no files", name)
	}
	return t, err
}

func (x *execution) findDatabase(name string) (*catalog.Database, error) {
	d, err := x.catalog.Database(x.ctx, name)
	if errors.Is(err, catalog.Missing) {
		names, _ := x.catalog.Databases(x.ctx) // only to suggest one
		err = catalog.Errorf(catalog.Missing, "there is no database %s%s", name, syntax.Suggest(name, names))
	}
	return d, err
}

// Table implements [bind.Resolver].
func (x *execution) Table(database, name string) (relation bind.Relation, err error) {
	key := database + "." + name
	if known, ok := x.relations[key]; ok {
		return known, nil
	}
	t, err := x.lookUp(syntax.TableName{Database: database, Name: name})
	switch {
	case err != nil:
	case t.Kind == catalog.View:
		relation.View = viewOf(t)
	default:
		relation.Table, err = x.scanOf(t)
		for _, column := range t.Storage.Columns {
			if strings.HasPrefix(column.Type, "char(") {
				relation.Padded = append(relation.Padded, column.Name)
			}
		}
	}
	if err == nil {
		x.relations[key] = relation
	}
	return relation, err
}

// anyStar finds a * that may stand for columns, and not that of count(*) or of a product.
const anyStar = `(?i)(\b(select|distinct|all)|[,./])\s*\*`

func viewOf(t *catalog.Table) *bind.View {
	view := &bind.View{Text: cmp.Or(t.Query, t.WrittenQuery), Database: cmp.Or(t.Properties[viewNamespaceKey], t.Properties[viewDatabaseKey], t.Database)}
	view.Columns = columnNames(t.Storage.Columns, t.PartitionColumns)
	// A * stands for the columns that there were when the view was made. Hive writes them out, and we pick them by name.
	var outputs []string
	for i := range view.Columns {
		if name := t.Properties[viewOutputKeyPrefix+strconv.Itoa(i)]; name != "" {
			outputs = append(outputs, syntax.QuoteName(name))
		}
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(outputs))); len(distinct) == len(view.Columns) && regexp.MustCompile(anyStar).MatchString(view.Text) {
		view.Text = fmt.Sprintf("SELECT %s FROM (%s\n) stored", strings.Join(outputs, ", "), view.Text)
	}
	return view
}

func columnNames(lists ...[]catalog.Column) (names []string) {
	for _, column := range slices.Concat(lists...) {
		names = append(names, column.Name)
	}
	return names
}

func typeOf(column catalog.Column) (*syntax.Type, plan.Type, error) {
	written, err := syntax.ParseType(column.Type)
	var bound plan.Type
	if err == nil {
		bound, err = bind.Type(written)
	}
	if inner, ok := errors.AsType[*syntax.Error](err); ok { // whose position is in the type, not the script
		err = fmt.Errorf("column %s has the type %s: %w", column.Name, column.Type, inner.Err)
	}
	return written, bound, err
}

func fieldsFor(columns []catalog.Column) ([]plan.Field, error) {
	fields := make([]plan.Field, len(columns))
	for i, column := range columns {
		_, bound, err := typeOf(column)
		if err != nil {
			return nil, err
		}
		fields[i] = plan.Field{Name: column.Name, Type: bound}
	}
	return fields, nil
}

// shapeOf describes a table's rows, with no partitions. It refuses a table that could be misread.
func shapeOf(t *catalog.Table) (shape *plan.Table, storage plan.Storage, err error) {
	if storage, err = storageOf(t, t.Storage); err != nil {
		return nil, storage, err
	}
	shape = &plan.Table{Name: t.String(), Lenient: isOn(t.Properties, lenientKey)}
	if shape.Columns, err = fieldsFor(t.Storage.Columns); err == nil {
		shape.PartitionColumns, err = fieldsFor(t.PartitionColumns)
	}
	if err != nil {
		return nil, storage, fmt.Errorf("%s: %w", t, err)
	}
	return shape, storage, nil
}

func (x *execution) scanOf(t *catalog.Table) (*plan.Table, error) {
	table, storage, err := shapeOf(t)
	if err = cmp.Or(err, checkSettled(t)); err != nil {
		return nil, err
	}
	if table.Unchanged, err = x.watch(t); err != nil {
		return nil, err
	}
	table.MaxLengths = map[string]int{}
	for _, column := range t.Storage.Columns {
		if written, bound, _ := typeOf(column); bound.Kind == plan.String && len(written.Sizes) > 0 { // the shape has checked it
			table.MaxLengths[column.Name] = written.Sizes[0]
		}
	}
	if len(t.PartitionColumns) == 0 {
		table.Partitions = []plan.Partition{{Location: t.Storage.Location, Storage: storage}}
		return table, nil
	}
	finder := &partitionFinder{catalog: x.catalog, table: t, spelled: map[string]string{}, found: map[string]*plan.Partition{}}
	table.Partitions, err = finder.list(x.ctx)
	table.Locate = finder.locate
	return table, err
}

// Path implements [bind.Resolver].
func (x *execution) Path(kind, path string) (*plan.Table, error) {
	return x.runner.Describe(x.ctx, path, plan.Format(kind))
}

// Databases lists the names of the databases.
func (s *Session) Databases(ctx context.Context) ([]string, error) { return s.catalog.Databases(ctx) }

// Tables lists the names of a database's tables and views. The current one's include the temporary views.
func (s *Session) Tables(ctx context.Context, database string) ([]string, error) {
	names, err := s.catalog.Tables(ctx, database)
	return s.withTemporary(database, names, err)
}

func (s *Session) withTemporary(database string, names []string, err error) ([]string, error) {
	if database != s.database {
		return names, err
	}
	if errors.Is(err, catalog.ErrNoCatalog) && len(s.temporary) > 0 {
		err = nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(s.temporary))))), err
}

// Columns lists those of a table or view. An empty database is the current one.
func (s *Session) Columns(ctx context.Context, database, table string) ([]catalog.Column, error) {
	t := s.temporary[table]
	if t == nil || database != "" {
		var err error
		if t, err = s.catalog.Table(ctx, cmp.Or(database, s.database), table); err != nil {
			return nil, err
		}
	}
	return slices.Concat(t.Storage.Columns, t.PartitionColumns), nil
}
