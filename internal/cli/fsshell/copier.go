package fsshell

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	// Small files wait on round trips and syncs, which servers share between concurrent writers.
	defaultThreads = 64
	// A few large files fill the disks and the network, and each holds megabytes of packets.
	defaultLargeThreads = 8
	largeFileBytes      = 4 << 20
	defaultQueueLength  = 1024
	maxThreadsOrQueue   = 1024

	preservedByDefault = "top"
	temporarySuffix    = "._COPYING_"
	cleanUpPatience    = 5 * time.Second
)

// copier copies trees. One goroutine walks them and makes directories, while
// others copy the files.
type copier struct {
	*shell
	flags                toolkit.Flags
	preserve             string // letters of "topax"
	move                 bool
	threads, queueLength int
	progress             *progress

	queue   chan func() error
	large   chan struct{} // a place for each large file being copied
	pending sync.WaitGroup
	// afterwards finishes directories, children first, once their files are in place.
	afterwards []func() error
}

func (c *copier) copyAll(sources []item, dst item) error {
	if err := c.checkDestination(dst, len(sources), c.flags.Has("f")); err != nil {
		return err
	}
	if _, err := dst.editor("keeping owners, modes and times; leave out -p"); err != nil && c.preserve != "" {
		return err
	}
	defer c.showProgress()()
	c.queue = make(chan func() error, c.queueLength)
	defer close(c.queue)
	if c.large = make(chan struct{}, defaultLargeThreads); c.flags.Has("t") {
		c.large = make(chan struct{}, c.threads)
	}
	for range c.threads {
		go func() {
			for task := range c.queue {
				if c.ctx.Err() == nil {
					c.report(task())
				}
				c.pending.Done()
			}
		}()
	}

	names := map[string]bool{}
	err := c.walk(sources, false, func(src item) error {
		if names[baseName(src)] || strings.HasSuffix(baseName(src), temporarySuffix) {
			c.pending.Wait() // the second of two sources with one name must see the first, and not its temporary file
		}
		names[baseName(src)] = true
		target, err := c.target(src, dst)
		if err != nil {
			return err
		}
		return c.copy(src, target)
	})
	c.pending.Wait()
	for _, finish := range c.afterwards {
		if c.ctx.Err() == nil {
			c.report(finish())
		}
	}
	return err
}

func (c *copier) copy(src, target item) error {
	switch {
	case c.move && (target.IsDir() || src.isSame(target)):
		return target.fail(alreadyExists)
	case src.IsDir():
		return c.copyDir(src, target)
	case c.flags.Has("d") && src.isSame(target):
		return target.fail(alreadyExists) // opening it to write would empty it
	}
	if err := c.mayWrite(target); err != nil {
		return err
	}
	c.progress.expect(src.Size)
	c.pending.Add(1)
	c.queue <- func() error {
		if src.Size >= largeFileBytes {
			c.large <- struct{}{}
			defer func() { <-c.large }()
		}
		if err := c.copyFile(src, target); err != nil {
			return err
		}
		return c.finish(src, target)
	}
	return nil
}

func (c *copier) copyFile(src, target item) error {
	if objects, ok := src.fs.(storage.ObjectStore); ok && src.fs == target.fs && !src.isSame(target) && !c.flags.Has("crc") {
		defer c.progress.expect(-src.Size) // none of it passes through here
		return objects.Copy(c.ctx, src.Info, target.Path.Name, target.exists)
	}
	// The source is opened first, so that one that cannot be read replaces nothing.
	return c.read(src, c.flags.Has("ignoreCrc"), func(file storage.File) error {
		return c.write(target, func(w io.Writer) error {
			_, err := pour(w, file)
			return err
		})
	})
}

func (c *copier) copyDir(src, target item) error {
	if target.exists && !target.IsDir() {
		return target.fail(notDirectory)
	}
	if !target.exists {
		if err := target.fs.MkdirAll(c.ctx, target.Path.Name, fs.ModePerm); err != nil {
			return err
		}
	}
	entries, err := c.children(src)
	if err != nil {
		return err
	}
	err = c.each(entries, func(entry item) (err error) {
		child := target.child(baseName(entry))
		if strings.HasSuffix(child.Path.Name, temporarySuffix) { // which a file that is under way may be called for now
			c.pending.Wait()
		}
		if target.exists {
			if child, err = c.refresh(child); err != nil {
				return err
			}
		}
		return c.copy(entry, child)
	})
	c.afterwards = append(c.afterwards, func() error { return c.finish(src, target) })
	return err
}

// finish follows a copy that succeeded.
func (c *copier) finish(src, target item) error {
	if err := c.copyAttributes(src, target); err != nil || !c.move {
		return err
	}
	return c.removeWithChecksums(src)
}

func (c *copier) mayWrite(target item) error {
	if target.exists && (target.IsDir() || !c.flags.Has("f")) {
		return target.fail(alreadyExists)
	}
	return nil
}

// write makes target from what fill writes. Unless -d is given, that goes to a
// temporary file, which takes the target's name only when whole and durable.
func (c *copier) write(target item, fill func(io.Writer) error) error {
	if err := c.mayWrite(target); err != nil {
		return err
	}
	w, name, err := c.create(target)
	if err != nil {
		return err
	}
	defer w.Abort()
	sink := c.progress.watch(w)
	var sums *checksumFile
	if c.flags.Has("crc") {
		sums = newChecksumFile()
		sink = io.MultiWriter(sink, sums)
	}
	if err := fill(sink); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	if name != target.Path.Name {
		if err := c.publish(name, target); err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), cleanUpPatience)
			defer cancel()
			_ = target.fs.Remove(ctx, name) // the first failure is the one to report
			return err
		}
	}
	if sums != nil {
		return sums.save(c.ctx, target)
	}
	if target.exists {
		return c.removeChecksums(target)
	}
	return nil
}

func (c *copier) create(target item) (w storage.Writer, name string, err error) {
	var options storage.CreateOptions
	if c.flags.Has("l") {
		options.Replication = 1
	}
	name = target.Path.Name + temporarySuffix
	direct := c.flags.Has("d") || storage.IsObjectStore(target.fs) // where a file appears whole by itself
	if direct {
		name, options.Overwrite = target.Path.Name, target.exists
	}
	w, err = target.fs.Create(c.ctx, name, options)
	if errors.Is(err, fs.ErrExist) && !direct {
		// That may be another copy in progress, which must not be disturbed.
		name = target.Path.Name + "." + rand.Text()[:8] + temporarySuffix
		w, err = target.fs.Create(c.ctx, name, options)
	}
	return w, name, err
}

func (c *copier) publish(temporary string, target item) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if !target.exists {
		return target.fs.Rename(c.ctx, temporary, target.Path.Name)
	}
	editor, err := target.editor("replacing a file")
	if err != nil {
		return err
	}
	return editor.Replace(c.ctx, temporary, target.Path.Name)
}

func (c *copier) copyAttributes(src, target item) error {
	if c.preserve == "" {
		return nil
	}
	editor, err := target.editor("keeping attributes")
	wanted := func(letters string) bool { return err == nil && strings.ContainsAny(c.preserve, letters) }
	name := target.Path.Name
	if wanted("t") {
		err = editor.Chtimes(c.ctx, name, src.AccessTime, src.ModTime)
	}
	if wanted("o") {
		err = editor.Chown(c.ctx, name, src.Owner, src.Group)
	}
	if wanted("pa") {
		err = editor.Chmod(c.ctx, name, src.Mode)
	}
	if wanted("a") && src.HasACL {
		err = c.copyACL(src, target)
	}
	if wanted("x") {
		err = c.copyXAttrs(src, target)
	}
	return err
}
