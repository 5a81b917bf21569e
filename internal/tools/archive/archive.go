// Package archive writes Hadoop archives, as "hadoop archive" does.
//
// An archive appears whole or not at all, and its sources are left as they are. It
// is open only to those to whom every one of them is.
package archive

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/har"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
	"github.com/howdah-dev/howdah/job"
)

// Command is the word of howdah's command line that must lead to [tools.Serve].
const Command = "archive"

// Options say what to archive, and where.
type Options struct {
	Name        string   // ends in .har
	Parent      string   // becomes the archive's root
	Sources     []string // patterns, relative to Parent; none means all of it
	Dest        string   // the folder that gets the archive
	Replication int
}

// Check finds the mistakes that show without a file system.
func (o Options) Check() error {
	if !strings.HasSuffix(o.Name, har.Extension) || strings.Contains(o.Name, "/") {
		return fmt.Errorf("%q cannot name an archive; give a plain name that ends in %s", o.Name, har.Extension)
	}
	for _, source := range o.Sources {
		if p, err := storage.ParsePath(source); err != nil || path.IsAbs(p.Name) {
			return fmt.Errorf("the source %q must be relative to the parent, %s", source, o.Parent)
		}
	}
	return nil
}

// Run writes an archive. A failure is printed too.
func Run(c *conf.Conf, o Options) error {
	launch := tools.Job{Command: Command, Title: o.Name, Conf: c, Paths: []string{o.Parent, o.Dest}}
	return launch.Run(func(ctx context.Context, files *storage.Store) error { return write(ctx, files, o) })
}

func write(ctx context.Context, files *storage.Store, o Options) (err error) {
	fsys, dest, err := files.Resolve(o.Dest)
	if err != nil {
		return err
	}
	target := dest.Join(o.Name)
	stagings := dest.Join("_" + o.Name + ".staging")
	staging, exists := stagings.Join(rand.Text()), target
	if storage.IsObjectStore(fsys) { // which has no rename; the master index, written last, makes it an archive
		stagings, staging, exists = target, target, target.Join(har.MasterIndexName)
	}
	if _, err := fsys.Stat(ctx, exists.Name); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fmt.Errorf("%s already exists; delete it, or choose another name", target))
	}
	found, err := list(ctx, files, o, stagings)
	if err != nil {
		return err
	}
	var parts tools.Batches[part]
	defer parts.Close()
	options := storage.CreateOptions{Overwrite: true, Replication: o.Replication, BlockSize: conf.ArchiveBlockSize.Get(files.Conf())}
	entries, err := found.deal(conf.ArchivePartSize.Get(files.Conf()), func(name string, sources []storage.Info) error {
		return parts.Add(part{staging.Join(name).String(), options, sources})
	})
	if err != nil {
		return err
	}
	if staging != target {
		defer func() {
			if err != nil {
				commit.Discard(files, staging.String())
			} else {
				_ = fsys.RemoveAll(ctx, stagings.Name) // with what killed runs left; the archive stands either way
			}
		}()
	}
	if err := errors.Join(fsys.MkdirAll(ctx, staging.Dir().Name, fs.ModePerm), fsys.MkdirAll(ctx, staging.Name, found.openTo(ctx, files))); err != nil {
		return err
	}
	if _, err := tools.Do(ctx, &parts, writeParts); err != nil {
		return err
	}
	if err := writeIndexes(ctx, fsys, staging, options, entries); err != nil || staging == target {
		return err
	}
	return fsys.Rename(ctx, staging.Name, target.Name)
}

// A tree is what goes into an archive, by its name there.
type tree map[string]storage.Info

// list finds the sources, all below them, and the folders that lead to them.
func list(ctx context.Context, files *storage.Store, o Options, staging storage.Path) (tree, error) {
	parent, err := files.Stat(ctx, o.Parent)
	if err != nil {
		return nil, err
	}
	if !parent.IsDir() {
		return nil, fmt.Errorf("the parent, %s, must be a folder", parent.Path)
	}
	found, roots := tree{"/": parent}, []storage.Info{parent}
	nameOf := func(p storage.Path) string { return path.Join("/", p.Name[len(parent.Path.Name):]) }
	if len(o.Sources) > 0 {
		roots = nil
	}
	for _, source := range o.Sources {
		matches, err := files.Glob(ctx, parent.Path.Join(source).String())
		if err != nil {
			return nil, err
		}
		roots = append(roots, matches...)
	}
	for _, root := range roots {
		if !parent.Path.Contains(root.Path) {
			return nil, fmt.Errorf("the source %s is not within the parent, %s", root.Path, parent.Path)
		}
		for dir := root.Path.Dir(); root.Path != parent.Path && dir != parent.Path; dir = dir.Dir() {
			if _, known := found[nameOf(dir)]; !known {
				if found[nameOf(dir)], err = files.Stat(ctx, dir.String()); err != nil {
					return nil, err
				}
			}
		}
	}
	var mu sync.Mutex
	return found, tools.Walk(ctx, roots, func(ctx context.Context, info storage.Info) ([]storage.Info, error) {
		if info.Path == staging {
			return nil, nil
		}
		mu.Lock()
		found[nameOf(info.Path)] = info
		mu.Unlock()
		if why := tools.Unreadable(info); why != "" && !info.IsDir() {
			return nil, fmt.Errorf("%s cannot be archived: it is %s", info.Path, why)
		} else if !info.IsDir() {
			return nil, nil
		}
		return files.List(ctx, info.Path.String())
	})
}

// openTo returns the mode of a folder that lets in nobody whom a source, or a folder above them, keeps out.
func (t tree) openTo(ctx context.Context, files *storage.Store) fs.FileMode {
	const allRead, allEnter, public, private = 0o044, 0o011, 0o755, 0o700
	grants := func(info storage.Info, rights fs.FileMode) bool { return !info.HasACL && info.Mode&rights == rights }
	for _, info := range t {
		if !grants(info, allRead) || info.IsDir() && !grants(info, allEnter) {
			return private
		}
	}
	for dir := t["/"].Path; dir.Name != "/"; dir = dir.Dir() {
		if above, err := files.Stat(ctx, dir.Dir().String()); err != nil || !grants(above, allEnter) {
			return private
		}
	}
	return public
}

// deal lays the files end to end, in the order of their names, in parts of about a size.
func (t tree) deal(partBytes int64, add func(part string, sources []storage.Info) error) (entries []har.Entry, _ error) {
	names, children := slices.Sorted(maps.Keys(t)), map[string][]string{}
	for _, name := range names[1:] {
		children[path.Dir(name)] = append(children[path.Dir(name)], path.Base(name))
	}
	var sources []storage.Info
	var number, offset int64
	partName := func() string { return fmt.Sprint("part-", number) }
	for _, name := range names {
		info := t[name]
		e := har.Entry{Name: name, Mode: info.Mode, Owner: info.Owner, Group: info.Group, ModTime: info.ModTime, Children: children[name]}
		if !info.IsDir() {
			if offset > 0 && offset+info.Size > partBytes || len(sources) == maxPartFiles {
				if err := add(partName(), sources); err != nil {
					return nil, err
				}
				sources, number, offset = nil, number+1, 0
			}
			e.Part, e.Offset, e.Length = partName(), offset, info.Size
			sources, offset = append(sources, info), offset+info.Size
		}
		entries = append(entries, e)
	}
	if len(sources) == 0 {
		return entries, nil
	}
	return entries, add(partName(), sources)
}

// maxPartFiles spreads the work on tiny files over tasks.
const maxPartFiles = 100_000

// A part is the work of a task.
type part struct {
	Path    string
	Options storage.CreateOptions
	Sources []storage.Info
}

var writeParts = job.Define(func(round tools.Round) job.Dataset[int] {
	return tools.Each(round, func(t *job.Task, p part) ([]int, error) {
		return nil, tools.Judge(p.write(t, tools.Files(t)))
	})
})

func (p part) write(t *job.Task, files *storage.Store) error {
	file, err := files.Create(t.Context(), p.Path, p.Options)
	if err != nil {
		return err
	}
	defer file.Abort()
	out := bufio.NewWriterSize(file, 1<<20)
	for source := range tools.ReadAhead(t.Context(), files, p.Sources, t.Alive) {
		stream, err := source.Open(0)
		if err != nil {
			return err
		}
		_, err = io.CopyN(out, stream, source.Size)
		if stream.Close(); err != nil {
			return fmt.Errorf("archive %s: %w", source.Name, err)
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return file.Close()
}

func writeIndexes(ctx context.Context, fsys storage.FileSystem, dir storage.Path, options storage.CreateOptions, entries []har.Entry) error {
	var indexes [2]storage.Writer
	for i, name := range []string{har.IndexName, har.MasterIndexName} {
		file, err := fsys.Create(ctx, dir.Join(name).Name, options)
		if err != nil {
			return err
		}
		defer file.Abort()
		indexes[i] = file
	}
	if err := har.WriteIndexes(indexes[0], indexes[1], entries); err != nil {
		return err
	}
	if err := indexes[0].Close(); err != nil {
		return err
	}
	return indexes[1].Close()
}
