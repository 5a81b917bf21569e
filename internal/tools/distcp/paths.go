package distcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/har"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
	"github.com/howdah-dev/howdah/internal/wait"
)

// What the paths of a command line mean, and how a copy begins and ends.

const ownPrefix = ".distcp."

// tag stands for some values in a name of our own.
func tag(values ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}

func newPlan(ctx context.Context, store *storage.Store, o Options, patterns []string, out io.Writer) (p *plan, err error) {
	p = &plan{Options: o, store: store, out: out, folders: map[int][]folder{}, busy: map[string]bool{}, unreadable: map[string]string{}}
	if p.target, p.final, err = store.Resolve(o.Target); err != nil {
		return nil, refusal{err, ExitInvalid}
	}
	p.root, p.blockBytes = p.final, conf.BlockSize.Get(store.Conf())
	p.rules = rules{
		Target: p.final.Root().String(), Run: rand.Text(), Keep: o.Keep, BytesPerSecond: o.BytesPerSecond,
		IgnoreFailures: o.IgnoreFailures, SkipChecksums: o.SkipChecksums,
	}
	const patternsAtOnce = 16
	matches := make([][]storage.Info, len(patterns))
	err = wait.Each(ctx, len(patterns), patternsAtOnce, func(ctx context.Context, i int) (err error) {
		if matches[i], err = store.Glob(ctx, patterns[i]); errors.Is(err, fs.ErrNotExist) {
			return refuse(ExitInvalid, "the source %s does not exist", patterns[i])
		}
		if err != nil || !o.Delete {
			return err
		}
		broken, err := store.BrokenLinksMet(ctx, patterns[i])
		if len(broken) > 0 {
			return refuse(ExitInvalid, "%s is a link to nothing, so -delete would remove what was copied from it; mend or remove the link", broken[0].Path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.sources = slices.Concat(matches...)
	for _, step := range []func(context.Context) error{p.readFilters, p.checkAttributes, p.placeRoot, p.checkOverlap} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) readFilters(context.Context) error {
	if p.Filters == "" {
		return nil
	}
	text, err := os.ReadFile(strings.TrimPrefix(p.Filters, "file://"))
	if err != nil {
		return refusal{err, ExitInvalid}
	}
	for _, line := range lines(text) {
		filter, err := regexp.Compile("^(?:" + line + ")$")
		if err != nil {
			return refuse(ExitInvalid, "%s: %w", p.Filters, err)
		}
		p.filters = append(p.filters, filter)
	}
	return nil
}

func (p *plan) excludes(name storage.Path) bool {
	return slices.ContainsFunc(p.filters, func(filter *regexp.Regexp) bool { return filter.MatchString(name.String()) })
}

// holdable returns those of some attributes that a file system has.
func holdable(keep tools.Keep, fsys storage.FileSystem) tools.Keep {
	switch {
	case storage.HDFS(fsys) != nil:
		return keep
	case storage.IsObjectStore(fsys):
		return keep.Without(string(tools.Keep(allAttributes).Without(tools.KeepTimes)))
	}
	return keep.Without(tools.KeepReplication + tools.KeepBlockSize + tools.KeepACL + tools.KeepXAttrs)
}

// checkAttributes refuses, as Apache does, only ACLs and extended attributes that were asked for by name.
func (p *plan) checkAttributes(context.Context) error {
	for _, side := range append([]storage.Info{{Path: p.final}}, p.sources...) {
		fsys, _, err := p.store.Resolve(side.Path.String())
		switch {
		case err != nil:
			return err
		case p.KeepAll || storage.HDFS(fsys) != nil:
		case p.Keep.Has(tools.KeepACL):
			return refuse(exitNoACLs, "%s has no ACLs; leave a out of -p", side.Path.Root())
		case p.Keep.Has(tools.KeepXAttrs):
			return refuse(exitNoXAttrs, "%s has no extended attributes; leave x out of -p", side.Path.Root())
		}
	}
	if p.rules.Keep = holdable(p.Keep, p.target); storage.IsObjectStore(p.target) && p.Keep != "" {
		p.rules.Keep = ""
		fmt.Fprintf(os.Stderr, "warning: -p does nothing here: %s holds no owners, modes or times\n", p.final.Root())
	}
	return nil
}

// stat returns nil for what does not exist.
func stat(ctx context.Context, fsys storage.FileSystem, name string) (*storage.Info, error) {
	info, err := fsys.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrNotDir) {
		return nil, nil
	}
	return &info, err
}

// placeRoot decides where the sources go. Without -update or -overwrite, a lone folder
// goes into a target that exists, but becomes one that does not. A second run must not
// mistake the first one's work for a target that exists, so that bears a mark until it is whole.
func (p *plan) placeRoot(ctx context.Context) (err error) {
	if p.existing, err = stat(ctx, p.target, p.final.Name); err != nil {
		return err
	}
	lone, isFile := len(p.sources) == 1, p.existing != nil && !p.existing.IsDir()
	if isFile && (!lone || p.sources[0].IsDir()) {
		return refuse(ExitInvalid, "the target %s is a file, so the source must be one file", p.final)
	}
	isNew := p.existing == nil
	if lone && p.sources[0].IsDir() && p.From == "" {
		mark := path.Join(p.final.Name, ownPrefix+"unfinished."+tag(p.sources[0].Path))
		marked, err := stat(ctx, p.target, mark)
		if err != nil {
			return err
		}
		if isNew = isNew || marked != nil; isNew && !p.Atomic {
			p.mark = mark
		}
	}
	p.becomesRoot = lone && (isNew || isFile)
	p.Overwrite = p.Overwrite || isFile && !p.Update
	p.merges = p.Update || p.Overwrite
	if p.Atomic {
		return p.placeStaging(ctx)
	}
	return nil
}

// placeStaging has -atomic work in a folder that a second run finds again, and brings up to date.
func (p *plan) placeStaging(ctx context.Context) (err error) {
	if p.existing != nil {
		return refuse(ExitInvalid, "the target %s exists, and -atomic makes only new ones", p.final)
	}
	parent := p.final.Dir()
	if p.Staging != "" {
		if _, parent, err = p.store.Resolve(p.Staging); err != nil {
			return err
		}
	}
	if storage.IsObjectStore(p.target) || parent.Root() != p.final.Root() {
		return refuse(ExitInvalid, "-atomic needs a rename, so the target cannot be an object store, and -tmp must be on its file system")
	}
	p.root, p.Update, p.Delete, p.replacesKinds = parent.Join(ownPrefix+"atomic."+tag(p.final)), true, true, true
	p.existing, err = stat(ctx, p.target, p.root.Name)
	return err
}

// checkOverlap refuses a copy that would read its own work, or delete its source.
func (p *plan) checkOverlap(ctx context.Context) error {
	for _, source := range p.sources {
		inSnapshot := strings.Contains(source.Path.Name, "/.snapshot/")
		switch {
		case source.Path.Contains(p.root), !p.becomesRoot && !p.spills(source) && p.root.Join(source.Path.Base()) == source.Path:
			return refuse(ExitInvalid, "%s cannot be copied onto or into itself", source.Path)
		case (p.Delete || p.From != "") && !inSnapshot && p.holds(ctx, source):
			return refuse(ExitInvalid, "-delete would delete the source %s, which lies within the target", source.Path)
		}
	}
	return nil
}

// holds reports whether a source lies below the target, even if the two spell their file system differently.
func (p *plan) holds(ctx context.Context, source storage.Info) bool {
	if below, _ := har.Base(source.Path); below != source.Path { // what counts is where the archive's own folder lies
		end := strings.Index(below.Name+"/", har.Extension+"/")
		if end >= 0 {
			below.Name = below.Name[:end+len(har.Extension)]
		}
		archive, err := p.store.Stat(ctx, below.String())
		return err != nil || archive.Path == p.root || p.holds(ctx, archive)
	}
	if source.Path.Name == p.root.Name || !p.root.Contains(p.root.WithName(source.Path.Name)) {
		return false
	}
	if source.Path.SameStore(p.root) {
		return true
	}
	there, err := p.target.Stat(ctx, source.Path.Name)
	return err == nil && source.Path.Scheme == p.root.Scheme && there.ID != "" && there.ID == source.ID && there.ModTime.Equal(source.ModTime)
}

// spills reports whether it is a source's contents that go into the target.
func (p *plan) spills(source storage.Info) bool {
	return source.IsDir() && (p.becomesRoot || p.merges || source.Path.Name == "/")
}

// begin makes the root, if it is a folder, and marks it.
func (p *plan) begin(ctx context.Context) error {
	if p.mark != "" && p.existing == nil && !p.rules.Keep.Has(tools.KeepMode+tools.KeepACL) {
		return p.writeMark(ctx, p.mark) // which makes its folder in the same step
	}
	if p.mark != "" && p.existing == nil {
		// The root must be born with both its mode and its mark.
		aside := *p.top
		aside.name = p.root.Dir().Join(ownPrefix + "new." + tag(p.root)).Name
		err := errors.Join(p.target.MkdirAll(ctx, p.root.Dir().Name, fs.ModePerm), p.makeFolder(ctx, &aside))
		if err == nil {
			err = p.writeMark(ctx, path.Join(aside.name, path.Base(p.mark)))
		}
		if err != nil {
			return err
		}
		return p.target.Rename(ctx, aside.name, p.root.Name)
	}
	if p.top != nil {
		return p.makeFolder(ctx, p.top)
	}
	if p.existing == nil && !p.becomesRoot {
		return p.target.MkdirAll(ctx, p.root.Name, fs.ModePerm)
	}
	return nil
}

func (p *plan) writeMark(ctx context.Context, name string) error {
	file, err := p.target.Create(ctx, name, storage.CreateOptions{Overwrite: true})
	if err != nil {
		return err
	}
	return file.Close()
}

// finish gives folders their attributes, now that nothing more will change their times.
func (p *plan) finish(ctx context.Context) error {
	if err := p.eachFolder(ctx, -1, p.finishFolder); err != nil {
		return err
	}
	if err := p.unmark(ctx); err != nil {
		return err
	}
	if p.top != nil {
		if err := p.finishFolder(ctx, p.top); err != nil {
			return err
		}
	}
	if !p.Atomic {
		return nil
	}
	if err := p.target.MkdirAll(ctx, p.final.Dir().Name, fs.ModePerm); err != nil {
		return err
	}
	return p.target.Rename(ctx, p.root.Name, p.final.Name)
}

func (p *plan) unmark(ctx context.Context) error {
	if p.diffMarked {
		return storage.HDFS(p.target).RemoveXAttr(ctx, p.root.Name, diffMark)
	}
	if p.mark == "" {
		return nil
	}
	if err := p.target.Remove(ctx, p.mark); err != nil {
		return err
	}
	return p.target.MkdirAll(ctx, p.root.Name, fs.ModePerm) // on an object store, a folder goes with its last file
}
