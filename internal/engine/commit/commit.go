// Package commit makes output appear whole or not at all.
//
// Work is staged beside its target, under a name that jobs skip as input, and is
// published by one rename that cannot overwrite:
//
//	_NAME.staging/RANDOM/attempt-N.M what a task attempt wrote
//	_NAME.staging/RANDOM/output      becomes NAME
//
// Of several writers to one target, one succeeds and the others are told that it
// exists. A [Janitor] clears what a killed writer leaves, and failing that, the
// next writer to succeed does.
//
// On an object store a directory appears file by file, and _SUCCESS last; claim.go says how.
package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	stagingSuffix   = ".staging"
	stagedName      = "output"
	parallelRenames = 16
	cleanUpTimeout  = 5 * time.Second
	// An object store deletes a directory one file at a time.
	objectCleanUpTimeout = 10 * time.Minute
)

// An Output is a target that has not yet been published.
type Output struct {
	files       *storage.Store
	target, dir storage.Path

	objects storage.ObjectStore // nil where there is a rename
	former  storage.Info        // the claim of an unfinished commit that was there at the start
	claimed bool
}

// Begin checks that a target does not exist, or holds only an unfinished commit. It writes nothing.
func Begin(ctx context.Context, files *storage.Store, target string) (*Output, error) {
	if target == "" {
		return nil, errors.New("the output path is empty")
	}
	fsys, full, err := files.Resolve(target)
	if err != nil {
		return nil, err
	}
	o := &Output{files: files, target: full, dir: full.Dir().Join("_"+full.Base()+stagingSuffix, rand.Text())}
	o.objects, _ = fsys.(storage.ObjectStore)
	if o.former, err = o.checkVacant(ctx); err != nil {
		return nil, err
	}
	return o, nil
}

func (o *Output) checkVacant(ctx context.Context) (former storage.Info, err error) {
	if o.objects != nil {
		return o.vacancy(ctx)
	}
	if _, err = o.files.Stat(ctx, o.target.String()); err == nil {
		err = o.exists()
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return storage.Info{}, err
}

// IsStaging reports whether a name is that of the folder which holds a target's staging directories.
func IsStaging(name string) bool {
	return strings.HasPrefix(name, "_") && strings.HasSuffix(name, stagingSuffix)
}

// An existsError is fs.ErrExist in words that suit a directory too.
type existsError struct{ target storage.Path }

func (e existsError) Unwrap() error { return fs.ErrExist }

func (e existsError) Error() string {
	return fmt.Sprintf("output %s already exists; remove it or choose another path", e.target)
}

func (o *Output) exists() error { return existsError{o.target} }

// Staging returns the directory that holds everything written so far.
func (o *Output) Staging() string { return o.dir.String() }

// AttemptFile returns where a task attempt writes one of its files, which it numbers from 0.
func AttemptFile(staging string, attempt, file int) string {
	return fmt.Sprintf("%s/attempt-%d.%d", staging, attempt, file)
}

// A Part is the files of the attempt that counts for one partition.
type Part struct {
	Attempt int
	Files   []Name
}

// A Name is what a file is called in the output: Folder/PrefixNNNNNExtension.
type Name struct{ Folder, Prefix, Extension string }

func (o *Output) staged() storage.Path { return o.dir.Join(stagedName) }

// SuccessName is the file that says a directory is whole.
const SuccessName = "_SUCCESS"

// Prepare stages a directory that holds _SUCCESS, which write fills. It must precede [Output.PublishParts].
func (o *Output) Prepare(ctx context.Context, write func(io.Writer) error) error {
	return o.create(ctx, o.staged().Join(SuccessName), write)
}

// PublishParts publishes the directory, with the attempts' files as its parts.
func (o *Output) PublishParts(ctx context.Context, parts []Part) error {
	digits := max(5, len(fmt.Sprint(len(parts)-1))) // so that names sort in order
	sources := map[string]string{}                  // in the staging directory, by their names in the target
	for partition, part := range parts {
		for i, name := range part.Files {
			final := path.Join(name.Folder, fmt.Sprintf("%s%0*d%s", name.Prefix, digits, partition, name.Extension))
			if sources[final] != "" {
				return fmt.Errorf("a task wrote two files named %s", final)
			}
			sources[final] = path.Base(AttemptFile("", part.Attempt, i))
		}
	}
	if o.objects != nil {
		return o.copyParts(ctx, sources)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRenames)
	folders := map[storage.Path]func() error{o.staged(): func() error { return nil }}
	for name, source := range sources {
		final := o.staged().Join(name)
		if folders[final.Dir()] == nil {
			folders[final.Dir()] = sync.OnceValue(func() error { return o.files.MkdirAll(groupCtx, final.Dir().String(), fs.ModePerm) })
		}
		makeFolder := folders[final.Dir()]
		group.Go(func() error {
			if err := makeFolder(); err != nil {
				return err
			}
			return o.files.Rename(groupCtx, o.dir.Join(source).String(), final.String())
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return o.publish(ctx)
}

func (o *Output) publish(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	// Once begun the rename is seen through, or the caller could not know whether it happened.
	ctx = context.WithoutCancel(ctx)
	err := o.files.Rename(ctx, o.staged().String(), o.target.String())
	if errors.Is(err, fs.ErrExist) {
		return o.exists()
	} else if err != nil {
		return err
	}
	_ = o.files.RemoveAll(ctx, o.dir.Dir().String()) // the output stands even if litter remains
	return nil
}

// Abort removes what was staged, and returns cause. If the target exists by now,
// it says so first: a writer that succeeds removes the others' files under them.
func (o *Output) Abort(cause error) error {
	Discard(o.files, o.Staging())
	if o.claimed {
		return fmt.Errorf("the commit of %s was cut short, so it is not whole; running the job again replaces it: %w", o.target, cause)
	}
	if errors.Is(cause, context.Canceled) || errors.Is(cause, fs.ErrExist) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
	defer cancel()
	if _, err := o.checkVacant(ctx); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w (it appeared during this run, which ended with: %w)", o.exists(), cause)
	}
	return cause
}

// Discard removes a staging directory, as far as it can.
func Discard(files *storage.Store, staging string) {
	timeout := cleanUpTimeout
	if fsys, _, err := files.Resolve(staging); err == nil && storage.IsObjectStore(fsys) {
		timeout = objectCleanUpTimeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if files.RemoveAll(ctx, staging) == nil {
		parent, _ := path.Split(staging)
		_ = files.Remove(ctx, parent) // refused while another writer is using it
	}
}

// WriteFile publishes one file, which write fills.
func WriteFile(ctx context.Context, files *storage.Store, target string, write func(io.Writer) error) error {
	o, err := Begin(ctx, files, target)
	if err != nil {
		return err
	}
	return o.PublishFile(ctx, write)
}

// PublishFile publishes the output as one file, which write fills, or else aborts it.
func (o *Output) PublishFile(ctx context.Context, write func(io.Writer) error) error {
	if o.objects != nil { // where a file appears whole by itself
		err := o.create(ctx, o.target, write)
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == o.target.String() && errors.Is(err, fs.ErrExist) {
			return o.exists()
		}
		return err
	}
	err := o.create(ctx, o.staged(), write)
	if err == nil {
		err = o.publish(ctx)
	}
	if err != nil {
		return o.Abort(err)
	}
	return nil
}

func (o *Output) create(ctx context.Context, name storage.Path, write func(io.Writer) error) error {
	file, err := o.files.Create(ctx, name.String(), storage.CreateOptions{})
	if err != nil {
		return err
	}
	defer file.Abort()
	if err := write(cancellable{ctx, file}); err != nil {
		return err
	}
	return file.Close()
}

type cancellable struct {
	ctx  context.Context
	file io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.file.Write(p)
}
