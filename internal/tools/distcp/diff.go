package distcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
)

// -diff is -update -delete from the later snapshot, at only those places that the
// report of changes names. On HDFS it first repeats the renames, which saves copying.

// diffMark is the attribute that says which diff a target is in the middle of.
const diffMark = "user.distcp.unfinished"

// changedPairs changes an HDFS target, unless this is a dry run.
func (p *plan) changedPairs(ctx context.Context) ([]pair, error) {
	dir := p.sources[0].Path
	source, _, err := p.store.Resolve(dir.String())
	if err != nil {
		return nil, err
	}
	if len(p.sources) > 1 || storage.HDFS(source) == nil || p.existing == nil {
		return nil, refuse(ExitInvalid, "-diff needs one source, a folder on HDFS with snapshots, and a target that holds the earlier snapshot")
	}
	changes, err := p.changes(ctx, storage.HDFS(source), dir)
	if err != nil {
		return nil, err
	}
	if p.To != "." {
		dir = dir.Join(".snapshot", p.To)
	}
	if p.sources[0], err = source.Stat(ctx, dir.Name); err != nil {
		return nil, err
	}
	p.Delete, p.replacesKinds = true, true
	places := placesOf(changes)
	if renames, err := p.beginDiff(ctx); err != nil {
		return nil, err
	} else if !renames || len(p.filters) > 0 { // a rename or a deletion would take along what filters leave out
		addMoves(places, changes)
	} else if err := p.repeatRenames(ctx, changes, places); err != nil {
		return nil, err
	}
	if p.UpdateRoot {
		p.top = &folder{source: p.sources[0], name: p.root.Name}
	}
	return p.pairsAt(ctx, source, dir, places)
}

func (p *plan) changes(ctx context.Context, source *hdfs.Client, dir storage.Path) ([]hdfs.Change, error) {
	to := p.To
	if to == "." {
		to = ""
	}
	changes, err := source.SnapshotDiff(ctx, dir.Name, p.From, to)
	if _, refused := errors.AsType[*hdfs.RemoteError](err); refused {
		err = refusal{err, ExitInvalid}
	}
	return changes, err
}

// beginDiff marks a target on HDFS, and reports whether it is known to be as it was at the earlier snapshot.
// One that has the mark was, but nobody knows how far a killed run got with it.
func (p *plan) beginDiff(ctx context.Context) (untouched bool, _ error) {
	target, mark := storage.HDFS(p.target), p.From+"/"+p.To
	if target == nil {
		return false, nil
	}
	attributes, err := target.XAttrs(ctx, p.root.Name)
	if p.diffMarked = true; err != nil || string(attributes[diffMark]) == mark {
		p.inTheWay = append(p.inTheWay, p.parking())
		return false, err
	}
	changes, err := target.SnapshotDiff(ctx, p.root.Name, p.From, "")
	switch {
	case err != nil:
		return false, refuse(ExitInvalid, "the target needs a snapshot %s too, taken when it was last copied to: %w", p.From, err)
	case len(changes) > 0:
		return false, refuse(ExitInvalid, "%s has changed since snapshot %s; make it like the source with -update -delete %s",
			p.root.Join(changes[len(changes)-1].Path), p.From, p.sources[0].Path)
	case p.DryRun:
		return false, nil
	}
	return true, target.SetXAttr(ctx, p.root.Name, diffMark, []byte(mark))
}

// renames maps the names of the earlier snapshot, which a report uses, to those of the later.
type renames map[string]string

func renamesOf(changes []hdfs.Change) renames {
	r := renames{}
	for _, change := range changes {
		if change.Kind == hdfs.Renamed {
			r[change.Path] = change.NewPath
		}
	}
	return r
}

// follow applies the rename of the nearest folder above a name, or of the name itself.
func (r renames) follow(name string, itself bool) string {
	at := name
	if !itself {
		at = path.Dir(name)
	}
	for ; at != "." && at != ""; at = path.Dir(at) {
		if renamed, found := r[at]; found {
			return renamed + name[len(at):]
		}
	}
	return name
}

// placesOf returns the later names of what is new or changed, and for each whether all below it is too.
func placesOf(changes []hdfs.Change) map[string]bool {
	places, moved := map[string]bool{}, renamesOf(changes)
	for _, change := range changes {
		if change.Kind != hdfs.Deleted && change.Path != "" {
			name := moved.follow(change.Path, change.Kind != hdfs.Created)
			places[name] = places[name] || change.Kind == hdfs.Created
		}
	}
	return places
}

// addMoves has both ends of each rename compared whole, and the place of each deletion.
func addMoves(places map[string]bool, changes []hdfs.Change) {
	moved := renamesOf(changes)
	for _, change := range changes {
		if change.Kind == hdfs.Renamed {
			places[change.NewPath] = true
		}
		if change.Kind == hdfs.Renamed || change.Kind == hdfs.Deleted {
			places[moved.follow(change.Path, false)] = true
		}
	}
}

func (p *plan) parking() string { return p.root.Join(ownPrefix + "renamed").Name }

// repeatRenames parks all that moves, innermost first, and deletes what has gone. Only
// then does anything get its new name, so renames may swap names or nest in any way.
func (p *plan) repeatRenames(ctx context.Context, changes []hdfs.Change, places map[string]bool) error {
	changes = slices.SortedFunc(slices.Values(changes), func(a, b hdfs.Change) int { return strings.Compare(b.Path, a.Path) })
	if err := p.target.MkdirAll(ctx, p.parking(), 0o700); err != nil {
		return err
	}
	parked := map[string]string{}
	for i, change := range changes {
		var err error
		name, place := p.root.Join(change.Path).Name, path.Join(p.parking(), strconv.Itoa(i))
		switch change.Kind {
		case hdfs.Deleted:
			err = p.target.RemoveAll(ctx, name)
			p.deleted++
		case hdfs.Renamed:
			if err = p.target.Rename(ctx, name, place); err == nil {
				parked[change.NewPath] = place
			} else if errors.Is(err, fs.ErrNotExist) { // an earlier copy left it out
				places[change.NewPath], err = true, nil
			}
		default:
		}
		if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parked)) {
		to := p.root.Join(name)
		if err := errors.Join(p.target.MkdirAll(ctx, to.Dir().Name, fs.ModePerm), p.target.Rename(ctx, parked[name], to.Name)); err != nil {
			return fmt.Errorf("repeat a rename: %w", err)
		}
	}
	return p.target.Remove(ctx, p.parking())
}

// pairsAt looks up both sides of the places that lie within no other that is compared whole.
func (p *plan) pairsAt(ctx context.Context, source storage.FileSystem, dir storage.Path, places map[string]bool) ([]pair, error) {
	var pairs []pair
	for name, whole := range places {
		above := path.Dir(name)
		for above != "." && !places[above] {
			above = path.Dir(above)
		}
		if above == "." && !strings.Contains("/"+name, "/"+ownPrefix) {
			pairs = append(pairs, pair{name: name, shallow: !whole})
		}
	}
	return pairs, tools.InParallel(ctx, pairs, func(ctx context.Context, at *pair) (err error) {
		if at.source, err = stat(ctx, source, dir.Join(at.name).Name); err == nil {
			at.name = p.root.Join(at.name).Name
			at.target, err = stat(ctx, p.target, at.name)
		}
		if err == nil && at.source != nil && !at.source.IsDir() {
			at.leftovers, err = p.leftoversOf(ctx, at.name)
		}
		return err
	})
}
