package sql

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/sql/bind"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
	"github.com/howdah-dev/howdah/internal/terminal"
)

func (x *execution) show(s *syntax.Show) error {
	switch s.Kind {
	case syntax.ShowFunctions:
		return x.listLike("function", bind.Functions(), s.Pattern)
	case syntax.ShowDatabases:
		names, err := x.Databases(x.ctx)
		if err != nil {
			return err
		}
		return x.listLike("database_name", names, s.Pattern)
	case syntax.ShowTables, syntax.ShowViews:
		return x.showTables(s)
	}
	t, err := x.findTable(s.Table)
	if err != nil {
		return err
	}
	switch s.Kind {
	case syntax.ShowColumns:
		return x.listLike("field", columnNames(t.Storage.Columns, t.PartitionColumns), s.Pattern)
	case syntax.ShowPartitions:
		names, err := x.matching(t, false, s.Partition)
		if err != nil {
			return err
		}
		return x.list("partition", names)
	case syntax.ShowCreateTable:
		return x.list("createtab_stmt", strings.Split(createStatement(t), "\n"))
	}
	var rows [][]string
	for _, key := range slices.Sorted(maps.Keys(t.Properties)) {
		if s.Pattern == nil || *s.Pattern == key {
			rows = append(rows, []string{key, t.Properties[key]})
		}
	}
	return x.answer([]string{"prpt_name", "prpt_value"}, rows)
}

func (x *execution) showTables(s *syntax.Show) error {
	database := cmp.Or(s.Database.Text, x.database)
	if _, err := x.findDatabase(database); err != nil && !errors.Is(err, catalog.ErrNoCatalog) {
		return err
	}
	list := x.catalog.Tables
	if s.Kind == syntax.ShowViews {
		list = x.catalog.Views
	}
	names, err := list(x.ctx, database)
	if names, err = x.withTemporary(database, names, err); err != nil {
		return err
	}
	return x.listLike("tab_name", slices.Sorted(slices.Values(names)), s.Pattern)
}

// listLike takes both of the wildcards that Hive has had.
func (x *execution) listLike(column string, names []string, pattern *string) error {
	if pattern != nil {
		matches, err := catalog.Matcher(strings.ReplaceAll(*pattern, "%", "*"))
		if err != nil {
			return err
		}
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !matches(name) })
	}
	return x.list(column, names)
}

// A report is the three columns of DESCRIBE.
type report [][]string

func (r *report) add(cells ...string) { *r = append(*r, append(cells, "", "", "")[:3]) }

func (r *report) heading(title string) {
	r.add()
	r.add("# " + title)
}

func (r *report) columns(columns []catalog.Column) {
	for _, c := range columns {
		r.add(c.Name, c.Type, c.Comment)
	}
}

func (r *report) properties(title string, properties catalog.Properties) {
	if len(properties) > 0 {
		r.add(title)
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		r.add("", key, properties[key])
	}
}

func (r *report) storage(stored catalog.Storage) {
	r.add("Location:", stored.Location)
	r.heading("Storage Information")
	r.add("SerDe Library:", stored.SerDe.Class)
	r.add("InputFormat:", stored.InputFormat)
	r.add("OutputFormat:", stored.OutputFormat)
	if stored.Buckets > 0 {
		r.add("Buckets:", terminal.Count(int(stored.Buckets), "bucket"), "by "+strings.Join(stored.BucketColumns, ", "))
	}
	r.properties("Storage Desc Params:", stored.SerDe.Properties)
}

func spellSeconds(seconds int32) string {
	return time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339)
}

func (x *execution) describe(s *syntax.Describe) error {
	t, err := x.findTable(s.Table)
	if err != nil {
		return err
	}
	var r report
	all := slices.Concat(t.Storage.Columns, t.PartitionColumns)
	if s.Column != nil {
		i, err := findColumn(all, *s.Column)
		if err != nil {
			return err
		}
		all = all[i : i+1]
	}
	if r.columns(all); len(t.PartitionColumns) > 0 && s.Column == nil {
		r.heading("Partition Information")
		r.columns(t.PartitionColumns)
	}
	var partition *catalog.Partition
	if len(s.Partition) > 0 {
		if partition, err = x.onePartition(t, s.Partition); err != nil {
			return err
		}
	}
	switch {
	case !s.Detailed || s.Column != nil:
	case partition != nil:
		r.heading("Detailed Partition Information")
		r.add("Partition:", t.PartitionName(partition.Values))
		r.add("CreateTime:", spellSeconds(partition.CreatedSeconds))
		r.properties("Partition Parameters:", partition.Properties)
		r.storage(partition.Storage)
	default:
		r.heading("Detailed Table Information")
		r.add("Database:", t.Database)
		r.add("Owner:", t.Owner)
		r.add("CreateTime:", spellSeconds(t.CreatedSeconds))
		r.add("Table Type:", t.Kind)
		if r.properties("Table Parameters:", t.Properties); t.Kind == catalog.View {
			r.add("View Text:", t.WrittenQuery)
		} else {
			r.storage(t.Storage)
		}
	}
	return x.answer([]string{"col_name", "data_type", "comment"}, r)
}

func (x *execution) describeDatabase(s *syntax.DescribeDatabase) error {
	d, err := x.findDatabase(s.Name.Text)
	if err != nil {
		return placed(s.Name, err)
	}
	names, row := []string{"db_name", "comment", "location", "owner_name"}, []string{d.Name, d.Comment, d.Location, d.Owner}
	if s.Detailed {
		names, row = append(names, "parameters"), append(row, strings.Join(spellProperties(d.Properties), ", "))
	}
	return x.answer(names, [][]string{row})
}
