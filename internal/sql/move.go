package sql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/storage"
)

type move = hdfs.Move

// Where files cannot all move in one step, a journal in the staging folder lists the
// moves, and the table's property unsettledKey names that folder until they are made or undone.
const (
	unsettledKey   = "howdah.unsettled"
	journalName    = "moves.json"
	journalVersion = 1
)

type journal struct {
	Version int
	Moves   []move // none of entries, and no two with a name in common
}

func checkSettled(t *catalog.Table) error {
	if t.Properties[unsettledKey] != "" {
		return fmt.Errorf("the files of %s are being replaced; try again, or if the statement that did so was killed, bring the old ones back with MSCK REPAIR TABLE %[1]s", t)
	}
	return nil
}

// moveAll makes all the moves or none.
func (c *change) moveAll(ctx context.Context, moves []move) error {
	if client := storage.HDFS(c.fsys); client != nil {
		err := client.MoveAll(ctx, append([]move{c.proof()}, moves...))
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s or its files were renamed or dropped meanwhile, so nothing was written: %w", c.of, err)
		} else if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	single, err := c.expand(ctx, moves)
	if err != nil {
		return err
	}
	if err := c.writeJournal(ctx, single); err != nil {
		return err
	}
	c.precious = true
	if err := c.mark(ctx, "", c.staging.String()); err != nil {
		return err
	}
	for _, m := range single {
		if err = c.moveOne(ctx, m.From, m.To); err != nil {
			if failed := c.undo(ctx, single); failed != nil {
				return fmt.Errorf("%w; the former files are in %s, since they could not be put back: %w", err, c.staging, failed)
			}
			break
		}
	}
	failed := c.mark(ctx, c.staging.String(), "")
	c.precious = failed != nil
	return cmp.Or(err, failed)
}

// mark changes the table's property, which is also a lock among writers.
func (c *change) mark(ctx context.Context, from, to string) error {
	if c.of.Kind == "" { // a plain folder
		return nil
	}
	return c.catalog.AlterTable(ctx, c.of.Database, c.of.Name, func(t *catalog.Table) error {
		if t.Properties[unsettledKey] != from {
			c.precious = from != ""
			return cmp.Or(checkSettled(t), fmt.Errorf("MSCK REPAIR has undone this write to %s", t))
		}
		if t.Properties[unsettledKey] = to; to == "" {
			delete(t.Properties, unsettledKey)
		}
		return nil
	})
}

// expand lists what the moves of entries stand for. A file whose name an old one has had gets another.
func (c *change) expand(ctx context.Context, moves []move) (single []move, _ error) {
	taken := map[string]bool{}
	for len(moves) > 0 {
		m := moves[0]
		if moves = moves[1:]; !m.Entries {
			m.To = freeName(m.To, taken)
			single, taken[m.From] = append(single, m), true
			continue
		}
		entries, err := c.fsys.List(ctx, m.From)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		var inner []move
		for _, entry := range slices.DeleteFunc(entries, isHidden) {
			// An object store moves a folder file by file, which the journal must be able to undo.
			inner = append(inner, move{From: entry.Path.Name, To: path.Join(m.To, entry.Path.Base()), Entries: entry.IsDir() && storage.IsObjectStore(c.fsys)})
		}
		moves = append(inner, moves...)
	}
	return single, nil
}

// freeName claims a name, or else one like Hive's part_copy_1.gz.
func freeName(name string, taken map[string]bool) string {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	free := name
	for n := 1; taken[free]; n++ {
		free = path.Join(path.Dir(name), fmt.Sprintf("%s_copy_%d%s", stem, n, path.Base(name)[len(stem):]))
	}
	taken[free] = true
	return free
}

func (c *change) moveOne(ctx context.Context, from, to string) error {
	if err := c.fsys.MkdirAll(ctx, path.Dir(to), fs.ModePerm); err != nil {
		return err
	}
	return c.fsys.Rename(ctx, from, to)
}

// undo takes back whichever of the moves were made, or half made. It can be run again.
func (c *change) undo(ctx context.Context, moves []move) error {
	for _, m := range slices.Backward(moves) {
		_, err := c.fsys.Stat(ctx, m.To)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = c.moveOne(ctx, m.To, m.From)
		}
		if errors.Is(err, fs.ErrExist) { // it was copied, and not yet removed
			err = c.fsys.Remove(ctx, m.To)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *change) writeJournal(ctx context.Context, moves []move) error {
	w, err := c.fsys.Create(ctx, c.staging.Join(journalName).Name, storage.CreateOptions{})
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := json.NewEncoder(w).Encode(journal{journalVersion, moves}); err != nil {
		return err
	}
	return w.Close()
}

// settle brings back the files that a table had before a write that was killed.
func (x *execution) settle(t *catalog.Table) error {
	c, err := x.newChange(t)
	if err != nil {
		return err
	}
	folder := c.staging.Dir()
	if _, c.staging, err = x.files.Resolve(t.Properties[unsettledKey]); err != nil {
		return err
	}
	if c.staging.Dir() != folder || !strings.HasPrefix(c.staging.Base(), stagingPrefix) {
		return fmt.Errorf("the property %s of %s names no staging folder of that table; unset it", unsettledKey, t)
	}
	file, err := c.fsys.Open(x.ctx, c.staging.Join(journalName).Name)
	if err != nil {
		return err
	}
	defer file.Close()
	var j journal
	if err := json.NewDecoder(file).Decode(&j); err != nil || j.Version != journalVersion {
		return fmt.Errorf("%s is damaged, or was written by a newer Howdah", file.Info().Path)
	}
	if err := c.undo(x.ctx, j.Moves); err != nil {
		return err
	}
	if err := c.mark(x.ctx, t.Properties[unsettledKey], ""); err != nil {
		return err
	}
	c.discard()
	return nil
}
