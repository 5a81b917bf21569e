package nodemanager

import (
	"context"
	"fmt"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// limitLogs stops a container whose logs outgrow their limit. It returns when ctx ends.
func (nm *NodeManager) limitLogs(ctx context.Context, l *launch, stop context.CancelCauseFunc) {
	if !conf.LogCheck.Get(nm.config.Conf) {
		return
	}
	maxBytes := conf.ContainerLogBytes.Get(nm.config.Conf)
	for ticks := time.Tick(conf.LogCheckInterval.Get(nm.config.Conf)); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if holdsMore(l.logDir, maxBytes) {
			stop(&ending{yarn.ExitOverLogs, fmt.Sprintf("%v on %v was killed because its logs grew past %d bytes; log less, or raise %s",
				l.id, nm.id, maxBytes, conf.ContainerLogBytes.Name)})
		}
	}
}

// holdsMore measures a tree that a user may be changing: it leaves it by no link,
// waits for no pipe, and passes over what it cannot read.
func holdsMore(dir string, maxBytes int64) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	left := maxBytes
	for folders := []string{"."}; len(folders) > 0 && left >= 0; folders = folders[1:] {
		folder, err := root.OpenFile(folders[0], os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			continue
		}
		for err == nil && left >= 0 {
			var names []string
			names, err = folder.Readdirnames(maxLogFiles)
			for _, name := range names {
				name = path.Join(folders[0], name)
				if info, err := root.Lstat(name); err == nil && left >= 0 {
					if left -= max(info.Size(), overheadBytes); info.IsDir() {
						folders = append(folders, name)
					}
				}
			}
		}
		folder.Close()
	}
	return left < 0
}
