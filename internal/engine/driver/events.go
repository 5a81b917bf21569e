package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// handle applies one event. An error ends the action.
func (r *run) handle(e event) error {
	switch e := e.(type) {
	case granted:
		if m := r.pool.find(e.executor); m != nil && m.conn == nil {
			m.granted, m.awaitedTicks = true, startPatienceTicks
		}
	case connected:
		if m := r.pool.find(e.hello.Executor); m != nil && m.conn == nil {
			r.pool.admit(m, e.conn, e.hello)
			r.failedStarts = 0
		} else {
			e.conn.Close()
		}
	case reported:
		if m := r.pool.find(e.executor); m != nil {
			return r.report(m, e.report)
		}
	case disconnected:
		return r.lose(r.pool.find(e.executor))
	case exited:
		r.lastExit = e.why
		return r.lose(r.pool.find(e.executor))
	case launcherFailed:
		r.pool.failure = e.err
		return e.err
	}
	return nil
}

func (r *run) report(m *member, report wire.Report) error {
	m.silentTicks = 0
	for id, bytes := range report.BytesRead {
		if a := m.running[id]; a != nil {
			a.bytesRead = bytes
		}
	}
	if report.Result == nil {
		return nil
	}
	a := m.running[report.Result.Attempt]
	delete(m.running, a.id)
	if a.action != r.action.ID {
		return nil
	}
	a.result, a.task.held = report.Result, a
	// Accepting one task may settle where the next begins, and so on down the file.
	for _, t := range a.task.stage.tasks[a.task.index:] {
		if t.held == nil || t.guessing {
			break
		}
		if err := r.judge(t); err != nil {
			return err
		}
	}
	return nil
}

// judge accepts a task's held attempt or has the task run again.
func (r *run) judge(t *task) error {
	a := t.held
	t.held = nil
	failure := a.result.Failure
	switch {
	case a.generation != t.stage.generation:
		t.again()
	case a.guessed && (failure != nil || a.result.First != t.splits[0].Start):
		// It may have read from the middle of a record, so even its error means nothing.
		t.again()
	case failure == nil:
		return r.accept(a)
	case failure.Fetch != nil:
		t.again()
		return r.remake(t.stage.parent, failure)
	default:
		return r.retry(t, failure)
	}
	return nil
}

func (r *run) accept(a *attempt) error {
	t, s := a.task, a.task.stage
	if earlier := t.accepted; earlier != nil {
		r.collectedBytes -= int64(len(earlier.result.Collected))
		// Were some reducers to read the earlier output and some this, a record whose
		// key has changed would be seen twice or never.
		if earlier.result.Digest != a.result.Digest {
			s.child.restart()
		}
	}
	t.accepted, t.done = a, true
	s.undone--
	r.tasksDoneByExecutor[a.member.id]++
	if next := t.index + 1; next < len(s.tasks) && s.tasks[next].guessing {
		follower := s.tasks[next]
		follower.guessing, follower.splits[0].Start, follower.splits[0].Exact = false, a.result.Next, true
	}
	if s.sink == wire.ToShuffle && r.pool.find(a.member.id) == nil {
		t.again() // its executor was lost while it was held
	}
	r.collectedBytes += int64(len(a.result.Collected))
	return executor.NewCollectLimit(r.Conf).Check(r.collectedBytes)
}

// retry has a task run again, unless it has failed for good.
func (r *run) retry(t *task, failure *wire.Failure) error {
	t.failures++
	if !failure.Final && t.failures < r.maxAttempts() {
		t.again()
		return nil
	}
	message := failure.Message
	if !failure.Final && t.failures > 1 {
		message = fmt.Sprintf("a task failed %d times: %s", t.failures, message)
	}
	if failure.Stack != "" {
		message += "\n\n" + strings.TrimSuffix(failure.Stack, "\n")
	}
	return errors.New(message)
}

func (r *run) maxAttempts() int { return conf.JobTaskAttempts.Get(r.Conf) }

// remake blames the task whose output could not be fetched, unless that is already being made again.
func (r *run) remake(s *stage, failure *wire.Failure) error {
	i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.done && t.accepted.id == failure.Fetch.Output.Attempt })
	if i < 0 {
		return nil
	}
	return r.retry(s.tasks[i], failure)
}

// lose gives up on an executor, its tasks and its shuffle output. Nil is one already lost.
func (r *run) lose(m *member) error {
	if m == nil {
		return nil
	}
	r.pool.remove(m)
	if m.conn == nil {
		if r.failedStarts++; r.failedStarts >= max(r.maxAttempts(), r.executors) {
			return fmt.Errorf("%d executors in a row failed to start: %s", r.failedStarts, r.lastExit)
		}
	}
	for _, s := range r.stages[:len(r.stages)-1] {
		for _, t := range s.tasks {
			if t.done && t.accepted.member == m {
				t.again()
			}
		}
	}
	failure := &wire.Failure{Message: "its executor was lost"}
	if r.lastExit != "" {
		failure.Message += ": " + r.lastExit
	}
	for _, a := range m.running {
		if a.action != r.action.ID {
			continue
		}
		if err := r.retry(a.task, failure); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) dropSilent() error {
	for _, m := range r.pool.age() {
		r.lastExit = fmt.Sprintf("it was silent for %s", conf.JobSilence.Get(r.Conf))
		r.pool.launcher.Stop(m.id)
		if err := r.lose(m); err != nil {
			return err
		}
	}
	return nil
}
