package sql

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/sql/output"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/scalar"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A partitioning knows the types of a table's partition columns, by which 01 and 1 may be the same value.
type partitioning struct {
	table   *catalog.Table
	types   []plan.Type
	written []*syntax.Type
}

func partitioningOf(t *catalog.Table) (p partitioning, _ error) {
	p.table = t
	for _, column := range t.PartitionColumns {
		written, bound, err := typeOf(column)
		if err != nil {
			return p, err
		}
		p.types, p.written = append(p.types, bound), append(p.written, written)
	}
	return p, nil
}

// normal gives the one spelling of a column's value. As in Hive, the empty string is NULL.
func (p partitioning) normal(column int, text string) (string, error) {
	if text == "" || text == format.NullPartition {
		return format.NullPartition, nil
	}
	spelled, ok := normalText(p.types[column], text)
	if sizes := p.written[column].Sizes; p.types[column].Kind == plan.String && len(sizes) > 0 {
		ok = utf8.RuneCountInString(text) <= sizes[0]
	}
	if c := p.table.PartitionColumns[column]; !ok {
		return text, fmt.Errorf("%q does not fit the partition column %s, whose type is %s", text, c.Name, c.Type)
	}
	return spelled, nil
}

func normalText(t plan.Type, text string) (string, bool) {
	switch t.Kind {
	case plan.TinyInt, plan.SmallInt, plan.Int, plan.BigInt:
		n, err := strconv.ParseInt(text, 10, 8<<(t.Kind-plan.TinyInt))
		return strconv.FormatInt(n, 10), err == nil
	case plan.Boolean:
		text = strings.ToLower(text)
		return text, text == "true" || text == "false"
	case plan.Float:
		x, err := strconv.ParseFloat(text, 32)
		return output.Text(float32(x), t), err == nil
	case plan.Double:
		x, err := strconv.ParseFloat(text, 64)
		return output.Text(x, t), err == nil
	case plan.Decimal:
		return scalar.ExactDecimal(text, t.Precision, t.Scale)
	case plan.Date:
		day, err := time.Parse("2006-1-2", text)
		return output.Text(day, t), err == nil
	case plan.Timestamp:
		if !strings.Contains(text, " ") {
			text += " 0:0:0"
		}
		at, err := time.Parse("2006-1-2 15:4:5", text)
		return output.Text(at, t), err == nil
	}
	return text, true
}

// normalValues leaves a value that does not fit its column as it is.
func (p partitioning) normalValues(name string) ([]string, error) {
	_, values, err := catalog.ParsePartitionName(name)
	if err == nil && len(values) != len(p.types) {
		err = fmt.Errorf("the partition %s does not have the partition columns of %s", name, p.table)
	}
	if err != nil {
		return nil, err
	}
	for i := range values {
		values[i], _ = p.normal(i, values[i])
	}
	return values, nil
}

// A term is one item of PARTITION (...).
type term struct {
	column int
	op     string
	value  string // empty if it is left to the query
}

func (p partitioning) terms(spec syntax.PartitionSpec) (terms []term, _ error) {
	for _, item := range spec {
		if len(p.types) == 0 {
			return nil, item.Column.Errorf("%s has no partitions", p.table)
		}
		column, err := findColumn(p.table.PartitionColumns, item.Column)
		if err != nil {
			return nil, item.Column.Errorf("%s is not partitioned by %s, but by %s", p.table, item.Column.Text, strings.Join(columnNames(p.table.PartitionColumns), ", "))
		}
		next := term{column: column, op: cmp.Or(item.Op, "=")}
		if item.Value != nil && item.Value.Kind == syntax.NullLiteral {
			next.value = format.NullPartition
		} else if item.Value != nil {
			if next.value, err = p.normal(column, item.Value.Text); err != nil {
				return nil, placed(item.Value, err)
			}
		}
		if next.op == "=" && slices.ContainsFunc(terms, func(t term) bool { return t.column == column && t.op == "=" }) {
			return nil, item.Column.Errorf("%s is named twice", item.Column.Text)
		}
		terms = append(terms, next)
	}
	return terms, nil
}

// fixed gives a value for each partition column, which is empty where the clause gives none.
func (p partitioning) fixed(spec syntax.PartitionSpec) ([]string, error) {
	terms, err := p.terms(spec)
	values := make([]string, len(p.types))
	for _, t := range terms {
		values[t.column] = t.value
	}
	return values, err
}

// whole is fixed for a clause that must name one partition.
func (p partitioning) whole(spec syntax.PartitionSpec) ([]string, error) {
	values, err := p.fixed(spec)
	if i := slices.Index(values, ""); err == nil && i >= 0 {
		err = fmt.Errorf("%s is partitioned by %s, so PARTITION (...) must give that a value", p.table, p.table.PartitionColumns[i].Name)
	}
	return values, err
}

func (p partitioning) holds(t term, values []string) bool {
	value := values[t.column]
	switch t.op {
	case "=":
		return value == t.value
	case "<>":
		return value != t.value && (value != format.NullPartition || t.value == format.NullPartition)
	}
	if value == format.NullPartition || t.value == format.NullPartition {
		return false
	}
	order := strings.Compare(value, t.value) // which is right for dates and times too
	if p.types[t.column].IsNumeric() {
		a, _, badA := big.ParseFloat(value, 10, 256, big.ToNearestEven)
		b, _, badB := big.ParseFloat(t.value, 10, 256, big.ToNearestEven)
		if badA != nil || badB != nil {
			return false
		}
		order = a.Cmp(b)
	}
	return order < 0 && t.op[0] == '<' || order > 0 && t.op[0] == '>' || order == 0 && len(t.op) == 2
}

// matching returns the names of the partitions that meet any of the clauses. With mustMatch, each must be met.
func (x *execution) matching(t *catalog.Table, mustMatch bool, specs ...syntax.PartitionSpec) (matched []string, _ error) {
	p, err := partitioningOf(t)
	if err != nil {
		return nil, err
	}
	if len(p.types) == 0 {
		return nil, fmt.Errorf("%s has no partitions", t)
	}
	names, err := x.catalog.PartitionNames(x.ctx, t)
	if err != nil {
		return nil, err
	}
	values := make([][]string, len(names))
	for i, name := range names {
		if values[i], err = p.normalValues(name); err != nil {
			return nil, err
		}
	}
	for _, spec := range specs {
		terms, err := p.terms(spec)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(terms, func(t term) bool { return t.value == "" }); i >= 0 {
			return nil, spec[i].Column.Errorf("%s needs a value here", spec[i].Column.Text)
		}
		before := len(matched)
		for i, name := range names {
			if !slices.ContainsFunc(terms, func(t term) bool { return !p.holds(t, values[i]) }) {
				matched = append(matched, name)
			}
		}
		if mustMatch && len(spec) > 0 && len(matched) == before {
			return nil, spec[0].Column.Errorf("%s has no such partition; see SHOW PARTITIONS", t)
		}
	}
	slices.Sort(matched)
	return slices.Compact(matched), nil
}

// onePartition returns the partition that a clause names.
func (x *execution) onePartition(t *catalog.Table, spec syntax.PartitionSpec) (*catalog.Partition, error) {
	p, err := partitioningOf(t)
	if err == nil {
		_, err = p.whole(spec)
	}
	if err != nil {
		return nil, err
	}
	names, err := x.matching(t, true, spec)
	if err != nil {
		return nil, err
	}
	found, err := x.catalog.Partitions(x.ctx, t, names)
	if err == nil && len(found) != 1 {
		err = fmt.Errorf("%s has %d partitions with these values: %s", t, len(found), strings.Join(names, ", "))
	}
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// spellings maps the normal name of each partition to the names under which the catalog has it.
func (x *execution) spellings(p partitioning) (map[string][]string, error) {
	names, err := x.catalog.PartitionNames(x.ctx, p.table)
	known := make(map[string][]string, len(names))
	for _, name := range names {
		values, err := p.normalValues(name)
		if err != nil {
			return nil, err
		}
		normal := p.table.PartitionName(values)
		known[normal] = append(known[normal], name)
	}
	return known, err
}

// claims says which of a table's partitions read each folder.
type claims struct {
	at    map[storage.Path][]string
	below map[storage.Path]string // one whose folder is inside
}

func (x *execution) claimsOn(t *catalog.Table) (claims, error) {
	c := claims{map[storage.Path][]string{}, map[storage.Path]string{}}
	if len(t.PartitionColumns) == 0 {
		return c, nil
	}
	partitions, err := x.catalog.AllPartitions(x.ctx, t)
	for _, p := range partitions {
		name := t.PartitionName(p.Values)
		folder, _ := storage.ParsePath(p.Storage.Location) // a partition has one
		for c.at[folder] = append(c.at[folder], name); folder != folder.Dir(); folder = folder.Dir() {
			c.below[folder.Dir()] = name
		}
	}
	return c, err
}

// rival returns a partition, other than the one named, whose files overlap those at a location.
func (c claims) rival(location, own string) string {
	folder, _ := storage.ParsePath(location)
	for name := c.below[folder]; ; folder = folder.Dir() {
		for _, other := range c.at[folder] {
			if other != own {
				name = other
			}
		}
		if name != "" || folder == folder.Dir() {
			return name
		}
	}
}

// checkApart refuses to change the files of a partition if they are also another's.
func (x *execution) checkApart(t *catalog.Table, partitions []*catalog.Partition) error {
	c, err := x.claimsOn(t)
	for _, p := range partitions {
		name := t.PartitionName(p.Values)
		if other := c.rival(p.Storage.Location, name); other != "" {
			return fmt.Errorf("the partition %s at %s would share its files with %s; give one a folder of its own, with ADD PARTITION or SET LOCATION", name, p.Storage.Location, other)
		}
	}
	return err
}
