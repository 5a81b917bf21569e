package console

import (
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/undeletepb"
)

// The three ways back to what a folder held: snapshots, the trash and undelete.

const (
	// deletionsSearched is how many of everyone's deletions are read for one page of the caller's.
	deletionsSearched = 10_000
	// checkpointsSearched is a month of the trash's, at one an hour.
	checkpointsSearched = 744
)

type snapshotsPage struct {
	File      *file
	Root      string // the folder that the snapshots are of
	Snapshots []snapshot
	After     string // the name after which the next page starts, if there is one
	Allow     string // the command that allows snapshots here
}

type snapshot struct {
	Name  string
	Taken time.Time
	Path  string // of this file or folder in it; empty if it has none
}

func snapshots(r *request, v namespace.View, f *file) (page, func() error, error) {
	s := &snapshotsPage{File: f, Root: f.SnapshotRoot, Allow: command("howdah", "dfsadmin", "-allowSnapshot", f.Path)}
	p := page{Template: "snapshots", Data: s}
	if f.InSnapshot() { // the page is about the same path in the present
		before, after, _ := strings.Cut(f.Path, "/"+snapshotsName+"/")
		_, below, _ := strings.Cut(after, "/")
		s.Root = cmp.Or(before, "/")
		return p, nil, s.list(v, below, r.FormValue("after"))
	} else if s.Root == "" {
		return p, nil, nil
	}
	return p, nil, s.list(v, strings.TrimPrefix(f.Path, s.Root), r.FormValue("after"))
}

func (s *snapshotsPage) list(v namespace.View, below, after string) error {
	dir := path.Join(s.Root, snapshotsName)
	entries, _, err := v.List(dir, after)
	if err != nil || entries == nil {
		return err
	}
	for e := range entries {
		if len(s.Snapshots) == rowsPerPage {
			s.After = s.Snapshots[rowsPerPage-1].Name
			break
		}
		one := snapshot{Name: e.Name, Taken: time.UnixMilli(e.Mtime), Path: path.Join(dir, e.Name, below)}
		if _, err := v.Existing(one.Path); err != nil {
			one.Path = ""
		}
		s.Snapshots = append(s.Snapshots, one)
	}
	return nil
}

type deletedPage struct {
	File                *file
	Trashed             []trashedEntry
	MoreTrashed         bool
	TrashDir            string // empty if the caller has none
	Deleted             []deletion
	After               string // where the next page of those starts, if there is one
	InTrashFor, KeptFor time.Duration
}

type trashedEntry struct {
	listedEntry
	// Former is where it was. Taken says that something is there now, which for
	// two folders most likely means that only some of its entries were deleted.
	Former string
	Taken  bool
}

type deletion struct {
	*undeletepb.Deleted
	Name string // from this folder on
	Time time.Time
}

func deleted(r *request, v namespace.View, f *file) (page, func() error, error) {
	d := &deletedPage{File: f, InTrashFor: conf.TrashInterval.Get(r.server.Conf), KeptFor: conf.UndeleteRetention.Get(r.server.Conf)}
	cursor, err := base64.RawURLEncoding.DecodeString(r.FormValue("after"))
	if err != nil {
		return page{}, nil, badRequest("The parameter after is damaged. Open the first page again.")
	}
	d.findTrashed(v, r.trashDir())
	for searched := 0; searched < deletionsSearched && len(d.Deleted) < rowsPerPage; searched += rowsPerPage {
		found, err := v.Deleted(&undeletepb.ListDeletedRequest{Under: f.Path, Cursor: cursor}, rowsPerPage)
		if err != nil {
			return page{}, nil, err
		}
		for _, e := range found.Entries {
			name := strings.TrimPrefix(strings.TrimPrefix(e.Path, f.Path), "/")
			d.Deleted = append(d.Deleted, deletion{e, cmp.Or(name, e.Path), time.UnixMilli(e.DeletedMs)})
		}
		if cursor = found.Cursor; len(cursor) == 0 {
			break
		}
	}
	d.After = base64.RawURLEncoding.EncodeToString(cursor)
	slices.SortStableFunc(d.Deleted, func(a, b deletion) int { return b.Time.Compare(a.Time) })
	return page{Template: "deleted", Data: d}, nil, nil
}

// findTrashed looks for this folder in each checkpoint of a trash, the latest first.
// A trash that is missing, or that its user may not read, has nothing to give back.
func (d *deletedPage) findTrashed(v namespace.View, trash string) {
	entries, _, err := v.List(trash, "")
	if entries == nil || err != nil {
		return
	}
	d.TrashDir = trash
	var checkpoints []string // "Current" comes after those that are named for their time
	for e := range entries {
		if checkpoints = append(checkpoints, e.Name); len(checkpoints) > checkpointsSearched {
			checkpoints, d.MoreTrashed = checkpoints[1:], true
		}
	}
	for _, checkpoint := range slices.Backward(checkpoints) {
		dir := path.Join(trash, checkpoint, d.File.Path)
		if entries, _, err = v.List(dir, ""); entries == nil || err != nil {
			continue
		}
		for e := range entries {
			if len(d.Trashed) == rowsPerPage {
				d.MoreTrashed = true
				return
			} else if e.Name == "" { // a file that was where this folder is
				continue
			}
			former := path.Join(d.File.Path, e.Name)
			there, _ := v.Stat(former) // if the user may not look, putting it back says so
			d.Trashed = append(d.Trashed, trashedEntry{listedEntry{Entry: e, Path: path.Join(dir, e.Name)}, former, there.Inode != nil})
		}
	}
}
