package namespace

import (
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/movepb"
)

// moveAll is a series of renames. If one fails, the command's error undoes those before it.
func (t *txn) moveAll(r *movepb.MoveAllRequest) error {
	left := movepb.MaxMoved
	for _, m := range r.Moves {
		suffixes := []string{""}
		if m.Entries {
			var err error
			if suffixes, err = t.visibleEntries(m.Src, left); err != nil {
				return err
			}
		}
		if left -= len(suffixes); left < 0 {
			return ipc.Errorf(ipc.IllegalArgumentException, "more than %d files cannot be moved in one step; merge them with \"howdah compact\", or take fewer folders at a time", movepb.MaxMoved)
		}
		for _, suffix := range suffixes {
			if err := t.moveMakingParents(m.Src+suffix, m.Dst+suffix); err != nil {
				return err
			}
		}
	}
	return nil
}

// visibleEntries returns "/name" for each entry of a folder, and stops when it has more than limit.
func (t *txn) visibleEntries(folder string, limit int) (suffixes []string, _ error) {
	p, err := t.resolve(folder, toChange)
	if err != nil || !p.exists() {
		return nil, err
	}
	if !p.isDir() {
		return nil, ipc.Errorf(hdfspb.ParentNotDirectoryException, "%s is not a directory", p)
	}
	if err := t.check(p, Read|Execute); err != nil {
		return nil, err
	}
	for name := range t.children(p.last().ID, "", p.epoch) {
		if strings.ContainsAny(name[:1], "_.") {
			continue
		}
		if suffixes = append(suffixes, "/"+name); len(suffixes) > limit {
			break
		}
	}
	return suffixes, nil
}

func (t *txn) moveMakingParents(from, to string) error {
	dst, err := t.resolve(to, toCreate)
	if err == nil && !dst.parentExists() {
		if err = t.checkCreate(dst); err == nil {
			err = t.addInheritedParents(dst)
		}
	}
	if err != nil {
		return err
	}
	return t.rename2(&hdfspb.Rename2Request{Src: &from, Dst: &to})
}
