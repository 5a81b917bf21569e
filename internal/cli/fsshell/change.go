package fsshell

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

// pollInterval is how often -w looks whether the cluster has caught up.
const pollInterval = 200 * time.Millisecond

func mkdir(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "p")
	if err != nil {
		return err
	}
	return sh.each(sh.expand(operands), func(it item) error {
		switch {
		case it.exists && !it.IsDir():
			return it.fail(notDirectory)
		case it.exists && f.Has("p"):
			return nil
		case it.exists:
			return it.fail(alreadyExists)
		case !f.Has("p"):
			parent, err := sh.lookUp(sh.store, javaPath(it.Path.Dir()))
			if err != nil {
				return err
			}
			if !parent.exists {
				return parent.fail(notFound)
			}
		}
		return it.fs.MkdirAll(sh.ctx, it.Path.Name, fs.ModePerm)
	})
}

func mv(sh *shell, args []string) error {
	_, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many)
	if err != nil {
		return err
	}
	operands, dst, err := sh.destination(operands)
	if err != nil {
		return err
	}
	sources := sh.expand(operands)
	if err := sh.checkDestination(dst, len(sources), false); err != nil {
		return err
	}
	return sh.walk(sources, false, func(src item) error {
		target, err := sh.target(src, dst)
		switch {
		case err != nil:
			return err
		case src.Path.Root() != target.Path.Root():
			return src.fail("Does not match target filesystem")
		case target.exists:
			return target.fail(alreadyExists)
		}
		if err := src.fs.Rename(sh.ctx, src.Path.Name, target.Path.Name); err != nil {
			return err
		}
		return sh.moveChecksums(src, target)
	})
}

func (sh *shell) createEmpty(it item) error {
	w, err := it.fs.Create(sh.ctx, it.Path.Name, storage.CreateOptions{Overwrite: it.exists})
	if errors.Is(err, fs.ErrExist) && !it.exists {
		return nil // made since we looked, and not ours to empty
	}
	if err != nil {
		return err
	}
	defer w.Abort()
	return w.Close()
}

func touchz(sh *shell, args []string) error {
	_, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many)
	if err != nil {
		return err
	}
	return sh.each(sh.expand(operands), func(it item) error {
		switch {
		case !it.exists:
			if err := sh.needParent(it); err != nil {
				return err
			}
		case it.IsDir():
			return it.fail(isDirectory)
		case it.Size > 0:
			return it.fail("Not a zero-length file")
		}
		return sh.createEmpty(it)
	})
}

func touch(sh *shell, args []string) error {
	stamp, args, err := toolkit.PickFlags(args, "t=")
	if err != nil {
		return err
	}
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "a", "m", "c")
	if err != nil {
		return err
	}
	when := time.Now()
	if stamp.Has("t") {
		if when, err = time.ParseInLocation("20060102:150405", stamp["t"], time.Local); err != nil {
			return toolkit.Misuse("Unable to parse the specified timestamp %s. The expected format is yyyyMMdd:HHmmss", stamp["t"])
		}
	}
	accessed, modified := when, when
	if f.Has("m") && !f.Has("a") {
		accessed = time.Time{}
	} else if f.Has("a") && !f.Has("m") {
		modified = time.Time{}
	}
	return sh.each(sh.expand(operands), func(it item) error {
		if !it.exists {
			if err := sh.needParent(it); err != nil || f.Has("c") {
				return err
			}
			if err := sh.createEmpty(it); err != nil || !stamp.Has("t") {
				return err
			}
		}
		editor, err := it.editor("setting times")
		if err != nil {
			return err
		}
		return editor.Chtimes(sh.ctx, it.Path.Name, accessed, modified)
	})
}

func truncate(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many, "w")
	if err != nil {
		return err
	}
	length, err := strconv.ParseInt(operands[0], 10, 64)
	if err != nil {
		sh.warn("Illegal length, a non-negative integer expected")
		return badNumber(operands[0])
	}
	if length < 0 {
		return toolkit.Misuse("length must be >= 0")
	}
	var recovering []item
	err = sh.walk(sh.expand(operands[1:]), false, func(it item) error {
		editor, err := it.editor("truncating")
		switch {
		case err != nil:
			return err
		case it.IsDir():
			return it.fail(isDirectory)
		case length > it.Size:
			return toolkit.Misuse("Cannot truncate to a larger file size. Current size: %d, truncate size: %d.", it.Size, length)
		}
		done, err := editor.Truncate(sh.ctx, it.Path.Name, length)
		switch {
		case err != nil:
			return err
		case done:
			sh.printf("Truncated %s to length: %d\n", it.text, length)
		case f.Has("w"):
			recovering = append(recovering, it)
		default:
			sh.printf("Truncating %s to length: %d. Wait for block recovery to complete before further updating this file.\n", it.text, length)
		}
		return sh.removeChecksums(it)
	})
	if err != nil {
		return err
	}
	return sh.each(recovering, func(it item) error {
		sh.printf("Waiting for %s ...\n", it.text)
		err := sh.waitUntil(func() (bool, error) { return storage.HDFS(it.fs).IsClosed(sh.ctx, it.Path.Name) })
		if err == nil {
			sh.printf("Truncated %s to length: %d\n", it.text, length)
		}
		return err
	})
}

func (sh *shell) waitUntil(check func() (bool, error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := sh.sleep(pollInterval); err != nil {
			return err
		}
	}
}

func setrep(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many, "R", "w")
	if err != nil {
		return err
	}
	replicas, err := strconv.ParseInt(operands[0], 10, 16)
	if err != nil {
		sh.warn("Illegal replication, a positive integer expected")
		return badNumber(operands[0])
	}
	if replicas < 1 {
		return toolkit.Misuse("replication must be >= 1")
	}
	var changed []item
	err = sh.walk(sh.expand(operands[1:]), true, func(it item) error {
		client, err := it.client("replicas")
		if err != nil || it.IsDir() {
			return err
		}
		if err := client.SetReplication(sh.ctx, it.Path.Name, int(replicas)); err != nil {
			return err
		}
		sh.printf("Replication %d set: %s\n", replicas, it.text)
		if f.Has("w") {
			changed = append(changed, it)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return sh.each(changed, func(it item) error {
		sh.printf("Waiting for %s ...", it.text)
		err := sh.waitUntil(func() (bool, error) {
			blocks, err := it.fs.Blocks(sh.ctx, it.Path.Name)
			return !slices.ContainsFunc(blocks, func(b storage.Block) bool { return len(b.Hosts) != int(replicas) }), err
		})
		if err == nil {
			sh.printf(" done\n")
		}
		return err
	})
}

func concat(sh *shell, args []string) error {
	const operands = "<target path> <src path> <src path> ..."
	files := sh.expand(args)
	switch {
	case len(files) == 0:
		return sentence("Target path not specified. %s", operands)
	case len(files) < 3:
		return sentence("The number of source paths is less than 2. %s", operands)
	case sh.failed:
		return nil // to join only some of the sources could not be undone
	}
	target := files[0]
	if !target.exists || target.IsDir() {
		return sentence("Target path %s does not exist or is not file.", javaPath(target.Path))
	}
	var sources []string
	for _, src := range files[1:] {
		if !src.exists || src.IsDir() {
			return sentence("%s does not exist or is not file.", javaPath(src.Path))
		}
		if src.Path.Root() != target.Path.Root() {
			return src.fail("Does not match target filesystem")
		}
		sources = append(sources, src.Path.Name)
	}
	client, err := target.client("concat")
	if err != nil {
		return err
	}
	return client.Concat(sh.ctx, target.Path.Name, sources...)
}

// onSnapshotDir runs a snapshot command on the one directory that operand names.
func (sh *shell) onSnapshotDir(operand string, run func(*hdfs.Client, storage.Path) error) error {
	dirs := sh.expand([]string{operand})
	if len(dirs) > 1 {
		return pathError(operand, "Too many matches")
	}
	return sh.walk(dirs, false, func(dir item) error {
		if !dir.IsDir() {
			return dir.fail(notDirectory)
		}
		client, err := dir.client("snapshots")
		if err != nil {
			return err
		}
		return run(client, dir.Path)
	})
}

func createSnapshot(sh *shell, args []string) error {
	name := ""
	switch len(args) {
	case 0:
		return toolkit.Misuse("<snapshotDir> is missing.")
	case 1:
	case 2:
		name = args[1]
	default:
		return toolkit.Misuse("Too many arguments.")
	}
	return sh.onSnapshotDir(args[0], func(client *hdfs.Client, dir storage.Path) error {
		created, err := client.CreateSnapshot(sh.ctx, dir.Name, name)
		if err == nil {
			sh.printf("Created snapshot %s\n", created)
		}
		return err
	})
}

func deleteSnapshot(sh *shell, args []string) error {
	if len(args) != 2 {
		return toolkit.Misuse("Incorrect number of arguments.")
	}
	return sh.onSnapshotDir(args[0], func(client *hdfs.Client, dir storage.Path) error {
		err := client.DeleteSnapshot(sh.ctx, dir.Name, args[1])
		if err == nil {
			sh.printf("Deleted snapshot %s under %s\n", args[1], dir)
		}
		return err
	})
}

func renameSnapshot(sh *shell, args []string) error {
	if len(args) != 3 {
		return toolkit.Misuse("Incorrect number of arguments.")
	}
	return sh.onSnapshotDir(args[0], func(client *hdfs.Client, dir storage.Path) error {
		err := client.RenameSnapshot(sh.ctx, dir.Name, args[1], args[2])
		if err == nil {
			sh.printf("Renamed snapshot %s to %s under %s\n", args[1], args[2], dir)
		}
		return err
	})
}
