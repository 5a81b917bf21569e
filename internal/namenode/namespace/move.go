package namespace

import (
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/movepb"
)

// A short command can name one large folder many times, or very long paths. These
// limit what it may cost beside its moves, since every master must apply it at once.
const (
	maxPassed     = 200_000  // hidden entries passed over, and folders made
	maxEventBytes = 64 << 20 // which hold the paths of all that is moved or made
)

// An effort is what a moveAll has taken so far.
type effort struct{ moved, passed, eventBytes int }

func (e *effort) check() error {
	const remedy = `merge them with "howdah compact", or take fewer folders at a time`
	switch {
	case e.moved > movepb.MaxMoved:
		return ipc.Errorf(ipc.IllegalArgumentException, "more than %d files cannot be moved in one step; %s", movepb.MaxMoved, remedy)
	case e.eventBytes > maxEventBytes:
		return ipc.Errorf(ipc.IllegalArgumentException, "files whose paths take more than %d MiB cannot be moved in one step; %s", maxEventBytes>>20, remedy)
	case e.passed > maxPassed:
		return ipc.Errorf(ipc.IllegalArgumentException, "one step cannot pass over or make more than %d hidden files and new folders; take fewer folders at a time", maxPassed)
	}
	return nil
}

// moveAll is a series of renames. If one fails, the command's error undoes those before it.
func (t *txn) moveAll(r *movepb.MoveAllRequest) (err error) {
	spent := &effort{}
	for _, m := range r.Moves {
		suffixes := []string{""}
		if !m.Entries {
			spent.moved++
		} else if suffixes, err = t.visibleEntries(m.Src, spent); err != nil {
			return err
		}
		for _, suffix := range suffixes {
			before := len(t.events)
			if err := t.moveMakingParents(m.Src+suffix, m.Dst+suffix); err != nil {
				return err
			}
			spent.passed += len(t.events) - before - 1 // one is the rename's
			for _, event := range t.events[before:] {
				spent.eventBytes += len(event.Contents)
			}
			if err := spent.check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// visibleEntries returns "/name" for each entry of a folder that is not hidden.
func (t *txn) visibleEntries(folder string, spent *effort) (suffixes []string, _ error) {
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
			spent.passed++
		} else {
			suffixes, spent.moved = append(suffixes, "/"+name), spent.moved+1
		}
		if err := spent.check(); err != nil {
			return nil, err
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
