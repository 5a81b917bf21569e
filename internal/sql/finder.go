package sql

import (
	"cmp"
	"context"
	"fmt"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// A partitionFinder asks the catalog for only those partitions that a query
// reads, and for each once, so that all its scans of a table agree.
type partitionFinder struct {
	catalog *catalog.Client
	table   *catalog.Table
	spelled map[string]string          // the catalog's name for each of ours
	found   map[string]*plan.Partition // nil for one that has been dropped
}

// list returns all the partitions, with only their names and values.
func (f *partitionFinder) list(ctx context.Context) (all []plan.Partition, _ error) {
	names, err := f.catalog.PartitionNames(ctx, f.table)
	for _, name := range names {
		_, texts, err := catalog.ParsePartitionName(name)
		if err != nil || len(texts) != len(f.table.PartitionColumns) {
			return nil, cmp.Or(err, fmt.Errorf("the partition %s does not have the partition columns of %s", name, f.table))
		}
		p := f.named(texts)
		all, f.spelled[p.Name] = append(all, p), name
	}
	return all, err
}

func (f *partitionFinder) named(texts []string) plan.Partition {
	p := plan.Partition{Name: f.table.PartitionName(texts), Values: make([]*string, len(texts))}
	for i := range texts {
		if texts[i] != format.NullPartition {
			p.Values[i] = &texts[i]
		}
	}
	return p
}

// locate is [plan.Table.Locate].
func (f *partitionFinder) locate(ctx context.Context, wanted []plan.Partition) (located []plan.Partition, _ error) {
	var names []string
	for _, p := range wanted {
		if _, asked := f.found[p.Name]; !asked {
			names = append(names, f.spelled[p.Name])
		}
	}
	fetched, err := f.catalog.Partitions(ctx, f.table, names)
	if err != nil {
		return nil, err
	}
	for _, stored := range fetched {
		p := f.named(stored.Values)
		if f.spelled[p.Name] == "" {
			return nil, fmt.Errorf("the catalog gives %s a partition %s under another name", f.table, p.Name)
		}
		if p.Storage, err = storageOf(f.table, stored.Storage); err != nil {
			return nil, fmt.Errorf("partition %s: %w", p.Name, err)
		}
		p.Location, f.found[p.Name] = stored.Storage.Location, &p
	}
	for _, p := range wanted {
		if found := f.found[p.Name]; found != nil {
			located = append(located, *found)
		} else {
			f.found[p.Name] = nil
		}
	}
	return located, nil
}
