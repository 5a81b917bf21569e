package spark

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

const (
	// uploadLife is how long an upload outlasts its last submit, which its folder's time records to within useGrain.
	uploadLife = 7 * 24 * time.Hour
	useGrain   = time.Hour
)

// tidyUploads notes that one upload is in use, and removes those beside it, finished or not, that no application can need.
func tidyUploads(ctx context.Context, settings *conf.Conf, files *hdfs.Client, inUse string, now time.Time) error {
	var old []*hdfs.FileInfo
	for dir, err := range files.List(ctx, path.Dir(inUse)) {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case dir.Path != inUse && now.Sub(dir.ModTime()) > uploadLife:
			old = append(old, dir)
		case dir.Path == inUse && now.Sub(dir.ModTime()) > useGrain:
			if err := files.Chtimes(ctx, inUse, time.Time{}, now); err != nil {
				return err
			}
		}
	}
	if len(old) == 0 {
		return nil
	}
	cluster := client.New(client.Config{Conf: settings})
	defer cluster.Close()
	running, err := cluster.Applications(ctx, client.Filter{States: []client.State{client.Accepted, client.Running}})
	if err != nil {
		return err
	}
	for _, dir := range old {
		// An application may start a container, and so fetch its jars, at any time in its life.
		mayNeed := func(app client.Application) bool {
			return app.User == dir.Owner && app.Started.Sub(dir.ModTime()) <= uploadLife
		}
		if !slices.ContainsFunc(running, mayNeed) {
			err = errors.Join(err, files.RemoveAll(ctx, dir.Path))
		}
	}
	return err
}
