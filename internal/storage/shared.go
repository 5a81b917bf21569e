package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/howdah-dev/howdah/hdfs"
)

// MakeShared makes a folder on HDFS with exactly this mode, and those above it
// so that all may pass, whatever the umask.
//
// A folder's owner can replace all that is in it. So below a folder that is open
// to all, such as /tmp, one that a user has made first goes to the owner of the
// root, if the caller is the superuser. No other that exists is changed.
func MakeShared(ctx context.Context, files *hdfs.Client, dir string, mode fs.FileMode) error {
	root, err := files.Stat(ctx, "/")
	if err != nil {
		return err
	}
	name, above, exposed := "/", root, false
	for part := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		name, exposed = path.Join(name, part), exposed || above.Mode()&0o002 != 0
		wanted := fs.FileMode(0o755)
		switch name {
		case "/tmp": // others will expect to write there
			wanted = fs.ModeSticky | 0o777
		case path.Clean(dir):
			wanted = mode
		}
		if above, err = statOrMake(ctx, files, name, wanted); err != nil {
			return err
		}
		if exposed && above.Owner != root.Owner {
			if err := takeBack(ctx, files, name, root, wanted); err != nil && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
	}
	return nil
}

func statOrMake(ctx context.Context, files *hdfs.Client, dir string, mode fs.FileMode) (*hdfs.FileInfo, error) {
	if info, err := files.Stat(ctx, dir); !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	if err := files.MkdirAll(ctx, dir, mode.Perm()); err != nil {
		return nil, err
	}
	if err := files.Chmod(ctx, dir, mode); err != nil {
		return nil, err
	}
	return files.Stat(ctx, dir) // someone else may have been quicker
}

// takeBack changes the owner first, so that the former one cannot undo the rest.
func takeBack(ctx context.Context, files *hdfs.Client, dir string, root *hdfs.FileInfo, mode fs.FileMode) error {
	if err := files.Chown(ctx, dir, root.Owner, root.Group); err != nil {
		return err
	}
	info, err := files.Stat(ctx, dir)
	if err == nil && info.HasACL {
		err = files.RemoveACL(ctx, dir)
	}
	if err != nil {
		return err
	}
	return files.Chmod(ctx, dir, mode)
}
