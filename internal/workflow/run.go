package workflow

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/howdah-dev/howdah/internal/proto/workflowpb"
)

// move stores a run in a new state, and keeps the history within its bounds.
func (c *change) move(run *pb.Run, state pb.State) {
	w := c.w
	lists := map[pb.State]*[]uint64{
		pb.State_WAITING: &w.Waiting, pb.State_RUNNING: &w.Running, pb.State_SUCCEEDED: &w.Succeeded, pb.State_FAILED: &w.Failed, pb.State_KILLED: &w.Failed,
	}
	from, to := lists[run.State], lists[state]
	*from = slices.DeleteFunc(*from, func(number uint64) bool { return number == run.Number })
	*to = append(*to, run.Number)
	if run.State = state; Ended(state) {
		run.EndedMs, run.Definition, run.Stopping = c.now, nil, false
		if state != pb.State_KILLED {
			w.Outcome = state
		}
		for _, s := range run.Steps {
			if s.State == pb.State_WAITING {
				s.State = pb.State_SKIPPED
			}
		}
		for ; len(*to) > keptRuns; *to = (*to)[1:] {
			c.tx.Delete(runKey(w.Name, (*to)[0]))
		}
	}
	c.save(run)
}

func (c *change) save(run *pb.Run) { c.tx.Set(runKey(c.w.Name, run.Number), records.Encode(run)) }

// startWaiting starts as many runs as may go at once.
func (c *change) startWaiting() {
	for w := c.w; !w.Paused && len(w.Waiting) > 0 && len(w.Running) < int(w.Concurrency); {
		run := load[pb.Run](c.tx, runKey(w.Name, w.Waiting[0]))
		run.StartedMs, run.EndedMs = c.now, 0
		adopt(run, loadDefinition(c.tx, w.Name))
		c.move(run, pb.State_RUNNING)
		c.settle(run)
	}
}

// adopt gives a run the steps of a definition. One that it has done before stays
// done, unless one that it needs is to run.
func adopt(run *pb.Run, d *pb.Definition) {
	before := run.Steps
	run.Definition, run.Steps, d.Source = d, nil, ""
	for _, step := range d.Steps {
		old, _ := findStep(before, step.Name)
		s := &pb.StepRun{Name: step.Name, Kind: step.Kind, Needs: step.Needs, Begun: old.GetBegun(), Attempts: old.GetAttempts()}
		if old.GetState() == pb.State_SUCCEEDED && needsAreMet(run, s) {
			s.State = pb.State_SUCCEEDED
		}
		run.Steps = append(run.Steps, s)
	}
}

// findStep returns nil if there is none of the name.
func findStep(steps []*pb.StepRun, name string) (*pb.StepRun, int) {
	if i := slices.IndexFunc(steps, func(s *pb.StepRun) bool { return s.Name == name }); i >= 0 {
		return steps[i], i
	}
	return nil, -1
}

func needsAreMet(run *pb.Run, s *pb.StepRun) bool {
	return !slices.ContainsFunc(s.Needs, func(need string) bool {
		needed, _ := findStep(run.Steps, need)
		return needed.State != pb.State_SUCCEEDED
	})
}

func count(run *pb.Run, state pb.State) (steps int) {
	for _, s := range run.Steps {
		if s.State == state {
			steps++
		}
	}
	return steps
}

func isNext(run *pb.Run, s *pb.StepRun) bool {
	return run.State == pb.State_RUNNING && !run.Stopping && s.State == pb.State_WAITING && needsAreMet(run, s)
}

func mayBegin(run *pb.Run, s *pb.StepRun, nowMs int64) bool {
	return isNext(run, s) && s.NotBeforeMs <= nowMs && count(run, pb.State_RUNNING) < int(run.Definition.Parallel)
}

// settle stores a run that runs, and ends it if nothing is left to do.
func (c *change) settle(run *pb.Run) {
	switch {
	case slices.ContainsFunc(run.Steps, func(s *pb.StepRun) bool { return s.State == pb.State_RUNNING || isNext(run, s) }):
		c.save(run)
	case count(run, pb.State_SUCCEEDED) == len(run.Steps):
		c.move(run, pb.State_SUCCEEDED)
	case run.Stopping:
		c.move(run, pb.State_KILLED)
	default:
		c.move(run, pb.State_FAILED)
	}
}

func (c *change) begin(run *pb.Run, b *pb.Begin) error {
	s, _ := findStep(run.Steps, b.Step)
	if s == nil || !mayBegin(run, s, c.now) {
		return errStale
	}
	if last := LastAttempt(s); last != nil {
		last.Message = clip(last.Message, maxOldMessageBytes)
	}
	s.State, s.Begun, s.NotBeforeMs = pb.State_RUNNING, s.Begun+1, 0
	s.Attempts = keepLast(append(s.Attempts, &pb.Attempt{Application: b.Application, StartedMs: c.now, State: pb.State_RUNNING}), keptAttempts)
	c.save(run)
	c.run = run
	return nil
}

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// LastAttempt returns a step's latest attempt, or nil.
func LastAttempt(s *pb.StepRun) *pb.Attempt {
	if len(s.GetAttempts()) == 0 {
		return nil
	}
	return s.Attempts[len(s.Attempts)-1]
}

func (c *change) end(run *pb.Run, e *pb.End) error {
	s, i := findStep(run.Steps, e.Step)
	attempt := LastAttempt(s)
	if s.GetState() != pb.State_RUNNING || attempt.Application != e.Application {
		return errStale
	}
	attempt.State, attempt.Message, attempt.EndedMs = e.State, e.Message, c.now
	if s.State = e.State; s.State == pb.State_FAILED {
		s.Failures++
		if step := run.Definition.Steps[i]; s.Failures <= step.Retries && !run.Stopping {
			s.State, s.NotBeforeMs = pb.State_WAITING, c.now+step.RetryDelayMs
		}
	}
	c.settle(run)
	return nil
}

func (c *change) kill(numbers ...uint64) error {
	for _, number := range slices.Clone(numbers) {
		run, err := findRun(c.tx, c.w, number)
		switch {
		case err != nil:
			return err
		case run.State == pb.State_WAITING:
			c.move(run, pb.State_KILLED)
		case run.State == pb.State_RUNNING:
			run.Stopping = true
			c.settle(run)
		default:
			continue
		}
		c.receipt.Runs++
	}
	return nil
}

func (c *change) rerun(run *pb.Run, t *pb.Target) error {
	from := t.Step
	s, _ := findStep(run.Steps, from)
	switch {
	case !Ended(run.State):
		return fmt.Errorf("run %d of %s has not ended", run.Number, c.w.Name)
	case s != nil:
		s.State = pb.State_WAITING
	case from != "":
		return fmt.Errorf("run %d of %s has no step %.100q", run.Number, c.w.Name, from)
	case run.State == pb.State_SUCCEEDED:
		return fmt.Errorf("run %d of %s has succeeded; name with --from the step that should run again", run.Number, c.w.Name)
	}
	if err := c.checkRoom(1); err != nil {
		return err
	}
	c.receipt.FirstRun, c.receipt.Runs = run.Number, 1
	run.Parameters = overlay(run.Parameters, t.Parameters)
	c.move(run, pb.State_WAITING)
	return nil
}
