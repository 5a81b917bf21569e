package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/errand"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/workflowpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// maxSighted paths, new and gone, go into one command. The rest are found again.
const maxSighted = 1000

// A journal is the log, for one term.
type journal interface {
	Read(ctx context.Context, read func(kv.Reader) error) error
	Propose(ctx context.Context, machine consensus.MachineID, command []byte) (any, error)
}

// A runner is [errand.Runner].
type runner interface {
	NewID(ctx context.Context, u errand.User) (yarn.ApplicationID, error)
	Start(ctx context.Context, u errand.User, id yarn.ApplicationID, c errand.Command) error
	Status(ctx context.Context, u errand.User, id yarn.ApplicationID) (errand.Status, error)
	Kill(ctx context.Context, u errand.User, id yarn.ApplicationID, reason string) error
	KillJobs(ctx context.Context, u errand.User, id yarn.ApplicationID) error
}

// A driver does what the rows call for. It has no state of its own, so any call of it may be its last.
type driver struct {
	log        journal
	errands    runner
	checkToken func(id uint32) error
	now        func() time.Time
	origin     uint64
	// Before this, a container that fits no worker may fit one that has yet to find the new leader.
	settled time.Time
}

func (d *driver) propose(ctx context.Context, command *pb.Command) (outcome, error) {
	command.NowMs = d.now().UnixMilli()
	result, err := d.log.Propose(ctx, MachineID, records.Encode(command))
	done, _ := result.(outcome)
	return done, err
}

// unlessStale drops an error that only means that a user was quicker.
func unlessStale(err error) error {
	if errors.Is(err, errStale) || ipc.Is(err, NotFoundException) {
		return nil
	}
	return err
}

// pass takes every workflow as far as it can go now. It reports whether any has more to do, and by name what holds some up.
func (d *driver) pass(ctx context.Context) (busy bool, holdups map[string]error, err error) {
	all, err := d.all(ctx)
	holdups = map[string]error{}
	for _, w := range all {
		if failed := d.drive(ctx, w); failed != nil {
			holdups[w.Name] = failed
		}
		busy = busy || len(w.Running) > 0 || isDue(w, d.now().UnixMilli())
	}
	return busy, holdups, err
}

func (d *driver) all(ctx context.Context) (all []*pb.Workflow, err error) {
	if err := d.log.Read(ctx, func(rows kv.Reader) error { all = slices.Collect(workflows(rows)); return nil }); err != nil {
		return nil, err
	}
	return all, nil
}

// drive does all that it can, and returns the first failure.
func (d *driver) drive(ctx context.Context, w *pb.Workflow) (err error) {
	if w.Origin != d.origin {
		_, err := d.propose(ctx, &pb.Command{Workflow: w.Name, Kind: &pb.Command_Restore{Restore: d.origin}})
		return unlessStale(err)
	}
	if isDue(w, d.now().UnixMilli()) {
		err = unlessStale(d.fire(ctx, w))
	}
	runs, failed := d.running(ctx, w)
	err = cmp.Or(err, failed)
	for _, run := range runs {
		for _, s := range run.Steps {
			var failed error
			if s.State == pb.State_RUNNING {
				failed = d.follow(ctx, w, run, s.Name)
			} else if mayBegin(run, s, d.now().UnixMilli()) {
				s.State = pb.State_RUNNING // for the count of those that run
				failed = d.begin(ctx, w, run, s.Name)
			}
			if err == nil && unlessStale(failed) != nil {
				err = fmt.Errorf("the step %s of run %d waits: %w", s.Name, run.Number, failed)
			}
		}
	}
	return err
}

// running reads one workflow's runs, so that those of all are never in memory at once.
func (d *driver) running(ctx context.Context, w *pb.Workflow) (runs []*pb.Run, err error) {
	if len(w.Running) == 0 {
		return nil, nil
	}
	err = d.log.Read(ctx, func(rows kv.Reader) error {
		for _, number := range w.Running {
			if run := load[pb.Run](rows, runKey(w.Name, number)); run != nil {
				runs = append(runs, run)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return runs, nil
}

func (d *driver) fire(ctx context.Context, w *pb.Workflow) error {
	next, err := nextMs(w.Trigger, time.UnixMilli(w.NextMs))
	if err == nil {
		_, err = d.propose(ctx, &pb.Command{Workflow: w.Name, Kind: &pb.Command_Fire{Fire: &pb.Fire{Trigger: w.Trigger, TimeMs: w.NextMs, NextMs: next}}})
	}
	return err
}

func userOf(run *pb.Run) errand.User {
	return errand.User{Name: run.Owner.Name, OSUser: run.Owner.OsUser}
}

func (d *driver) begin(ctx context.Context, w *pb.Workflow, run *pb.Run, step string) error {
	id, err := d.errands.NewID(ctx, userOf(run))
	if err != nil {
		return err
	}
	done, err := d.propose(ctx, &pb.Command{Workflow: w.Name, Run: run.Number, Kind: &pb.Command_Begin{Begin: &pb.Begin{Step: step, Application: id.String()}}})
	if err != nil {
		return err
	}
	return d.follow(ctx, w, done.run, step)
}

// follow submits, stops or concludes the attempt at a step that runs.
func (d *driver) follow(ctx context.Context, w *pb.Workflow, run *pb.Run, step string) error {
	s, i := findStep(run.Steps, step)
	attempt, user := LastAttempt(s), userOf(run)
	end := func(state pb.State, message string) error {
		_, err := d.propose(ctx, &pb.Command{Workflow: w.Name, Run: run.Number, Kind: &pb.Command_End{End: &pb.End{
			Step: step, Application: attempt.Application, State: state, Message: clip(message, maxMessageBytes),
		}}})
		return err
	}
	id, err := yarn.ParseApplicationID(attempt.Application)
	if err != nil {
		return err
	}
	status, err := d.errands.Status(ctx, user, id)
	switch {
	case err != nil:
		return err
	case status.State == errand.Succeeded:
		return end(pb.State_SUCCEEDED, "")
	case status.Ended():
		if err := d.errands.KillJobs(ctx, user, id); err != nil { // or a retry would run beside them
			return err
		}
		if run.Stopping {
			return end(pb.State_KILLED, status.Message)
		}
		return end(pb.State_FAILED, status.Message)
	case run.Stopping && status.State == errand.Unknown:
		return end(pb.State_KILLED, "its run was killed")
	case run.Stopping:
		return d.errands.Kill(ctx, user, id, "its run was killed")
	case status.State != errand.Unknown:
		return nil
	}

	command, err := commandOf(run.Definition, run.Definition.Steps[i], run, id)
	if err != nil {
		return end(pb.State_FAILED, err.Error())
	}
	if command.Timeout > 0 {
		if command.Timeout -= max(d.now().Sub(time.UnixMilli(attempt.StartedMs)), 0); command.Timeout <= 0 {
			return end(pb.State_FAILED, "its timeout ended before YARN had accepted it")
		}
	}
	if err = d.checkLeave(ctx, w); errors.Is(err, auth.ErrInvalidToken) {
		return end(pb.State_FAILED, revoked(w))
	} else if err == nil {
		err = d.errands.Start(ctx, user, id, command)
	}
	if errors.Is(err, errand.ErrRefused) && (!ipc.Is(err, yarn.InvalidResourceRequestException) || d.now().After(d.settled)) {
		return end(pb.State_FAILED, err.Error())
	}
	return err
}

// checkLeave tells a token that has been revoked from one that a submit has replaced since w was read.
func (d *driver) checkLeave(ctx context.Context, w *pb.Workflow) error {
	refusal := d.checkToken(w.Token)
	if !errors.Is(refusal, auth.ErrInvalidToken) {
		return refusal
	}
	return cmp.Or(d.log.Read(ctx, func(rows kv.Reader) error {
		if loadWorkflow(rows, w.Name).GetToken() != w.Token {
			return errStale
		}
		return nil
	}), refusal)
}

func revoked(w *pb.Workflow) string {
	return fmt.Sprintf("the workflow's token, %d, has been revoked, so no step can start until %s submits it again", w.Token, w.Owner.Name)
}

// sight gives a run to each path that has been found for the first time, once it is whole.
func (d *driver) sight(ctx context.Context, w *pb.Workflow, v *view, isWhole func(path string) bool) error {
	s, found := &pb.Sighting{Pattern: w.Trigger.Path}, maps.Clone(v.found)
	err := d.log.Read(ctx, func(rows kv.Reader) error {
		for seen := range scan[pb.Match](rows, seenKey(w.Name, "")) {
			if file, still := found[seen.Path]; file == seen.File {
				delete(found, seen.Path)
			} else if !still && v.covers(seen.Path) && len(s.Gone) < maxSighted {
				s.Gone = append(s.Gone, seen.Path)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if len(s.Appeared) < min(maxSighted, maxWaiting-len(w.Waiting)) && isWhole(path) {
			s.Appeared = append(s.Appeared, &pb.Match{Path: path, File: found[path]})
		}
	}
	if len(s.Appeared)+len(s.Gone) > 0 {
		_, err = d.propose(ctx, &pb.Command{Workflow: w.Name, Kind: &pb.Command_Sighting{Sighting: s}})
	}
	return unlessStale(err)
}
