package cluster

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
)

// startTrashExpiry has a master do from time to time what "fs -expunge" does,
// for every user. It acts as any client would, through the NameNode's port.
func (s *Server) startTrashExpiry() {
	keep, period := conf.TrashInterval.Get(s.Conf), conf.TrashCheckpointInterval.Get(s.Conf)
	if keep <= 0 {
		return
	}
	if period <= 0 || period > keep {
		period = keep
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s.onClose(func() error {
		cancel()
		running.Wait()
		return nil
	})
	running.Go(func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ctx.Done():
				return
			case now := <-ticks:
				if err := s.expireTrash(ctx, keep, now); err != nil && ctx.Err() == nil {
					s.Log.Warn("cannot expire the trash", "error", err)
				}
			}
		}
	})
}

func (s *Server) expireTrash(ctx context.Context, keep time.Duration, now time.Time) error {
	store := storage.New(storage.Config{Conf: s.Conf, User: auth.Self()})
	defer store.Close()
	pattern := "hdfs://" + s.Listeners[hdfsPort].Addr().String() + "/user/*/.Trash"
	fsys, _, err := store.Resolve(pattern)
	if err != nil {
		return err
	}
	dirs, err := store.Glob(ctx, pattern)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, dir := range dirs {
		err = errors.Join(err, storage.Trash{FS: fsys, Dir: dir.Path.Name, Interval: keep}.Expunge(ctx, now))
	}
	return err
}
