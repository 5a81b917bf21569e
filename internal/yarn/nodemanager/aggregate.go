package nodemanager

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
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

// archiveLogs copies an ended application's logs to HDFS. It keeps trying for as long as they are on this disk.
func (nm *NodeManager) archiveLogs(app yarn.ApplicationID) {
	for wait := firstArchiveWait; ; wait = min(2*wait, maxArchiveWait) {
		select {
		case nm.archiving <- struct{}{}:
		case <-nm.ctx.Done():
			return
		}
		err := nm.archiveOnce(app)
		<-nm.archiving
		if errors.Is(err, logs.ErrNoArchive) || nm.ctx.Err() != nil {
			return
		}
		outcome := &nodepb.LogOutcome{Application: app.Proto()}
		if err != nil {
			outcome.Error = new(fmt.Sprintf("%v cannot copy its logs to HDFS: %v", nm.id, err))
		}
		if err == nil || wait == firstArchiveWait {
			nm.mu.Lock()
			nm.unreported.Logs = append(nm.unreported.Logs, outcome)
			nm.reportSoon()
			nm.mu.Unlock()
		}
		if err != nil && wait == firstArchiveWait {
			nm.log.Warn("cannot copy logs to HDFS; still trying", "application", app, "error", err)
		}
		if err == nil || nm.logUser(app) == "" || !nm.sleep(wait) {
			return
		}
	}
}

func (nm *NodeManager) archiveOnce(app yarn.ApplicationID) error {
	asOwner, err := logs.OpenArchive(nm.config.Conf, auth.Self())
	if err != nil {
		return err
	}
	defer asOwner.Close()
	user := nm.logUser(app)
	if user == "" {
		return nil // none of its containers got as far as starting
	}
	if err := asOwner.Admit(nm.ctx, user); err != nil {
		return err
	}
	asUser, err := logs.OpenArchive(nm.config.Conf, user)
	if err != nil {
		return err
	}
	defer asUser.Close()
	if err := asUser.Write(nm.ctx, user, app, nm.id, nm.applicationLogs(app)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(nm.logDir(app), archivedFile), nil, 0o600)
}
