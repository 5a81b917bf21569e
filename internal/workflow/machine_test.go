package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/errand"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/workflowpb"
)

const (
	diamond = `
name: w
steps:
  a: {shell: x}
  b: {shell: x, needs: a, retries: 2, retry-delay: 1m}
  c: {shell: x, needs: a}
  d: {shell: x, needs: b c}
`
	daily = "name: w\nschedule: '@daily'\nsteps: {a: {shell: x}}\n"
)

var (
	pause  = func() *pb.Command { return &pb.Command{Kind: &pb.Command_Pause{Pause: true}} }
	remove = func() *pb.Command { return &pb.Command{Kind: &pb.Command_Delete{Delete: true}} }
)

func (w *world) expect(what string, got any, want string) {
	w.Helper()
	if text := strings.Trim(fmt.Sprint(got), "[]"); text != want {
		w.Errorf("%s: %s, want %s", what, text, want)
	}
}

func (w *world) refuses(by *pb.User, command *pb.Command, want string) {
	w.Helper()
	if _, err := w.ask(by, command); err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("%v: %v; want %s", command, err, want)
	}
}

func (w *world) states(run uint64) []pb.State {
	states := []pb.State{w.run(run).State}
	for _, s := range w.run(run).Steps {
		states = append(states, s.State)
	}
	return states
}

func TestARerunStartsFromTheFailedStep(t *testing.T) {
	w := newWorld(t, 0)
	w.must(w.submission(diamond))
	w.must(addition(&pb.Run{}))
	w.refuses(ann, rerunOf(1, ""), "has not ended")
	w.expect("the first time", w.finish("b"), "a b c b b")
	w.expect("states", w.states(1), "FAILED SUCCEEDED FAILED SUCCEEDED SKIPPED")
	if b := w.run(1).Steps[1].Attempts; b[1].StartedMs-b[0].EndedMs < time.Minute.Milliseconds() {
		t.Errorf("a retry did not wait: %v", b)
	}
	w.must(rerunOf(1, ""))
	w.expect("a rerun that fails", w.finish("b"), "b b b")

	w.must(w.submission(strings.Replace(diamond, "c: {shell: x, needs: a}", "c: {shell: x, needs: new}\n  new: {shell: x}", 1)))
	w.must(rerunOf(1, ""))
	w.expect("a rerun of a changed file", w.finish(), "b new c d")
	if b := w.run(1).Steps[1]; b.Begun != 7 || len(b.Attempts) != keptAttempts {
		t.Errorf("b is %v", b)
	}
	w.refuses(ann, rerunOf(1, ""), "has succeeded")
	w.refuses(ann, rerunOf(1, "e"), `no step "e"`)
	w.refuses(ann, rerunOf(2, ""), "has no run 2")
	w.must(rerunOf(1, "c"))
	w.expect("a rerun from c", w.finish(), "c d")
}

func TestARunKeepsItsParameters(t *testing.T) {
	w := newWorld(t, 0)
	for _, value := range []string{"1", "2", "3"} {
		command := w.submission("name: w\nparameters: {p: " + value + "}\nsteps: {a: {shell: x}}")
		command.GetSubmit().Start = true
		w.must(command)
	}
	w.finish("a")
	w.must(rerunOf(1, ""))
	changed := rerunOf(2, "")
	changed.GetRerun().Parameters = map[string]string{"p": "4"}
	w.must(changed)
	w.finish()
	var values []string
	for _, e := range w.order {
		values = append(values, e.env["p"])
	}
	w.expect("values", values, "1 2 3 1 4")
}

func TestAKillStopsStepsAndTheirRetries(t *testing.T) {
	w := newWorld(t, 0)
	w.must(w.submission(diamond))
	w.must(addition(&pb.Run{}, &pb.Run{}))
	_, _, _ = w.driver().pass(t.Context())
	w.refuses(ann, remove(), "have not ended")
	w.expect("killed", w.must(killOf(0)).Runs, "2")
	w.expect("after the kill", w.finish(), "")
	w.expect("its errand", w.order[0].state == errand.Killed, "true")
	w.expect("states", append(w.states(1), w.states(2)...), "KILLED KILLED SKIPPED SKIPPED SKIPPED KILLED")
}

func TestOnlyARevokedTokenFailsAStep(t *testing.T) {
	const source = "name: w\nsteps: {a: {shell: x}}"
	for turn := range 8 { // the call of the leader's before which a submit replaces the token
		w := newWorld(t, 0)
		w.must(w.submission(source))
		w.must(addition(&pb.Run{}))
		calls := 0
		w.meanwhile = func() {
			if calls++; calls > turn {
				w.must(w.submission(source))
				w.meanwhile = func() {}
			}
		}
		_, _, _ = w.driver().pass(t.Context())
		w.finish()
		w.token++
		w.must(addition(&pb.Run{}))
		w.finish()
		w.expect(fmt.Sprint("states at turn ", turn), append(w.states(1), w.states(2)...), "SUCCEEDED SUCCEEDED FAILED FAILED")
	}
}

func TestAWaitForYARNIsShownAndCountsTowardsTheTimeout(t *testing.T) {
	w := newWorld(t, 0)
	w.must(w.submission("name: w\nsteps: {a: {shell: x, timeout: 1h}}"))
	for _, waited := range []time.Duration{40 * time.Minute, time.Hour} {
		w.must(addition(&pb.Run{}))
		w.refusal = errors.New("the queue is full")
		_, holdups, _ := w.driver().pass(t.Context())
		w.expect("the holdup", holdups["w"], fmt.Sprintf("the step a of run %d waits: the queue is full", w.workflow().LastRun))
		w.clock, w.refusal = w.clock.Add(waited), nil
		w.finish()
	}
	w.expect("the time that is left", w.order[0].timeout, "20m0s")
	w.expect("states", append(w.states(1), w.states(2)...), "SUCCEEDED SUCCEEDED FAILED FAILED")
}

func (w *world) days() (days []int) {
	for _, run := range w.runs() {
		days = append(days, time.UnixMilli(run.TimeMs).UTC().Day())
	}
	return days
}

func TestMissedTimesRunButPausedOnesDoNot(t *testing.T) {
	const day = 24 * time.Hour
	w := newWorld(t, 0)
	w.must(w.submission(daily))
	w.clock = w.clock.Add(2 * day)
	w.must(w.submission(daily))
	w.finish()
	w.must(pause())
	w.clock = w.clock.Add(2 * day)
	w.finish()
	missed := func(date int) *pb.Run {
		return &pb.Run{Cause: pb.Cause_BACKFILL, TimeMs: time.Date(2026, 10, date, 0, 0, 0, 0, time.UTC).UnixMilli()}
	}
	w.must(addition(missed(27)))
	w.expect("while paused", w.finish(), "")
	w.resume()
	w.clock = w.clock.Add(day)
	w.expect("a backfill of one that waits, one that was missed and one that is due", w.must(addition(missed(27), missed(28), missed(29))).Runs, "1")
	w.finish()
	w.expect("days", w.days(), "25 26 27 28 29")
}

func TestARestoredClusterRepeatsNothingUnasked(t *testing.T) {
	w := newWorld(t, 0)
	w.must(w.submission(daily))
	w.must(addition(&pb.Run{}, &pb.Run{}))
	w.origin, w.clock = 9, w.clock.AddDate(0, 0, 3)
	w.expect("after the restore", w.finish(), "")
	w.expect("states", append(w.states(1), w.states(2)...), "KILLED SKIPPED WAITING")
	w.resume()
	w.expect("after the resume", w.finish(), "a")
}

func TestAPathRunsOnceUntilItIsMadeAgain(t *testing.T) {
	w := newWorld(t, 0)
	w.must(w.submission("name: w\npath: /in/*\nsteps: {a: {shell: x}}"))
	for _, c := range []struct {
		found  map[string]uint64
		unseen string
		runs   int
	}{
		{map[string]uint64{"/in/a": 1, "/in/open": 2}, "", 1},
		{map[string]uint64{"/in/a": 1, "/in/b": 3}, "", 2},
		{nil, "/in", 2},
		{map[string]uint64{"/in/a": 4, "/in/b": 3}, "", 3},
		{map[string]uint64{"/in/b": 3, "/in/*": 5}, "", 4},
	} {
		if err := w.driver().sight(t.Context(), w.workflow(), &view{found: c.found, unseen: map[string]bool{c.unseen: true}}, func(path string) bool { return path != "/in/open" }); err != nil {
			t.Fatal(err)
		}
		w.expect("runs", len(w.runs()), fmt.Sprint(c.runs))
	}
	w.expect("steps", w.finish(), "a a a")
	w.expect("a name with a wildcard", w.run(4).State, "FAILED")
	w.expect("remembered", len(slices.Collect(scan[pb.Match](w.rows, []byte(seenPrefix)))), "2")
	w.must(remove())
	for key := range w.rows.Scan(nil, []byte{0xff}) {
		if strings.Contains(string(key), "w") {
			t.Errorf("%q is left", key)
		}
	}
}

func TestHistoryAndQueueAreBounded(t *testing.T) {
	w := newWorld(t, 0)
	w.must(w.submission("name: w\nconcurrency: 16\nsteps: {a: {shell: x}}"))
	w.must(addition(&pb.Run{}))
	w.finish("a")
	var runs []*pb.Run
	for range maxWaiting {
		runs = append(runs, &pb.Run{})
	}
	w.must(addition(runs...))
	w.refuses(ann, addition(runs[:17]...), "would pass the limit of 1000")
	w.finish()
	w.expect("kept", len(w.runs()), fmt.Sprint(keptRuns+1))
	w.expect("the failure among them", w.run(1).State, "FAILED")
	w.expect("the last outcome", w.workflow().Outcome, "SUCCEEDED")
	for range keptReceipts + 5 {
		w.must(pause())
	}
	w.expect("answers", len(slices.Collect(scan[pb.Receipt](w.rows, []byte(answerPrefix)))), fmt.Sprint(keptReceipts))
}

func TestOneUserCannotTakeAllWorkflows(t *testing.T) {
	w := newWorld(t, 0)
	command := w.submission(daily)
	submit := func(by *pb.User, number int) error {
		command.By, command.Workflow = by, fmt.Sprint(by.Name, number)
		_, err := w.apply(records.Encode(command))
		return err
	}
	for number := range maxPerUser + 1 {
		if err := submit(ann, number); (err == nil) != (number < maxPerUser) {
			t.Fatalf("after %d: %v", number, err)
		}
	}
	if err := errors.Join(submit(ann, 0), submit(&pb.User{Name: "bob", OsUser: "bob"}, 0)); err != nil {
		t.Errorf("replacing one, or another user's first: %v", err)
	}
}

func TestOnlyItsOwnerHasAWorkflow(t *testing.T) {
	bob, admin, adminAsAnn := &pb.User{Name: "bob", OsUser: "bob"}, &pb.User{Name: "root"}, &pb.User{Name: "ann"}
	w := newWorld(t, 0)
	w.must(w.submission(daily))
	for _, command := range []*pb.Command{w.submission(daily), addition(&pb.Run{}), pause(), killOf(0), rerunOf(1, ""), remove()} {
		w.refuses(bob, command, "another user's")
	}
	w.refuses(admin, w.submission(daily), "runs as ann")
	if _, err := w.ask(admin, addition(&pb.Run{})); err != nil || w.run(1).Owner.OsUser != "ann" {
		t.Errorf("a run that the cluster's user starts is %v: %v", w.run(1), err)
	}
	w.finish()
	w.must(remove())

	// This one runs with the rights of the cluster's user.
	if _, err := w.ask(adminAsAnn, w.submission(daily)); err != nil {
		t.Fatal(err)
	}
	if _, err := w.ask(ann, addition(&pb.Run{})); !ipc.Is(err, ipc.AccessControlException) {
		t.Errorf("its namesake starts it: %v", err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	w := newWorld(t, 0)
	w.rows.Set([]byte(workflowPrefix+"w"), []byte{formatVersion + 1})
	var err error
	func() { defer kv.Catch(&err); w.workflow() }()
	if _, refused := w.apply([]byte{formatVersion + 1}); err == nil || refused == nil || !strings.Contains(err.Error(), "run the version that wrote it") {
		t.Errorf("a row: %v; a command: %v", err, refused)
	}
}
