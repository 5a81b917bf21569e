package nodemanager

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
)

const (
	parallelArchives = 2
	firstArchiveWait = time.Second // after a failure; it doubles
	maxArchiveWait   = time.Minute
)

// resumeArchiving takes up the applications whose logs an earlier run left on
// this disk alone. The master will say which of them have ended.
func (nm *NodeManager) resumeArchiving() {
	entries, _ := os.ReadDir(nm.folders.logs) // retain has just read it
	for _, entry := range entries {
		id, err := yarn.ParseApplicationID(entry.Name())
		if err != nil || !conf.LogAggregation.Get(nm.config.Conf) || nm.logUser(id) == "" {
			continue
		}
		if _, err := os.Lstat(filepath.Join(nm.logDir(id), archivedFile)); err != nil {
			nm.applications[id] = &application{}
			nm.logs.keep(id.String())
		}
	}
}

// retireLogs copies an ended application's logs to HDFS, and lets those on this
// disk expire. After a failure it keeps trying for as long as they last.
func (nm *NodeManager) retireLogs(app yarn.ApplicationID) {
	err := nm.archive(app)
	if nm.ctx.Err() != nil {
		return // the next run takes it up
	}
	nm.logs.release(app.String())
	if errors.Is(err, logs.ErrNoArchive) {
		return
	}
	if nm.reportLogs(app, err); err == nil {
		return
	}
	nm.log.Warn("cannot copy logs to HDFS; still trying", "application", app, "error", err)
	for wait := firstArchiveWait; nm.sleep(wait) && nm.logUser(app) != ""; wait = min(2*wait, maxArchiveWait) {
		if nm.archive(app) == nil {
			nm.reportLogs(app, nil)
			return
		}
	}
}

func (nm *NodeManager) reportLogs(app yarn.ApplicationID, err error) {
	outcome := &nodepb.LogOutcome{Application: app.Proto()}
	if err != nil {
		outcome.Error = new(fmt.Sprintf("%v cannot copy its logs to HDFS: %v", nm.id, err))
	}
	nm.mu.Lock()
	defer nm.mu.Unlock()
	nm.unreported.Logs = append(nm.unreported.Logs, outcome)
	nm.reportSoon()
}

func (nm *NodeManager) archive(app yarn.ApplicationID) error {
	nm.archiving <- struct{}{} // after Close, each holder fails at once
	defer func() { <-nm.archiving }()
	user := nm.logUser(app)
	asUser, err := logs.OpenArchive(nm.config.Conf, user)
	if err != nil {
		return err
	}
	defer asUser.Close()
	if user == "" {
		return nil // none of its containers got as far as starting
	}
	master := ipc.NewClient(ipc.ClientConfig{
		Addresses: nm.config.Masters, Protocol: yarn.TrackerProtocol, Masters: true, Follow: true, Patience: conf.NameNodePatience.Get(nm.config.Conf),
	})
	defer master.Close()
	if _, err := (nodepb.TrackerClient{Invoker: master}).AdmitLogs(nm.ctx, &nodepb.AdmitLogsRequest{User: &user}); err != nil {
		return err
	}
	if err := asUser.Write(nm.ctx, user, app, nm.id, nm.applicationLogs(app)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(nm.logDir(app), archivedFile), nil, 0o600)
}
