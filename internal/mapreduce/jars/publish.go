package jars

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/mapreduce"
	"github.com/howdah-dev/howdah/internal/storage"
)

// ErrNotInstalled means that neither this user nor the cluster has the jars.
var ErrNotInstalled = errors.New(`Java jobs need Hadoop's jars; have the cluster's owner fetch them, once, with "howdah install-jars"`) //nolint:staticcheck // Java is a name

// Publish puts the set, from a user's folder, on the cluster, unless it is there, with the files of
// [Set.QuickStart] if that folder is named. It also makes the folders in which every user submits Java jobs.
func (s Set) Publish(ctx context.Context, c *conf.Conf, store *storage.Store, dir, quickStart string) error {
	for _, shared := range []string{conf.StagingDir.Get(c), mapreduce.HistoryDir(c)} {
		if err := makeShared(ctx, store, shared, fs.ModeSticky|0o777); err != nil {
			return err
		}
	}
	if _, err := store.Stat(ctx, s.Archive()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Workers share an archive among users only if all may read it.
	if err := makeShared(ctx, store, path.Dir(s.Archive()), 0o755); err != nil {
		return err
	}
	files, archive, err := resolve(store, s.Archive())
	if err != nil {
		return err
	}
	draft := archive + "." + rand.Text()
	defer files.Remove(context.WithoutCancel(ctx), draft) //nolint:errcheck // it is gone if all went well
	if err := s.writeArchive(ctx, files, draft, dir, quickStart); err != nil {
		return err
	}
	if err := files.Chmod(ctx, draft, 0o444); err != nil {
		return err
	}
	if err := files.Rename(ctx, draft, archive, hdfs.RenameOptions{}); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func resolve(store *storage.Store, name string) (*hdfs.Client, string, error) {
	fsys, resolved, err := store.Resolve(name)
	if err != nil {
		return nil, "", err
	}
	files := storage.HDFS(fsys)
	if files == nil {
		return nil, "", fmt.Errorf("%v is not on HDFS", resolved)
	}
	return files, resolved.Name, nil
}

func makeShared(ctx context.Context, store *storage.Store, dir string, mode fs.FileMode) error {
	files, dir, err := resolve(store, dir)
	if err != nil {
		return err
	}
	return storage.MakeShared(ctx, files, dir, mode)
}

func (s Set) writeArchive(ctx context.Context, files *hdfs.Client, name, dir, quickStart string) error {
	file, err := files.Create(ctx, name, hdfs.CreateOptions{})
	if err != nil {
		return err
	}
	defer file.Abort()
	archive := tar.NewWriter(file)
	for _, jar := range s.Jars {
		if err := jar.addTo(archive, dir); err != nil {
			return fmt.Errorf("%w; if %s is damaged, delete it and try again", err, dir)
		}
	}
	if quickStart != "" {
		if err := archive.AddFS(os.DirFS(quickStart)); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return file.Close()
}

func (j Jar) addTo(archive *tar.Writer, dir string) error {
	file, err := os.Open(filepath.Join(dir, j.name()))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// A class data archive holds only for jars of the same time, to the second.
	header := &tar.Header{Name: j.name(), Size: info.Size(), Mode: 0o444, ModTime: info.ModTime().Truncate(time.Second)}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	return j.copy(archive, file)
}

// Local returns this user's folder of the set, filled from the cluster if there is none.
func (s Set) Local(ctx context.Context, store *storage.Store) (string, error) {
	return s.install(func(dir string) error {
		file, err := store.Open(ctx, s.Archive())
		if errors.Is(err, fs.ErrNotExist) {
			return ErrNotInstalled
		} else if err != nil {
			return err
		}
		defer file.Close()
		archive := tar.NewReader(bufio.NewReaderSize(file, 1<<20))
		for _, jar := range s.Jars {
			if _, err = archive.Next(); err == nil {
				err = jar.save(dir, archive)
			}
			if err != nil {
				return fmt.Errorf(`read %s: %w; delete it and run "howdah install-jars"`, s.Archive(), err)
			}
		}
		return nil
	})
}
