package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/terminal"
)

// An Import copies the definitions of another metastore's tables. It changes nothing
// there, and copies no files. Every table becomes external, so that dropping it
// here cannot delete what the other still uses. Run again, it adds what is new.
type Import struct {
	From, To  *catalog.Client
	Databases string            // a pattern, as for SHOW DATABASES; empty for all
	Relocate  map[string]string // the new start of each location that has an old one
	DryRun    bool
	// Report is told of each table: what was done with it, or else why it was left out.
	Report func(name, done string, refusal error)
}

// Run fails only if it cannot go on. Tables that are left out go to Report.
func (im Import) Run(ctx context.Context) error {
	wanted, err := catalog.Matcher(cmp.Or(im.Databases, "*"))
	if err != nil {
		return err
	}
	databases, err := im.From.Databases(ctx)
	if err != nil {
		return err
	}
	if databases = slices.DeleteFunc(databases, func(name string) bool { return !wanted(name) }); len(databases) == 0 {
		return fmt.Errorf("the metastore has no database that matches %q", im.Databases)
	}
	for _, database := range databases {
		tables, err := im.database(ctx, database)
		if isRefusal(err) {
			im.Report(database, "", err)
		} else if err != nil {
			return err
		}
		for _, table := range tables {
			done, err := im.table(ctx, database, table)
			if err != nil && !isRefusal(err) {
				return err
			}
			im.Report(database+"."+table, done, err)
		}
	}
	return nil
}

func isRefusal(err error) bool {
	_, is := errors.AsType[*catalog.Error](err)
	return is
}

// relocated takes the longest start that fits.
func (im Import) relocated(location string) (_ string, moved bool) {
	for _, from := range slices.Backward(slices.Sorted(maps.Keys(im.Relocate))) {
		if rest, ok := strings.CutPrefix(location, strings.TrimSuffix(from, "/")); ok && (rest == "" || rest[0] == '/') {
			return strings.TrimSuffix(im.Relocate[from], "/") + rest, true
		}
	}
	return location, false
}

func (im Import) relocate(stored *catalog.Storage) {
	stored.Location, _ = im.relocated(stored.Location)
	if path, set := stored.SerDe.Properties[catalog.SparkPathKey]; set {
		stored.SerDe.Properties[catalog.SparkPathKey], _ = im.relocated(path)
	}
}

// database makes one, whose new tables are to be in this cluster, and lists its tables.
func (im Import) database(ctx context.Context, name string) ([]string, error) {
	d, err := im.From.Database(ctx, name)
	if err != nil {
		return nil, err
	}
	var moved bool
	if d.Location, moved = im.relocated(d.Location); !moved {
		d.Location = ""
	}
	if !im.DryRun {
		if err := tolerate(im.To.CreateDatabase(ctx, *d), true, catalog.Exists); err != nil {
			return nil, err
		}
	}
	return im.From.Tables(ctx, name)
}

func (im Import) table(ctx context.Context, database, name string) (done string, _ error) {
	t, err := im.From.Table(ctx, database, name)
	if err != nil {
		return "", err
	}
	partitions, err := im.convert(ctx, t)
	if err != nil {
		return "", err
	}
	done = "imported"
	switch there, err := im.To.Table(ctx, database, name); {
	case err == nil && (there.Query != t.Query || !samePlace(there.Storage.Location, t.Storage.Location)):
		return "", catalog.Errorf(catalog.Exists, "this cluster has another %s", t)
	case err == nil:
		done = "here already"
	case !errors.Is(err, catalog.Missing):
		return "", err
	case im.DryRun:
		done = "can be imported"
	default:
		if err := im.To.CreateTable(ctx, t); err != nil {
			return "", err
		}
	}
	if len(t.PartitionColumns) > 0 {
		done += ", with " + terminal.Count(len(partitions), "partition")
	}
	if im.DryRun {
		return done, nil
	}
	return done, im.To.AddPartitions(ctx, t, partitions, true)
}

func samePlace(a, b string) bool {
	p, _ := storage.ParsePath(a) // a view has none
	q, _ := storage.ParsePath(b)
	return p == q || q.Authority == "" && p.Name == q.Name
}

// convert makes a table what it is to be here, and returns its partitions.
func (im Import) convert(ctx context.Context, t *catalog.Table) (partitions []*catalog.Partition, err error) {
	switch t.Kind {
	case catalog.View:
		return nil, nil
	case catalog.Managed, catalog.External:
	default:
		return nil, catalog.Errorf(catalog.Invalid, "%s is a %s, which is not supported", t, t.Kind)
	}
	if _, _, err := shapeOf(t); err != nil {
		return nil, catalog.Errorf(catalog.Invalid, "%v", err)
	}
	if len(t.PartitionColumns) > 0 {
		if partitions, err = im.From.AllPartitions(ctx, t); err != nil {
			return nil, err
		}
	}
	for _, p := range partitions {
		if _, err := storageOf(t, p.Storage); err != nil {
			return nil, catalog.Errorf(catalog.Invalid, "partition %s: %v", t.PartitionName(p.Values), err)
		}
		im.relocate(&p.Storage)
	}
	im.relocate(&t.Storage)
	t.Kind, t.Properties[catalog.ExternalKey] = catalog.External, "TRUE"
	return partitions, nil
}
