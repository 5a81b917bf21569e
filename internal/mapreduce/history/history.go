// Package history answers for Java MapReduce jobs whose master has gone.
//
// A job's master leaves a file of events in its user's folder of history, on HDFS.
// The service keeps no state of its own, so any master can give any answer.
//
// A job is shown only to its user, to the cluster's owner and to those that its
// own list of viewers names. Users write those folders, so nothing in a file is
// trusted: it counts only if it belongs to the user who submitted the job.
//
// A Service is safe for concurrent use.
package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/mapreduce"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

const (
	maxHistoryBytes  = 512 << 20
	maxSettingsBytes = 16 << 20
	// A client makes several calls about a job, so the last few are remembered.
	cachedJobs       = 8
	cachedFilesBytes = 64 << 20

	viewersSetting = "mapreduce.job.acl-view-job"
)

// Config is what a Service works with. Both clients act as the cluster's owner.
type Config struct {
	Conf        *conf.Conf
	Files       *storage.Store
	Application func(context.Context, yarn.ApplicationID) (client.Application, error)
}

// Service is the job history.
type Service struct {
	Config
	mu     sync.Mutex // held while a file is read, which bounds the memory that takes
	recent []cached   // the newest last
}

type cached struct {
	file   *hdfs.FileInfo
	record *record
}

// New returns a service that has not yet reached HDFS.
func New(config Config) *Service { return &Service{Config: config} }

// root finds the folder that holds the users' folders.
func (s *Service) root() (*hdfs.Client, storage.Path, error) {
	fsys, dir, err := s.Files.Resolve(mapreduce.HistoryDir(s.Conf))
	if err != nil {
		return nil, dir, err
	}
	files := storage.HDFS(fsys)
	if files == nil { // elsewhere a file's owner proves nothing, and links could lead anywhere
		return nil, dir, fmt.Errorf("job history is kept on HDFS, which %v is not; change %s", dir, conf.HistoryDir.Name)
	}
	return files, dir, nil
}

// lookUp returns what the caller may know of a job, or nil if there is no such job.
func (s *Service) lookUp(ctx context.Context, id mapreduce.JobID) (*record, error) {
	caller := ipc.CallFrom(ctx).User
	files, root, err := s.root()
	if err != nil {
		return nil, err
	}
	app, err := s.Application(ctx, id.Application())
	remembered := err == nil
	var file *hdfs.FileInfo
	if remembered {
		file, err = findFile(ctx, files, root.Name, app.User, id)
	} else if ipc.Is(err, yarn.ApplicationNotFoundException) {
		file, err = searchUsers(ctx, files, root.Name, caller, id)
	}
	if err != nil {
		return nil, err
	}
	if file == nil {
		if !remembered || app.Type != mapreduce.ApplicationType {
			return nil, nil
		}
		if caller != app.User && caller != auth.Self() {
			return nil, refuse(caller, id)
		}
		return &record{report: mapreduce.Report(app)}, nil // a client that waits must still learn how it ended
	}
	if caller != file.Owner && caller != auth.Self() && !s.isViewer(ctx, files, settingsFile(file, id), caller) {
		return nil, refuse(caller, id)
	}
	return s.load(ctx, files, root, file, id)
}

func refuse(caller string, id mapreduce.JobID) error {
	return ipc.Errorf(ipc.AccessControlException, "%s may not see %v: it is another user's, and its %s does not name them", caller, id, viewersSetting)
}

// findFile returns the history that a user has of a job, or nil. Its name is the job's id, a dash and a summary.
func findFile(ctx context.Context, files *hdfs.Client, root, user string, id mapreduce.JobID) (*hdfs.FileInfo, error) {
	prefix := id.String() + "-"
	for file, err := range files.ListAfter(ctx, path.Join(root, user), prefix) {
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, hdfs.ErrNotDir):
			return nil, nil
		case err != nil:
			return nil, err
		case !strings.HasPrefix(file.Name(), prefix):
			return nil, nil
		case strings.HasSuffix(file.Name(), ".jhist") && file.Owner == user && !file.IsDir():
			return file, nil
		}
	}
	return nil, nil
}

// searchUsers finds the history of a job that YARN has forgotten. Any user could have
// written such a file, so the caller's own comes first, and rival claims are refused.
func searchUsers(ctx context.Context, files *hdfs.Client, root, caller string, id mapreduce.JobID) (*hdfs.FileInfo, error) {
	found, err := findFile(ctx, files, root, caller, id)
	if found != nil || err != nil {
		return found, err
	}
	for user, err := range files.List(ctx, root) {
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		file, err := findFile(ctx, files, root, user.Name(), id)
		switch {
		case err != nil:
			return nil, err
		case file != nil && found != nil:
			return nil, fmt.Errorf("both %s and %s have a history of %v, so one is false; ask as the user who ran it", found.Owner, file.Owner, id)
		case file != nil:
			found = file
		}
	}
	return found, nil
}

func settingsFile(history *hdfs.FileInfo, id mapreduce.JobID) string {
	return path.Join(path.Dir(history.Path), id.String()+"_conf.xml")
}

// isViewer reports whether a job's settings let a user see it. Settings that cannot be read name nobody.
func (s *Service) isViewer(ctx context.Context, files *hdfs.Client, settings, user string) bool {
	data, err := readFile(ctx, files, settings, maxSettingsBytes)
	if err != nil {
		return false
	}
	values, err := conf.ParseSite(data)
	return err == nil && auth.ParseACL(values[viewersSetting]).Lists(user, auth.Groups(s.Conf, user))
}

func (s *Service) load(ctx context.Context, files *hdfs.Client, root storage.Path, file *hdfs.FileInfo, id mapreduce.JobID) (*record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.recent {
		if c.file.ID == file.ID && c.file.Path == file.Path && c.file.Size() == file.Size() {
			return c.record, nil
		}
	}
	data, err := readFile(ctx, files, file.Path, maxHistoryBytes)
	if err != nil {
		return nil, err
	}
	r, err := replay(id, data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", file.Path, err)
	}
	r.report.User = &file.Owner
	r.report.HistoryFile, r.report.JobFile = new(root.WithName(file.Path).String()), new(root.WithName(settingsFile(file, id)).String())

	s.recent = append(s.recent, cached{file, r})
	var heldBytes int64
	for i, c := range slices.Backward(s.recent[:len(s.recent)-1]) {
		if heldBytes += c.file.Size(); heldBytes > cachedFilesBytes || len(s.recent)-i > cachedJobs {
			s.recent = slices.Delete(s.recent, 0, i+1)
			break
		}
	}
	return r, nil
}

func readFile(ctx context.Context, files *hdfs.Client, name string, maxBytes int64) ([]byte, error) {
	file, err := files.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Info().Size() > maxBytes {
		return nil, fmt.Errorf("%s has %d bytes, and job history reads at most %d", name, file.Info().Size(), maxBytes)
	}
	data := make([]byte, file.Info().Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// Expire deletes the history that has passed its age. It touches only files that are named after a job.
func (s *Service) Expire(ctx context.Context, now time.Time) (failure error) {
	files, root, err := s.root()
	if err != nil {
		return err
	}
	oldest := now.Add(-conf.HistoryMaxAge.Get(s.Conf))
	note := func(err error) bool {
		if err != nil && failure == nil && !errors.Is(err, fs.ErrNotExist) {
			failure = err
		}
		return err != nil
	}
	for user, err := range files.List(ctx, root.Name) {
		if note(err) || !user.IsDir() {
			continue
		}
		for file, err := range files.List(ctx, user.Path) {
			if !note(err) && !file.IsDir() && strings.HasPrefix(file.Name(), "job_") && file.ModTime().Before(oldest) {
				note(files.Remove(ctx, file.Path))
			}
		}
	}
	return failure
}
