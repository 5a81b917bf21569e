package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/howdah-dev/howdah/hdfs"
)

// MakeShared makes a folder on HDFS with exactly this mode, and those above it
// so that all may pass, whatever the umask. It changes none that exists.
func MakeShared(ctx context.Context, files *hdfs.Client, dir string, mode fs.FileMode) error {
	if _, err := files.Stat(ctx, dir); !errors.Is(err, fs.ErrNotExist) || dir == "/" {
		return err
	}
	if dir == "/tmp" { // others will expect to write there
		mode = fs.ModeSticky | 0o777
	}
	if err := MakeShared(ctx, files, path.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := files.MkdirAll(ctx, dir, mode.Perm()); err != nil {
		return err
	}
	return files.Chmod(ctx, dir, mode)
}
