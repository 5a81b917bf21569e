// Package distcp copies trees between file systems, with the options and the
// meaning of paths that Apache's DistCp has.
//
// The driver compares the two trees and changes nothing until it has seen all of both,
// except that a -diff first repeats its renames and deletions. Tasks then copy.
// A file gets its name only when it is whole, its checksum has
// been verified and its attributes are set. So the target is the only record of
// progress, and the same command finishes a copy that was killed at any point.
//
// Names that start with ".distcp." are this package's, and are never copied.
package distcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/terminal"
	"github.com/howdah-dev/howdah/internal/tools"
	"github.com/howdah-dev/howdah/job"
)

// Command is the word of howdah's command line that must lead to [tools.Serve].
const Command = "distcp"

// Apache's exit codes, as a shell sees them.
const (
	ExitInvalid     = 255
	exitDuplicates  = 254
	exitNoACLs      = 253
	exitNoXAttrs    = 252
	exitFailed      = 25
	exitInterrupted = 130
)

// A refusal is a failure that has an exit code of its own.
type refusal struct {
	error
	exitCode int
}

func refuse(exitCode int, text string, args ...any) error {
	return refusal{fmt.Errorf(text, args...), exitCode}
}

// Run copies, and returns the exit code. Its report goes to out, and a failure to stderr.
func Run(c *conf.Conf, o Options, out io.Writer) int {
	launch := tools.Job{Command: Command, Title: o.Target, Conf: c, MaxTasks: o.Tasks}
	sources, err := o.sources(c)
	launch.Paths = append(slices.Clone(sources), o.Target)
	err = launch.Run(func(ctx context.Context, files *storage.Store) error {
		if err != nil {
			return refusal{err, ExitInvalid}
		}
		return run(ctx, files, o, sources, out)
	})
	refused, isRefusal := errors.AsType[refusal](err)
	switch {
	case err == nil:
		return 0
	case isRefusal:
		return refused.exitCode
	case errors.Is(err, tools.ErrInterrupted):
		return exitInterrupted
	}
	return exitFailed
}

func (o *Options) sources(c *conf.Conf) ([]string, error) {
	if o.SourceList == "" {
		return o.Sources, nil
	}
	files := storage.New(storage.Config{Conf: c})
	defer files.Close()
	file, err := files.Open(context.Background(), o.SourceList)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err == nil && len(lines(text)) == 0 {
		err = fmt.Errorf("%s names no source", o.SourceList)
	}
	return lines(text), err
}

func lines(text []byte) []string {
	return strings.FieldsFunc(strings.TrimPrefix(string(text), "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' })
}

func run(ctx context.Context, files *storage.Store, o Options, sources []string, out io.Writer) error {
	p, err := newPlan(ctx, files, o, sources, out)
	if err != nil {
		return err
	}
	defer p.close()
	if err := p.survey(ctx); err != nil {
		return err
	}
	if err := p.reportUnreadable(); err != nil || o.DryRun {
		if o.DryRun {
			fmt.Fprintf(out, "Would copy %s (%d bytes), compare %s, and delete %s.\n",
				terminal.Count(p.copies, "file"), p.bytes, terminal.Count(p.comparisons, "file"), terminal.Count(p.deleted, "path"))
		}
		return err
	}
	return p.carryOut(ctx)
}

func (p *plan) reportUnreadable() error {
	for _, name := range slices.Sorted(maps.Keys(p.unreadable)) {
		fmt.Fprintf(p.out, "cannot read\t%s\t%s\n", name, p.unreadable[name])
	}
	if len(p.unreadable) == 0 || p.IgnoreFailures {
		return nil
	}
	return fmt.Errorf("%s cannot be read, so nothing was copied; leave them out with -i or -filters, "+
		"and push those that are erasure-coded or encrypted with Apache's own DistCp", terminal.Count(len(p.unreadable), "path"))
}

// carryOut deletes what is surplus only once all else has been copied.
func (p *plan) carryOut(ctx context.Context) error {
	if err := p.begin(ctx); err != nil {
		return err
	}
	if err := p.remove(ctx, p.inTheWay); err != nil {
		return err
	}
	if err := p.eachFolder(ctx, 1, p.makeFolder); err != nil {
		return err
	}
	before, failed := job.Counters(), map[string]bool{}
	for _, work := range []*batcher{&p.files, &p.joins} {
		failures, err := tools.Do(ctx, &work.Batches, func(round tools.Round) job.Dataset[failure] { return copyBatches(round, p.rules, failed) })
		if err != nil {
			return fmt.Errorf("%w; run the same command again to go on from here", err)
		}
		for _, f := range failures {
			if !failed[f.Path] {
				fmt.Fprintf(p.out, "cannot read\t%s\t%s\n", f.Path, f.Reason)
			}
			failed[f.Path] = true
		}
	}
	if err := tools.InParallel(ctx, slices.Collect(maps.Keys(p.busy)), p.sweep); err != nil {
		return err
	}
	if err := p.remove(ctx, p.surplus); err != nil {
		return err
	}
	if err := p.finish(ctx); err != nil {
		return err
	}
	grown := func(c job.Counter) int64 { return c.Value() - before[c] }
	_, err := fmt.Fprintf(p.out, "Copied %s (%d bytes), skipped %d, deleted %d, could not read %d.\n",
		terminal.Count(grown(filesCopied), "file"), grown(bytesCopied), p.skipped+grown(filesSkipped), p.deleted, len(p.unreadable)+len(failed))
	return err
}

func (p *plan) remove(ctx context.Context, names []string) error {
	return tools.InParallel(ctx, names, func(ctx context.Context, name *string) error { return p.target.RemoveAll(ctx, *name) })
}

// sweep removes the drafts of tasks whose executors died.
func (p *plan) sweep(ctx context.Context, dir *string) error {
	leftovers, err := p.leftoversIn(ctx, *dir)
	for _, entry := range slices.Concat(slices.Collect(maps.Values(leftovers))...) {
		if err == nil && strings.Contains(entry.Path.Base(), p.rules.Run) {
			err = p.target.RemoveAll(ctx, entry.Path.Name)
		}
	}
	return err
}

// A folder is one of the source that the target lacks, or whose attributes are kept.
type folder struct {
	source  storage.Info
	name    string // in the target
	missing bool
}

// eachFolder works a level at a time: downwards if direction is 1, and upwards if it is -1.
func (p *plan) eachFolder(ctx context.Context, direction int, do func(context.Context, *folder) error) error {
	for _, depth := range slices.SortedFunc(maps.Keys(p.folders), func(a, b int) int { return direction * (a - b) }) {
		if err := tools.InParallel(ctx, p.folders[depth], do); err != nil {
			return err
		}
	}
	return nil
}

// makeFolder lets in nobody whom the source keeps out, if modes are kept.
func (p *plan) makeFolder(ctx context.Context, f *folder) error {
	if !f.missing {
		return nil
	}
	source, _, err := p.store.Resolve(f.source.Path.String())
	if err != nil {
		return err
	}
	return p.target.MkdirAll(ctx, f.name, firstMode(f.source, p.rules.keepFrom(source)))
}

func (p *plan) finishFolder(ctx context.Context, f *folder) error {
	source, _, err := p.store.Resolve(f.source.Path.String())
	if err != nil {
		return err
	}
	keep := p.rules.keepFrom(source)
	if keep == "" {
		return nil
	}
	has, err := p.target.Stat(ctx, f.name)
	if err != nil {
		return err
	}
	if err = keepAttributes(ctx, source, f.source, p.target, has, keep, keep); errors.Is(err, fs.ErrNotExist) {
		return nil // the source has gone meanwhile
	}
	return err
}
