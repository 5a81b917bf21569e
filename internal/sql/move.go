package sql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/wait"
)

type move = hdfs.Move

// Where files cannot all move in one step, a journal in the staging folder lists the
// moves, and the table's property unsettledKey names that folder until they are made or undone.
const (
	unsettledKey   = "howdah.unsettled"
	journalName    = "moves.json"
	journalVersion = 1
	// The writer keeps rewriting the file aliveName, and counts as killed when it has not for deadAfter.
	aliveName = "alive"
	deadAfter = 2 * time.Minute
)

type journal struct {
	Version int
	Moves   []move // none of entries, and no two with a name in common
}

func checkSettled(t *catalog.Table) error {
	if t.Properties[unfinishedKey] != "" {
		return fmt.Errorf("%s has not been given its rows yet; try again, or if its CREATE TABLE AS was killed, drop it", t)
	}
	if t.Properties[unsettledKey] != "" {
		return fmt.Errorf("the files of %s are being replaced; try again, or if the statement that did so was killed, bring the old ones back with MSCK REPAIR TABLE %[1]s", t)
	}
	return nil
}

// moveAll makes all the moves or none.
func (c *change) moveAll(ctx context.Context, moves []move) error {
	if client := storage.HDFS(c.fsys); client != nil {
		edition, err := c.newEdition(ctx, moves)
		if err == nil {
			err = client.MoveAll(ctx, slices.Concat([]move{c.proof()}, moves, edition))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s or its files were renamed or dropped meanwhile, so nothing was written: %w", c.of, err)
		} else if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return c.moveOneByOne(ctx, moves)
}

func (c *change) moveOneByOne(ctx context.Context, moves []move) error {
	if err := c.writeFile(ctx, aliveName, nil); err != nil {
		return err
	}
	beating, stop := context.WithCancel(ctx)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer stop()
	heart.Go(func() {
		for wait.Sleep(beating, deadAfter/10) == nil {
			_ = c.writeFile(ctx, aliveName, nil) // if it is taken for dead, the write is undone
		}
	})
	c.precious = true
	if err := c.mark(ctx, "", c.staging.String()); err != nil {
		return err
	}
	single, err := c.expand(ctx, moves) // now that no other writer can change what it lists
	if err == nil {
		err = c.writeFile(ctx, journalName, journal{journalVersion, single})
	}
	var begun []move
	if err == nil {
		begun, err = c.moveInRuns(ctx, single)
	}
	if err == nil {
		if err = c.mark(ctx, c.staging.String(), ""); !errors.Is(err, errUndone) {
			c.precious = err != nil
			return err
		}
	}
	if failed := c.undo(ctx, begun); failed != nil {
		return fmt.Errorf("%w; the former files are in %s, since they could not be put back: %w", err, c.staging, failed)
	}
	failed := c.mark(ctx, c.staging.String(), "")
	c.precious = failed != nil && !errors.Is(failed, errUndone)
	return err
}

const filesAtOnce = 32

// moveInRuns keeps the moves' order, except among neighbours that go into one folder.
// It returns the moves that may have been made.
func (c *change) moveInRuns(ctx context.Context, moves []move) (begun []move, err error) {
	for len(moves) > 0 && err == nil {
		to := path.Dir(moves[0].To)
		end := slices.IndexFunc(moves, func(m move) bool { return path.Dir(m.To) != to })
		if end < 0 {
			end = len(moves)
		}
		run, ours := moves[:end], make([]bool, end)
		if moves, err = moves[end:], c.fsys.MkdirAll(ctx, to, fs.ModePerm); err != nil {
			break
		}
		// A move that has begun runs to its end, or it might land after it was undone.
		err = wait.Each(ctx, len(run), filesAtOnce, func(_ context.Context, i int) error {
			err := c.fsys.Rename(ctx, run[i].From, run[i].To)
			ours[i] = !errors.Is(err, fs.ErrExist) // what is there is not ours to take back
			return err
		})
		for i, m := range run {
			if ours[i] {
				begun = append(begun, m)
			}
		}
	}
	return begun, err
}

var errUndone = errors.New("the write stalled, and MSCK REPAIR has undone it")

// mark changes the table's property, which is also a lock among writers.
func (c *change) mark(ctx context.Context, from, to string) error {
	if c.of.Kind == "" { // a plain folder
		return nil
	}
	return c.catalog.AlterTable(ctx, c.of.Database, c.of.Name, func(t *catalog.Table) error {
		if t.Properties[unsettledKey] != from {
			if from != "" {
				return errUndone
			}
			c.precious = false
			return checkSettled(t)
		}
		if t.Properties[unsettledKey] = to; to == "" {
			delete(t.Properties, unsettledKey)
			t.Properties[editionKey] = c.staging.Base()
		}
		return nil
	})
}

// expand lists what the moves of entries stand for. A file whose name another has, or has had, gets a new one.
func (c *change) expand(ctx context.Context, moves []move) (single []move, _ error) {
	taken := takenNames{}
	for _, m := range moves {
		for copies := 0; !m.Entries; copies++ {
			name := copyName(m.To, copies)
			if _, err := c.fsys.Stat(ctx, name); err != nil {
				break
			}
			taken[name] = 0
		}
	}
	var add func(m move) error
	add = func(m move) error {
		if !m.Entries {
			m.To = taken.claim(m.To)
			single, taken[m.From] = append(single, m), 0
			return nil
		}
		entries, err := c.fsys.List(ctx, m.From)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range slices.DeleteFunc(entries, storage.Info.Hidden) {
			// An object store moves a folder file by file, which the journal must be able to undo.
			if err := add(move{From: entry.Path.Name, To: path.Join(m.To, entry.Path.Base()), Entries: entry.IsDir() && storage.IsObjectStore(c.fsys)}); err != nil {
				return err
			}
		}
		return nil
	}
	for _, m := range moves {
		if err := add(m); err != nil {
			return nil, err
		}
	}
	return single, nil
}

// takenNames holds, for each, how many names of copies have been tried in its place.
type takenNames map[string]int

// claim takes a name, or else that of a copy.
func (taken takenNames) claim(name string) string {
	for free := name; ; free = copyName(name, taken[name]) {
		if _, is := taken[free]; !is {
			taken[free] = 0
			return free
		}
		taken[name]++
	}
}

// copyName is like Hive's part_copy_1.gz. Copy 0 is the name itself.
func copyName(name string, number int) string {
	if number == 0 {
		return name
	}
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return path.Join(path.Dir(name), fmt.Sprintf("%s_copy_%d%s", stem, number, path.Base(name)[len(stem):]))
}

// undo takes back whichever of the moves were made, or half made. It can be run again.
func (c *change) undo(ctx context.Context, moves []move) error {
	for _, m := range slices.Backward(moves) {
		_, err := c.fsys.Stat(ctx, m.To)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = c.fsys.MkdirAll(ctx, path.Dir(m.From), fs.ModePerm)
		}
		if err == nil {
			err = c.fsys.Rename(ctx, m.To, m.From)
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

// writeFile puts a value into the staging folder, as JSON.
func (c *change) writeFile(ctx context.Context, name string, value any) error {
	w, err := c.fsys.Create(ctx, c.staging.Join(name).Name, storage.CreateOptions{Overwrite: true})
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := json.NewEncoder(w).Encode(value); err != nil {
		return err
	}
	return w.Close()
}

// settle brings back the files that a table had before a write that was killed. It leaves
// the staging folder, in case the writer has only stalled and has more to undo.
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
	if alive, err := c.fsys.Stat(x.ctx, c.staging.Join(aliveName).Name); err == nil && x.now.Sub(alive.ModTime) < deadAfter {
		return fmt.Errorf("the write to %s may still be running; if it was killed, try again in %v", t, deadAfter)
	}
	moves, err := c.readJournal()
	if err != nil {
		return err
	}
	if err := c.undo(x.ctx, moves); err != nil {
		return err
	}
	if err := c.fsys.RemoveAll(x.ctx, c.staging.Join(journalName).Name); err != nil {
		return err
	}
	return c.mark(x.ctx, t.Properties[unsettledKey], "")
}

// readJournal gives no moves if the writer did not get to make any.
func (c *change) readJournal() ([]move, error) {
	file, err := c.fsys.Open(c.ctx, c.staging.Join(journalName).Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the write to %s can be undone only by the user who made it, or by a superuser: %w", c.of, err)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var j journal
	if err := json.NewDecoder(file).Decode(&j); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil
	} else if err != nil || j.Version != journalVersion {
		return nil, fmt.Errorf("%s is damaged, or was written by a newer Howdah: %w", file.Info().Path, cmp.Or(err, errors.ErrUnsupported))
	}
	user, err := c.user()
	isOwn := user == c.of.Owner && slices.Contains([]string{"", user, auth.Self()}, file.Info().Owner)
	for _, m := range j.Moves {
		for _, name := range []string{m.From, m.To} {
			if !isOwn && !c.staging.Dir().Contains(c.staging.WithName(path.Clean(name))) {
				return nil, fmt.Errorf("the write to %s moved %s, outside the table's folder, so only %s can undo it", c.of, name, c.of.Owner)
			}
		}
	}
	return j.Moves, err
}
