// Package tools holds what Howdah's jobs on whole files share: distcp, archive and compact.
//
// Each lists files in its driver, deals them into [Batches], and has a task do each
// batch. Tasks change files themselves, so none is ever raced by a copy, and
// each must be harmless to repeat.
package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/remote"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/har"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/job"
)

// A Job is one run of a tool.
type Job struct {
	Command string // the word of howdah's command line that must lead to [Serve]
	Title   string // follows the command in the application's name
	Conf    *conf.Conf
	// Paths are those that tasks use. If one is on this machine's own disk, tasks run in this process.
	Paths    []string
	MaxTasks int // at once; 0 is no limit
}

// Serve runs an executor, if this process was started as one.
func Serve() (exitCode int, served bool) {
	if !remote.IsExecutor() {
		return 0, false
	}
	return job.Run(nil, nil), true
}

// ErrInterrupted is the outcome of a job that was stopped by a signal.
var ErrInterrupted = errors.New("interrupted")

// Run calls drive in a session of the engine. A failure comes back, and is printed too.
func (j Job) Run(drive func(ctx context.Context, files *storage.Store) error) (failure error) {
	files := storage.New(storage.Config{Conf: j.Conf})
	defer files.Close()
	settings := map[string]string{}
	maps.Copy(settings, j.Conf.All())
	settings[conf.JobMapSpeculative.Name] = "false"
	if conf.JobName.Get(j.Conf) == "" {
		settings[conf.JobName.Name] = j.Command + " " + j.Title
	}
	if j.MaxTasks > 0 {
		settings[conf.JobRunningLimit.Name] = fmt.Sprint(j.MaxTasks)
	}
	for _, text := range j.Paths {
		if isOnThisMachine(files, text) {
			settings[conf.JobFramework.Name] = "local"
		}
	}
	var flags []string
	for key, value := range settings {
		flags = append(flags, "-D", key+"="+value)
	}
	// Executors are started with these arguments. They are sent the settings, which may hold secrets, in private.
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{os.Args[0], j.Command}
	failure = errors.New("the job did not start")
	job.Run(flags, func(ctx context.Context, _ []string) error {
		if failure = drive(ctx, files); failure != nil && ctx.Err() != nil {
			failure = ErrInterrupted
		}
		return failure
	})
	return failure
}

// isOnThisMachine leaves a bad path for the driver to report.
func isOnThisMachine(files *storage.Store, text string) bool {
	_, p, _ := files.Resolve(text)
	p, _ = har.Base(p)
	_, p, _ = files.Resolve(p.String())
	return p.Scheme == "file"
}

// Files returns the executor's Store, which borrows the driver's credentials for object stores.
func Files(t *job.Task) *storage.Store { return executor.FilesOf(t.Context()) }

// Judge marks a task's failure as permanent if another attempt would only repeat it.
func Judge(err error) error {
	for _, lasting := range []error{fs.ErrPermission, fs.ErrInvalid, errors.ErrUnsupported, hdfs.ErrQuota, storage.ErrChanged, format.ErrUnreadable} {
		if errors.Is(err, lasting) {
			return job.Permanent(err)
		}
	}
	return err
}

// Unreadable says what a listed file is, if that is something whose bytes cannot be read.
func Unreadable(info storage.Info) string {
	switch {
	case info.ErasureCoded:
		return "erasure-coded"
	case info.Encrypted:
		return "encrypted"
	case info.Special:
		return "a pipe, socket or device"
	case info.Mode&fs.ModeSymlink != 0:
		return "a symbolic link"
	}
	return ""
}
