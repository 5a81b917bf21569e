package sql

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/terminal"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	// abandonedAfter is the age past which a staging folder can only be that of a statement that was killed.
	abandonedAfter = 7 * 24 * time.Hour
	listingsAtOnce = 16
)

// repair makes the catalog agree with a table's folders.
func (x *execution) repair(s *syntax.Repair) error {
	t, err := x.findStored(s.Table)
	if err != nil {
		return err
	}
	if s.Add || s.Drop {
		if err := x.tidy(t); err != nil {
			return err
		}
	}
	if len(t.PartitionColumns) == 0 {
		return nil
	}
	unknown, err := x.unknownPartitions(t)
	if err != nil {
		return err
	}
	var gone []string
	if s.Drop || !s.Add {
		if gone, err = x.vanishedPartitions(t); err != nil {
			return err
		}
	}
	switch {
	case !s.Add && !s.Drop:
		var rows [][]string
		for _, p := range unknown {
			rows = append(rows, []string{t.PartitionName(p.Values), "not in the catalog"})
		}
		for _, name := range gone {
			rows = append(rows, []string{name, "has no folder"})
		}
		return x.answer([]string{"partition", "fault"}, rows)
	case !s.Add:
		unknown = nil
	}
	x.Note = fmt.Sprintf("%s added, %d dropped", terminal.Count(len(unknown), "partition"), len(gone))
	if err := x.catalog.DropPartitions(x.ctx, t, gone, false); err != nil {
		return err
	}
	return x.catalog.AddPartitions(x.ctx, t, unknown, true)
}

// tidy clears up after writes that were killed.
func (x *execution) tidy(t *catalog.Table) error {
	if t.Properties[unsettledKey] != "" {
		if err := x.settle(t); err != nil {
			return err
		}
		x.Note = "a write that was cut short has been undone"
	}
	entries, _ := x.files.List(x.ctx, t.Storage.Location) // what cannot be cleared stays hidden
	for _, entry := range entries {
		if strings.HasPrefix(entry.Path.Base(), stagingPrefix) && x.now.Sub(entry.ModTime) > abandonedAfter && entry.ModTime.Unix() > 0 {
			if _, err := x.files.Stat(x.ctx, entry.Path.Join(journalName).String()); errors.Is(err, fs.ErrNotExist) { // else it may hold old files
				_ = x.files.RemoveAll(x.ctx, entry.Path.String())
			}
		}
	}
	return nil
}

// A partitionFolder is one below a table's, and the values that its path gives.
type partitionFolder struct {
	path   string
	values []string
}

// unknownPartitions returns those that have a folder and are not in the catalog.
func (x *execution) unknownPartitions(t *catalog.Table) (unknown []*catalog.Partition, _ error) {
	p, err := partitioningOf(t)
	if err != nil {
		return nil, err
	}
	folders := []partitionFolder{{path: t.Storage.Location}}
	for range t.PartitionColumns {
		below := make([][]partitionFolder, len(folders))
		if err := wait.Each(x.ctx, len(folders), listingsAtOnce, func(_ context.Context, i int) (err error) {
			below[i], err = x.foldersBelow(p, folders[i])
			return err
		}); err != nil {
			return nil, err
		}
		folders = slices.Concat(below...)
	}
	known, err := x.spellings(p)
	if err != nil {
		return nil, err
	}
	claims, err := x.claimsOn(t)
	if err != nil {
		return nil, err
	}
	seen := map[string]string{}
	for _, folder := range folders {
		name := t.PartitionName(folder.values)
		if known[name] == nil && claims.rival(folder.path, name) != "" { // as after RENAME PARTITION
			continue
		}
		if other := seen[name]; other != "" && len(known[name]) < 2 {
			return nil, fmt.Errorf("%s and %s are both the partition %s; move the files of one into the other", other, folder.path, name)
		}
		if seen[name] = folder.path; known[name] == nil {
			partition := t.NewPartition(folder.values)
			partition.Storage.Location = folder.path
			unknown = append(unknown, partition)
		}
	}
	return unknown, nil
}

func (x *execution) foldersBelow(p partitioning, parent partitionFolder) (folders []partitionFolder, _ error) {
	entries, err := x.visible(parent.path)
	column := len(parent.values)
	for _, entry := range slices.DeleteFunc(entries, func(entry storage.Info) bool { return !entry.IsDir() }) {
		names, values, err := catalog.ParsePartitionName(entry.Path.Base())
		if want := p.table.PartitionColumns[column].Name; err != nil || names[0] != want {
			return nil, fmt.Errorf("%s is not named %s=VALUE; move it away, or hide it by starting its name with _", entry.Path, want)
		}
		value, err := p.normal(column, values[0])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Path, err)
		}
		folders = append(folders, partitionFolder{entry.Path.String(), append(slices.Clip(parent.values), value)})
	}
	return folders, err
}

// vanishedPartitions returns the names of those whose folders are gone.
func (x *execution) vanishedPartitions(t *catalog.Table) ([]string, error) {
	partitions, err := x.catalog.AllPartitions(x.ctx, t)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(partitions))
	err = wait.Each(x.ctx, len(partitions), listingsAtOnce, func(ctx context.Context, i int) error {
		_, err := x.files.Stat(ctx, partitions[i].Storage.Location)
		if errors.Is(err, fs.ErrNotExist) {
			names[i], err = t.PartitionName(partitions[i].Values), nil
		}
		return err
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}
