package driver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/proto/recordpb"
)

// handle applies one event. An error ends the action.
func (r *run) handle(e event) error {
	switch e := e.(type) {
	case granted:
		if m := r.pool.find(e.executor); m != nil && m.conn == nil {
			m.granted, m.hello.Host, m.awaitedTicks = true, e.host, startPatienceTicks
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
		r.lose(r.pool.find(e.executor))
	case exited:
		r.lose(r.pool.find(e.executor))
		return r.explain(e.executor, e.exit)
	case launcherFailed:
		return e.err
	}
	return nil
}

func (r *run) report(m *member, report wire.Report) error {
	m.silentTicks = 0
	for id, progress := range report.Progress {
		if a := m.running[id]; a != nil {
			if a.bytesRead = progress.BytesRead; progress.Moved {
				a.quietTicks = 0
			}
		}
	}
	if report.Result == nil {
		return nil
	}
	a := m.running[report.Result.Attempt]
	delete(m.running, a.id)
	if a.cancelled {
		return nil
	}
	a.leave()
	a.result, a.task.held = report.Result, a
	r.recordResult(a)
	// Accepting one task may settle where the next begins, and so on down the file.
	s := a.task.stage
	s.heldBytes += int64(len(a.result.Collected))
	for i := a.task.index; i < len(s.tasks); i++ {
		t := s.tasks[i]
		if t.held == nil || t.guessing || s.takesFirst() && i > 0 && !s.tasks[i-1].done {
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
	t.stage.heldBytes -= int64(len(a.result.Collected))
	failure := a.result.Failure
	switch {
	case a.guessed && (failure != nil || a.result.First != t.splits[0].Start):
		// It may have read from the middle of a record, so even its error means nothing.
		t.again()
	case failure != nil && failure.Lost != nil:
		t.again()
		return r.remake(t, a.member, failure)
	case failure == nil || t.stage.sink == wire.ToSample:
		return r.accept(a)
	default:
		return r.retry(t, a.member, failure)
	}
	return nil
}

func (r *run) accept(a *attempt) error {
	t, s := a.task, a.task.stage
	t.cancel() // any copy that was racing it
	r.recordAccepted(a)
	if earlier := t.accepted; earlier != nil {
		r.collectedBytes -= int64(len(earlier.result.Collected))
		if earlier.result.Output.Digest != a.result.Output.Digest {
			r.restartReaders(s)
		}
	}
	t.accepted, t.done, s.whole = a, true, nil
	s.undone--
	s.timed, s.timedTicks, s.timedBytes = s.timed+1, s.timedTicks+int64(a.ticks), s.timedBytes+t.bytes
	r.tasksDoneByExecutor[a.member.id]++
	if next := t.index + 1; next < len(s.tasks) && s.tasks[next].guessing {
		follower := s.tasks[next]
		follower.guessing = false
		follower.splits[0].StartAt(a.result.Next)
	}
	if s.sink.Stays() && a.member.gone {
		t.again() // its executor was lost while it was held
	}
	if s.taken += a.result.Records; s.takesFirst() && s.taken >= s.limit {
		s.tasks, s.pending, s.undone = s.tasks[:t.index+1], nil, 0
	}
	r.collectedBytes += int64(len(a.result.Collected))
	return executor.NewCollectLimit(r.Conf).Check(r.collectedBytes)
}

// retry has a task that failed on an executor run again, unless it has failed for good.
func (r *run) retry(t *task, m *member, failure *wire.Failure) error {
	t.failures, t.failedOn = t.failures+1, m.hello.Host
	if !failure.Final && t.failures < r.maxAttempts(t) {
		r.blame(m.hello.Host)
		t.again()
		return nil
	}
	return failedForGood(t.failures, failure)
}

func failedForGood(failures int, failure *wire.Failure) error {
	message := failure.Message
	if !failure.Final && failures > 1 {
		message = fmt.Sprintf("a task failed %d times: %s", failures, message)
	}
	if failure.Stack != "" {
		message += "\n\n" + strings.TrimSuffix(failure.Stack, "\n")
	}
	return errors.New(message)
}

func (r *run) maxAttempts(t *task) int {
	if t.readsShuffle() && conf.JobReduceAttempts.IsSet(r.Conf) {
		return conf.JobReduceAttempts.Get(r.Conf)
	}
	return conf.JobTaskAttempts.Get(r.Conf)
}

// blame counts a failure against a machine, which is avoided once it has too many.
func (r *run) blame(host string) {
	p := r.pool
	if p.blame[host]++; host != "" && p.blame[host] == conf.JobHostFailures.Get(r.Conf) && p.launcher.Avoid(host) {
		p.avoided[host] = true
		fmt.Fprintf(r.Warnings, "warning: %d tasks or executors have failed on %s, so the job will avoid it\n", p.blame[host], host)
	}
}

// remake has output that a task could not fetch made again, unless that is under way.
// Its executor has most likely just been lost, which is not its writer's fault, so
// this may happen more often than a failure may.
func (r *run) remake(reader *task, by *member, failure *wire.Failure) error {
	for _, s := range reader.stage.inputs {
		if i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.done && t.accepted.id == failure.Lost.Attempt }); i >= 0 {
			t := s.tasks[i]
			if t.lostOutputs++; t.lostOutputs > 2*max(r.maxAttempts(t), 4) {
				return failedForGood(t.lostOutputs, failure)
			}
			r.noteUnreached(t.accepted.member, by)
			t.again()
		}
	}
	return nil
}

// A doubt is what speaks against an executor that lives, but whose output cannot be fetched.
type doubt struct {
	reader    *member // that last failed to, and may itself be at fault
	discarded bool    // all its output has been, once
}

// noteUnreached discards all of an executor's output once two others have failed to
// fetch some, since the rest would fail too, a task at a time.
func (r *run) noteUnreached(m, by *member) {
	d := r.doubts[m]
	if d.reader == nil || d.reader == by {
		r.doubts[m] = doubt{by, d.discarded}
		return
	}
	r.doubts[m] = doubt{discarded: true}
	if r.loseOutput(m); d.discarded {
		r.blame(m.hello.Host)
	}
}

// The launcher has lossPatienceTicks to say why an executor's connection ended.
const lossPatienceTicks = 50

// A loss is an executor that has gone. Whether that counts as a failure of the
// tasks that it was running depends on why, which is learnt later.
type loss struct {
	member *member
	tasks  []*task
	ticks  int
}

// lose gives up on an executor, its tasks and its output. Nil is one already lost.
func (r *run) lose(m *member) {
	if m == nil {
		return
	}
	r.pool.remove(m)
	r.loseOutput(m)
	l := &loss{member: m}
	for _, a := range m.running {
		if !a.cancelled {
			r.pool.recorder.End(a.id, recordpb.Ending_LOST, "")
			a.leave()
			a.task.again()
			l.tasks = append(l.tasks, a.task)
		}
	}
	r.losses[m.id] = l
}

func (r *run) loseOutput(m *member) {
	for _, s := range r.live {
		for _, t := range slices.Backward(s.tasks) {
			if s.sink.Stays() && t.done && t.accepted.member == m {
				t.again()
			}
		}
	}
}

// explain settles a loss.
func (r *run) explain(executor int, exit Exit) error {
	l := r.losses[executor]
	delete(r.losses, executor)
	if l == nil {
		return nil
	}
	for _, t := range l.tasks {
		r.pool.recorder.Fail(t.stage.id, t.index, executor, exit.lossMessage())
	}
	if exit.Preempted {
		return nil
	}
	r.blame(l.member.hello.Host)
	if l.member.conn == nil {
		if r.failedStarts++; r.failedStarts >= max(conf.JobTaskAttempts.Get(r.Conf), r.executors) {
			return fmt.Errorf("%d executors in a row failed to start: %s", r.failedStarts, exit.Why)
		}
	}
	for _, t := range l.tasks {
		if t.failures, t.failedOn = t.failures+1, l.member.hello.Host; t.failures >= r.maxAttempts(t) && !t.done {
			return failedForGood(t.failures, &wire.Failure{Message: exit.lossMessage()})
		}
	}
	return nil
}

func (e Exit) lossMessage() string { return "its executor was lost: " + cmp.Or(e.Why, "it exited") }
