package sql

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
	"github.com/howdah-dev/howdah/internal/terminal"
)

func (x *execution) alter(s *syntax.Alter) error {
	t, err := x.findTable(s.Table)
	switch {
	case err != nil:
		return err
	case t == x.temporary[t.Name]:
		return s.Table.Errorf("%s is a temporary view; drop it and make it anew", t.Name)
	case s.View && t.Kind != catalog.View:
		return s.Table.Errorf("%s is a table; use ALTER TABLE", t)
	}
	switch action := s.Action.(type) {
	case *syntax.AddPartitions:
		return x.addPartitions(t, action)
	case *syntax.DropPartitions:
		names, err := x.matching(t, false, action.Partitions...) // as in Hive, it is no error if there is none
		if x.Note = terminal.Count(len(names), "partition") + " dropped"; err != nil {
			return err
		}
		return x.catalog.DropPartitions(x.ctx, t, names, true)
	}
	if len(s.Partition) > 0 {
		return x.alterPartition(t, s)
	}
	return x.catalog.AlterTable(x.ctx, t.Database, t.Name, func(t *catalog.Table) error {
		readable := t.Kind != catalog.View && checkDefinition(t) == nil
		if err := x.alterTable(t, s.Action); err != nil || !readable {
			return err
		}
		return checkDefinition(t)
	})
}

func (x *execution) alterTable(t *catalog.Table, action syntax.AlterAction) error {
	switch a := action.(type) {
	case *syntax.Rename:
		t.Database, t.Name = cmp.Or(a.To.Database, t.Database), a.To.Name
		return checkSettled(t)
	case *syntax.UnsetProperties:
		for _, key := range a.Keys {
			if _, set := t.Properties[key]; !set && !a.IfExists {
				return fmt.Errorf("%s has no property %s%s", t, key, syntax.Suggest(key, slices.Sorted(maps.Keys(t.Properties))))
			}
			if key == catalog.ExternalKey {
				return fmt.Errorf("to make %s a managed table, whose files are deleted with it, set %s to FALSE", t, key)
			}
			delete(t.Properties, key)
		}
		return nil
	case *syntax.SetProperties:
		if !a.SerDe {
			maps.Copy(t.Properties, propertiesOf(a.Properties))
			return nil
		}
	}
	if t.Kind == catalog.View {
		return fmt.Errorf("%s is a view; change it with ALTER VIEW ... AS", t)
	}
	switch a := action.(type) {
	case *syntax.AddColumns:
		if !a.Replace {
			return setColumns(t, append(t.Storage.Columns, columnsOf(a.Columns)...))
		}
		return setColumns(t, columnsOf(a.Columns))
	case *syntax.ChangeColumn:
		return changeColumn(t, a)
	case *syntax.SetLocation:
		location, err := x.qualify(a.Location)
		if t.Kind == catalog.Managed && err == nil && location != t.Storage.Location {
			if entries, err := x.visible(location); err != nil {
				return err
			} else if len(entries) > 0 {
				return fmt.Errorf("%s holds files, which dropping %s would delete; first make it external, with SET TBLPROPERTIES ('EXTERNAL'='TRUE')", location, t)
			}
		}
	}
	return x.alterStorage(&t.Storage, action)
}

func (x *execution) alterStorage(stored *catalog.Storage, action syntax.AlterAction) (err error) {
	options := catalog.Properties{}
	maps.Copy(options, stored.SerDe.Properties)
	stored.SerDe.Properties = options
	switch a := action.(type) {
	case *syntax.SetLocation:
		stored.Location, err = x.qualify(a.Location)
		if _, set := options[catalog.SparkPathKey]; set {
			options[catalog.SparkPathKey] = stored.Location
		}
		return err
	case *syntax.SetProperties:
		if a.SerDe {
			maps.Copy(options, propertiesOf(a.Properties))
			return nil
		}
	}
	return errors.New("that cannot be done to one partition; leave out PARTITION (...)")
}

func setColumns(t *catalog.Table, columns []catalog.Column) error {
	if provider := cmp.Or(t.Properties[providerKey], hiveProvider); provider != hiveProvider {
		return fmt.Errorf("%s has a second list of its columns, which is Spark's; change them in Spark", t)
	}
	// Without its own copy, Spark reads the columns as Hive does.
	maps.DeleteFunc(t.Properties, func(key, _ string) bool { return strings.HasPrefix(key, "spark.sql.sources.schema") })
	t.Storage.Columns = columns
	return nil
}

func changeColumn(t *catalog.Table, a *syntax.ChangeColumn) error {
	if slices.Contains(columnNames(t.PartitionColumns), a.From.Text) {
		return a.From.Errorf("%s is a partition column, which cannot be changed", a.From.Text)
	}
	place, err := findColumn(t.Storage.Columns, a.From)
	if err != nil {
		return err
	}
	column := t.Storage.Columns[place]
	if f, _ := formatOf(t.Storage); a.To.Text != column.Name && f.format != plan.Text && f.format != plan.SequenceFile {
		return a.To.Errorf("the files of %s know the column as %s, so under another name it would read as NULL; rename it in a view, or in CREATE TABLE AS", t, column.Name)
	}
	if column.Name, column.Comment = a.To.Text, cmp.Or(a.To.Comment, column.Comment); a.To.Type != nil {
		column.Type = a.To.Type.String()
	}
	others := slices.Delete(t.Storage.Columns, place, place+1)
	if a.First {
		place = 0
	} else if a.After != nil {
		if place, err = findColumn(others, *a.After); err != nil {
			return err
		}
		place++
	}
	return setColumns(t, slices.Insert(others, place, column))
}

func (x *execution) alterPartition(t *catalog.Table, s *syntax.Alter) error {
	partition, err := x.onePartition(t, s.Partition)
	if err != nil {
		return err
	}
	if rename, ok := s.Action.(*syntax.RenamePartition); ok {
		p, _ := partitioningOf(t) // which has just been done without error
		values, err := p.whole(rename.To)
		if err != nil {
			return err
		}
		return x.catalog.RenamePartition(x.ctx, *partition, values)
	}
	if err := x.alterStorage(&partition.Storage, s.Action); err != nil {
		return err
	}
	dropStatistics(partition.Properties)
	return x.catalog.AlterPartitions(x.ctx, t, []*catalog.Partition{partition})
}

func (x *execution) addPartitions(t *catalog.Table, a *syntax.AddPartitions) error {
	p, err := partitioningOf(t)
	if err != nil {
		return err
	}
	known, err := x.spellings(p)
	if err != nil {
		return err
	}
	var added []*catalog.Partition
	for _, item := range a.Partitions {
		values, err := p.whole(item.Spec)
		if err != nil {
			return err
		}
		name, partition := t.PartitionName(values), t.NewPartition(values)
		if partition.Storage.Location, err = x.qualify(cmp.Or(item.Location, partition.Storage.Location)); err != nil {
			return err
		}
		if known[name] == nil {
			added, known[name] = append(added, partition), []string{name}
		} else if !a.IfNotExists {
			return catalog.Errorf(catalog.Exists, "%s has the partition %s already", t, name)
		}
	}
	x.Note = terminal.Count(len(added), "partition") + " added"
	return x.catalog.AddPartitions(x.ctx, t, added, a.IfNotExists)
}
