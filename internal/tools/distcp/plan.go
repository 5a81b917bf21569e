package distcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
)

// A task gets about so much.
const (
	batchItems = 1000
	batchBytes = 256 << 20
)

// A plan is what must be done to make the target like the source.
type plan struct {
	Options
	store   *storage.Store
	out     io.Writer
	sources []storage.Info
	filters []*regexp.Regexp
	rules   rules

	target      storage.FileSystem
	final, root storage.Path  // the target, and where it is built
	existing    *storage.Info // at root
	blockBytes  int64         // of the target's new files

	becomesRoot   bool   // the lone source is copied to root, not into it
	merges        bool   // the contents of source folders go into root
	replacesKinds bool   // a file may take a folder's place, and the reverse
	mark          string // the file that says root is unfinished, if it gets one
	diffMarked    bool
	listedAside   sync.Map // see leftoversOf

	mu           sync.Mutex
	top          *folder          // root, if it takes after a source
	folders      map[int][]folder // by depth
	files, joins batcher
	busy         map[string]bool // the folders in which tasks may write
	inTheWay     []string        // to delete before copying
	surplus      []string        // and after
	unreadable   map[string]string

	copies, bytes, comparisons, skipped, deleted int64
}

func (p *plan) close() {
	p.files.Close()
	p.joins.Close()
}

// A batcher gathers items into the work of tasks.
type batcher struct {
	tools.Batches[[]item]
	items []item
	bytes int64
}

func (b *batcher) add(i item, bytes int64) error {
	if b.items, b.bytes = append(b.items, i), b.bytes+bytes; len(b.items) < batchItems && b.bytes < batchBytes {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	if len(b.items) == 0 {
		return nil
	}
	defer func() { b.items, b.bytes = b.items[:0], 0 }()
	return b.Add(b.items)
}

// A pair is what the two sides have at one place. Either may be nil.
type pair struct {
	source, target *storage.Info
	name           string         // in the target
	leftovers      []storage.Info // of earlier attempts at it
	shallow        bool           // what is in a folder has not changed
}

// survey compares the two sides.
func (p *plan) survey(ctx context.Context) error {
	find := p.topPairs
	if p.From != "" {
		find = p.changedPairs
	}
	pairs, err := find(ctx)
	if err == nil {
		err = tools.Walk(ctx, pairs, p.visit)
	}
	if err != nil {
		return err
	}
	return errors.Join(p.files.flush(), p.joins.flush())
}

func (p *plan) topPairs(ctx context.Context) ([]pair, error) {
	first := p.sources[0]
	if p.becomesRoot && !first.IsDir() {
		leftovers, err := p.leftoversOf(ctx, p.root.Name)
		return []pair{{source: &first, target: p.existing, name: p.root.Name, leftovers: leftovers}}, err
	}
	if len(p.sources) == 1 && p.spills(first) && (p.becomesRoot || p.UpdateRoot) {
		p.top = &folder{first, p.root.Name, p.existing == nil}
	}
	var entries []storage.Info
	taken := map[string]storage.Path{}
	for _, source := range p.sources {
		found := []storage.Info{source}
		if p.spills(source) {
			var err error
			if found, err = p.listSource(ctx, source.Path); err != nil {
				return nil, err
			}
		}
		for _, entry := range found {
			// A folder that a filter matches is still entered, and what it lacks would be deleted.
			if p.excludes(entry.Path) && (!entry.IsDir() || !p.Delete) {
				continue
			}
			if other, clash := taken[entry.Path.Base()]; clash {
				return nil, refuse(exitDuplicates, "both %s and %s would be copied to %s; copy them to different targets", other, entry.Path, p.root.Join(other.Base()))
			}
			taken[entry.Path.Base()] = entry.Path
		}
		entries = append(entries, found...)
	}
	return p.match(ctx, entries, p.root.Name, p.existing != nil)
}

// listSource includes links to nothing if leaving them out would have their copies deleted, as when a disk is not mounted.
func (p *plan) listSource(ctx context.Context, dir storage.Path) ([]storage.Info, error) {
	entries, err := p.store.List(ctx, dir.String())
	if err != nil || !p.Delete || p.Atomic {
		return entries, err
	}
	broken, err := storage.BrokenLinks(dir)
	return append(entries, broken...), err
}

// leftoversOf finds those of a file whose folder is not otherwise listed. It lists each such folder once.
func (p *plan) leftoversOf(ctx context.Context, name string) ([]storage.Info, error) {
	list, _ := p.listedAside.LoadOrStore(path.Dir(name), sync.OnceValues(func() (map[string][]storage.Info, error) {
		return p.leftoversIn(ctx, path.Dir(name))
	}))
	leftovers, err := list.(func() (map[string][]storage.Info, error))()
	return leftovers[tag(path.Base(name))], err
}

func (p *plan) leftoversIn(ctx context.Context, dir string) (map[string][]storage.Info, error) {
	if storage.IsObjectStore(p.target) {
		return nil, nil
	}
	entries, err := p.target.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return sortOut(entries).leftovers, err
}

// A listing is a folder of the target.
type listing struct {
	entries   map[string]*storage.Info
	leftovers map[string][]storage.Info // by the tag of the name that they were for
}

func sortOut(entries []storage.Info) listing {
	l := listing{make(map[string]*storage.Info, len(entries)), map[string][]storage.Info{}}
	for i, entry := range entries {
		if rest, ours := strings.CutPrefix(entry.Path.Base(), ownPrefix); ours {
			owner, _, _ := strings.Cut(rest, ".")
			l.leftovers[owner] = append(l.leftovers[owner], entry)
		} else {
			l.entries[entry.Path.Base()] = &entries[i]
		}
	}
	return l
}

// match pairs some entries of the source with those of a folder of the target.
func (p *plan) match(ctx context.Context, sources []storage.Info, dir string, exists bool) (pairs []pair, err error) {
	var entries []storage.Info
	if exists {
		if entries, err = p.target.List(ctx, dir); err != nil {
			return nil, err
		}
	}
	has, wanted := sortOut(entries), make(map[string]bool, len(sources))
	for i, source := range sources {
		if base := source.Path.Base(); !strings.HasPrefix(base, ownPrefix) {
			next := pair{source: &sources[i], target: has.entries[base], name: path.Join(dir, base)}
			if wanted[base] = true; len(has.leftovers) > 0 {
				next.leftovers = has.leftovers[tag(base)]
				delete(has.leftovers, tag(base))
			}
			pairs = append(pairs, next)
		}
	}
	if !p.Delete {
		return pairs, nil
	}
	for base, entry := range has.entries {
		if !wanted[base] {
			pairs = append(pairs, pair{target: entry, name: entry.Path.Name})
		}
	}
	for _, leftovers := range has.leftovers {
		p.clear(slices.DeleteFunc(leftovers, func(l storage.Info) bool { return l.IsDir() && l.Path.Name != p.parking() || l.Path.Name == p.mark })...)
	}
	return pairs, nil
}

func (p *plan) clear(entries ...storage.Info) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, entry := range entries {
		p.inTheWay = append(p.inTheWay, entry.Path.Name)
	}
}

func (p *plan) visit(ctx context.Context, at pair) ([]pair, error) {
	switch {
	case at.source == nil:
		return nil, p.noteSurplus(ctx, at.target)
	case !at.source.IsDir() && p.excludes(at.source.Path):
		return nil, nil
	case at.source.Link && at.source.Special:
		p.noteUnreadable(at.source.Path, "it is a link to neither a file nor a folder")
		return nil, nil
	case at.target != nil && at.target.IsDir() != at.source.IsDir():
		if !p.replacesKinds {
			return nil, fmt.Errorf("one of %s and %s is a file and the other a folder; delete the second", at.source.Path, at.target.Path)
		}
		p.clear(*at.target)
		at.target, at.shallow = nil, false
	}
	if at.source.IsDir() {
		return p.visitFolder(ctx, at)
	}
	why := tools.Unreadable(*at.source)
	if why != "" && !p.Overwrite && at.looksCopied() { // as when Apache has pushed it
		return nil, p.planFile(at, false)
	}
	if why == "" && p.DryRun {
		why = p.tryToRead(ctx, *at.source)
	}
	if why != "" {
		p.noteUnreadable(at.source.Path, why)
		return nil, nil
	}
	return nil, p.planFile(at, true)
}

// looksCopied is all that can be said of two files without their checksums.
func (at pair) looksCopied() bool {
	return at.target != nil && at.target.Size == at.source.Size && at.target.ModTime.UnixMilli() >= at.source.ModTime.UnixMilli()
}

func (p *plan) tryToRead(ctx context.Context, file storage.Info) (failure string) {
	const read = 4
	fsys, _, err := p.store.Resolve(file.Path.String())
	if editor, can := fsys.(storage.Editor); err == nil && can && errors.Is(editor.Access(ctx, file.Path.Name, read), fs.ErrPermission) {
		return "permission denied"
	}
	return ""
}

func (p *plan) noteSurplus(ctx context.Context, entry *storage.Info) error {
	if entry == nil {
		return nil
	}
	doomed, _, err := p.unfiltered(ctx, *entry)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range doomed {
		p.surplus, p.deleted = append(p.surplus, name.Name), p.deleted+1
		p.say("delete", name)
	}
	return err
}

// unfiltered returns the largest trees at or below an entry of the target in which no filter matches anything.
func (p *plan) unfiltered(ctx context.Context, entry storage.Info) (trees []storage.Path, whole bool, _ error) {
	if p.excludes(entry.Path) {
		return nil, false, nil
	}
	if whole = true; entry.IsDir() && !entry.Link && len(p.filters) > 0 {
		children, err := p.target.List(ctx, entry.Path.Name)
		for i := 0; i < len(children) && err == nil; i++ {
			below, all, failure := p.unfiltered(ctx, children[i])
			trees, whole, err = append(trees, below...), whole && all, failure
		}
		if err != nil || !whole {
			return trees, false, err
		}
	}
	return []storage.Path{entry.Path}, true, nil
}

func (p *plan) noteUnreadable(name storage.Path, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unreadable[name.String()] = why
}

// say needs the lock.
func (p *plan) say(verb string, name storage.Path) {
	if p.Verbose {
		fmt.Fprintf(p.out, "%s\t%s\n", verb, name)
	}
}

// visitFolder goes into a folder that a filter matches too, as Apache does: each path is judged alone.
func (p *plan) visitFolder(ctx context.Context, at pair) ([]pair, error) {
	excluded := p.excludes(at.source.Path)
	var entries []storage.Info
	if !at.shallow || at.target == nil {
		var err error
		entries, err = p.listSource(ctx, at.source.Path)
		if errors.Is(err, fs.ErrPermission) {
			if !excluded {
				p.noteUnreadable(at.source.Path, "permission denied")
			}
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	if !excluded && (at.target == nil || p.rules.Keep != "") {
		depth := strings.Count(at.name, "/")
		p.mu.Lock()
		p.folders[depth] = append(p.folders[depth], folder{*at.source, at.name, at.target == nil})
		p.mu.Unlock()
	}
	if at.shallow && at.target != nil {
		return nil, nil
	}
	return p.match(ctx, entries, at.name, at.target != nil)
}

// planFile leaves it to a task to compare files of one size.
func (p *plan) planFile(at pair, readable bool) error {
	source, _, err := p.store.Resolve(at.source.Path.String())
	if err != nil {
		return err
	}
	keep := p.rules.keepFrom(source)
	work := item{Source: *at.source, Name: at.name, Target: at.target}
	switch {
	case at.target == nil || p.Overwrite:
	case !p.Update || !readable:
		work.Do = keepOnly
	case at.target.Size != at.source.Size || keep.Has(tools.KeepBlockSize) && at.target.BlockSize != at.source.BlockSize:
	case at.source.Size == 0:
		work.Do = keepOnly
	case !p.SkipChecksums:
		work.Do = copyIfDifferent
	case at.looksCopied() && p.From == "": // a diff names it because it changed, perhaps by a rename that kept an old time
		work.Do = keepOnly
	}
	blockBytes := p.blockBytes
	if keep.Has(tools.KeepBlockSize) {
		blockBytes = at.source.BlockSize
	}
	if work.ChunkBytes = int64(p.ChunkBlocks) * blockBytes; work.Do == copyWhole && at.source.Size > work.ChunkBytes && storage.HDFS(p.target) != nil {
		return p.planChunks(work, at.leftovers)
	}
	p.clear(at.leftovers...)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch work.Do {
	case keepOnly:
		if keep == "" {
			p.skipped++
			return nil
		}
		return p.files.add(work, 0)
	case copyIfDifferent:
		p.comparisons++
		p.say("compare", at.source.Path)
	default:
		p.copies, p.bytes = p.copies+1, p.bytes+at.source.Size
		p.say("copy", at.source.Path)
	}
	p.busy[path.Dir(at.name)] = true
	return p.files.add(work, at.source.Size)
}

// planChunks uses the chunks that an earlier run finished, if the source is as it was then.
func (p *plan) planChunks(work item, leftovers []storage.Info) error {
	found := map[string]storage.Info{}
	for _, leftover := range leftovers {
		found[leftover.Path.Name] = leftover
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.copies, p.busy[path.Dir(work.Name)] = p.copies+1, true
	p.say("copy", work.Source.Path)
	work.Do = copyChunk
	for work.Chunk = 0; work.Chunk < work.chunks(); work.Chunk++ {
		_, length := work.extent()
		if name := work.chunkName(work.Chunk); found[name].Size == length {
			delete(found, name)
			continue
		}
		p.bytes += length
		if err := p.files.add(work, batchBytes); err != nil { // each has a task of its own
			return err
		}
	}
	for name := range found {
		p.inTheWay = append(p.inTheWay, name)
	}
	work.Do = joinChunks
	return p.joins.add(work, 0)
}
