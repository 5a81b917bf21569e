package sql

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
	"github.com/howdah-dev/howdah/internal/sql/tables"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/terminal"
	"github.com/howdah-dev/howdah/internal/wait"
)

// load moves files into a table. Those that are LOCAL, or on another file system, are copied and stay.
func (x *execution) load(s *syntax.Load) error {
	t, err := x.findStored(s.Table)
	if err != nil {
		return err
	}
	format, err := storageOf(t, t.Storage)
	if err != nil {
		return err
	}
	if err := checkWritable(t, format, true); err != nil {
		return err
	}
	p, err := partitioningOf(t)
	if err != nil {
		return err
	}
	d := delivery{}
	if d.values, err = p.whole(s.Partition); err != nil {
		return err
	}
	sources, err := x.filesToLoad(s)
	if err != nil {
		return err
	}
	c, err := x.newChange(t)
	if err != nil {
		return err
	}
	c.overwrite = s.Overwrite
	defer c.discard()
	if err := c.open(); err != nil {
		return err
	}
	misfits := make([]error, len(sources)) // so that the first is named
	err = wait.Each(x.ctx, len(sources), filesAtOnce, func(_ context.Context, i int) error {
		misfits[i] = x.checkMagic(sources[i], t, format.Format)
		return nil
	})
	if err = cmp.Or(err, cmp.Or(misfits...)); err != nil {
		return err
	}
	d.files = make([]storage.Path, len(sources))
	err = wait.Each(x.ctx, len(sources), filesAtOnce, func(_ context.Context, i int) error {
		from := sources[i].Path
		if d.files[i] = from; !s.Local && from.Root() == c.staging.Root() {
			return nil
		}
		d.files[i] = c.staging.Join("new", fmt.Sprint(i), from.Base())
		return x.copyFile(from, d.files[i])
	})
	if err != nil {
		return err
	}
	x.Note = terminal.Count(len(sources), "file") + " loaded"
	return c.deliver([]delivery{d}, &format)
}

func (x *execution) filesToLoad(s *syntax.Load) ([]storage.Info, error) {
	pattern, err := x.locate(s.Path, s.Local)
	if err != nil {
		return nil, err
	}
	files, err := x.files.Glob(x.ctx, pattern)
	if err == nil && len(files) == 1 && files[0].IsDir() {
		files, err = x.visible(files[0].Path.String())
	}
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, storage.Info.Hidden)
	if i := slices.IndexFunc(files, storage.Info.IsDir); i >= 0 {
		return nil, fmt.Errorf("%s is a folder, and LOAD DATA takes only the files of one; to keep them where they are, use CREATE EXTERNAL TABLE", files[i].Path)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no files to load; those whose names start with _ or . do not count", pattern)
	}
	return files, nil
}

// checkMagic refuses a file that would make every later query of the table fail.
func (x *execution) checkMagic(source storage.Info, t *catalog.Table, format plan.Format) error {
	file, err := x.files.Open(x.ctx, source.Path.String())
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 4))
	if err != nil || len(start) == 0 {
		return err
	}
	wrong := !strings.HasPrefix(string(start), tables.Magics[format])
	for other, magic := range tables.Magics {
		wrong = wrong || tables.Magics[format] == "" && other != plan.ORC && string(start) == magic // text may well start with ORC
	}
	if wrong {
		return fmt.Errorf("%s is not a file of the format of %s, which is %s; convert it with INSERT INTO %[2]s SELECT * FROM '%[1]s'", source.Path, t, format)
	}
	return nil
}

func (x *execution) copyFile(from, to storage.Path) error {
	source, err := x.files.Open(x.ctx, from.String())
	if err != nil {
		return err
	}
	defer source.Close()
	w, err := x.files.Create(x.ctx, to.String(), storage.CreateOptions{Bulk: true})
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := io.CopyBuffer(w, source, make([]byte, 1<<20)); err != nil {
		return err
	}
	return w.Close()
}

// arrivals returns the moves that bring a delivery into a folder, under names that are free there.
func (c *change) arrivals(d delivery, folder storage.Path) (moves []move, _ error) {
	if d.files == nil {
		return []move{{From: d.folder.Name, To: folder.Name, Entries: true}}, nil
	}
	taken := takenNames{}
	if !c.overwrite {
		entries, err := c.visible(folder.String())
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			taken[entry.Path.Name] = 0
		}
	}
	for _, file := range d.files {
		if folder.Contains(file) && !c.staging.Contains(file) {
			return nil, fmt.Errorf("%s is in the folder of %s already", file, c.of)
		}
		moves = append(moves, move{From: file.Name, To: taken.claim(folder.Join(file.Base()).Name)})
	}
	return moves, nil
}

func (x *execution) truncate(s *syntax.Truncate) error {
	t, err := x.findStored(s.Table)
	if err != nil {
		return err
	}
	if t.Kind != catalog.Managed {
		return s.Table.Errorf("%s is external, so its files are not Howdah's to delete", t)
	}
	partitions := []*catalog.Partition{{Storage: t.Storage}}
	if len(t.PartitionColumns)+len(s.Partition) > 0 {
		names, err := x.matching(t, true, s.Partition)
		if err != nil {
			return err
		}
		if partitions, err = x.catalog.Partitions(x.ctx, t, names); err != nil {
			return err
		}
		if err := x.checkApart(t, partitions); err != nil {
			return err
		}
	}
	c, err := x.newChange(t)
	if err != nil {
		return err
	}
	defer c.discard()
	if err := c.open(); err != nil {
		return err
	}
	var moves []move
	for _, p := range partitions {
		folder, err := c.folderOf(p)
		if err != nil {
			return err
		}
		if !c.staging.Dir().Contains(folder) {
			return fmt.Errorf("the partition %s is at %s, outside its table's folder, so its files are not Howdah's to delete", t.PartitionName(p.Values), folder)
		}
		moves = append(moves, c.clearing(folder, len(moves)))
	}
	if err := c.forgetStatistics(x.ctx, partitions); err != nil {
		return err
	}
	return c.moveAll(context.WithoutCancel(x.ctx), moves)
}
