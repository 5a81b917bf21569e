package workflow

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/errand"
	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/workflowpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

var ann = &pb.User{Name: "ann", OsUser: "ann"}

// A world is a log and a YARN, in one goroutine, whose leader dies as a seed decides.
type world struct {
	*testing.T
	random *rand.Rand
	rows   *kv.Batch
	clock  time.Time
	origin uint64

	deaths    float64 // the chance of one at each call
	dead      bool
	late      []func() // calls of dead leaders that are still on their way
	meanwhile func()   // what may happen between any two calls

	ids      int32
	errands  map[yarn.ApplicationID]*fakeErrand
	order    []*fakeErrand
	onStart  func(*fakeErrand)
	refusal  error // of every start
	requests int
	token    uint32 // the only one that is good
}

type fakeErrand struct {
	id      yarn.ApplicationID
	run     uint64
	step    string
	env     map[string]string
	timeout time.Duration
	state   errand.State
}

func newWorld(t *testing.T, seed uint64) *world {
	return &world{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), rows: kv.NewMemory(), clock: time.Date(2026, 10, 24, 12, 0, 0, 0, time.UTC),
		errands: map[yarn.ApplicationID]*fakeErrand{}, meanwhile: func() {}, onStart: func(*fakeErrand) {},
	}
}

func (w *world) driver() *driver {
	w.dead = false
	return &driver{log: w, errands: w, checkToken: w.checkToken, now: func() time.Time { return w.clock }, origin: w.origin}
}

func (w *world) checkToken(id uint32) error {
	if id != w.token {
		return auth.ErrInvalidToken
	}
	return nil
}

// call has an effect, unless the leader dies first. It may also die before it hears of it.
func (w *world) call(effect func()) error {
	w.meanwhile()
	if !w.dead && w.random.Float64() >= w.deaths {
		effect()
		return nil
	}
	if !w.dead {
		switch w.random.IntN(3) {
		case 0:
			effect()
		case 1: // the real log refuses a former term's command, but nothing here leans on that
			w.late = append(w.late, effect)
		}
	}
	w.dead = true
	return consensus.ErrUnavailable
}

func (w *world) apply(command []byte) (any, error) {
	w.rows.Mark()
	result := Machine().Apply(w.rows, command)
	if err, failed := result.(error); failed {
		w.rows.Rollback()
		return nil, err
	}
	return result, nil
}

func (w *world) Read(_ context.Context, read func(kv.Reader) error) (err error) {
	return errors.Join(w.call(func() { err = read(w.rows) }), err)
}

func (w *world) Propose(_ context.Context, _ consensus.MachineID, command []byte) (result any, err error) {
	if died := w.call(func() { result, err = w.apply(command) }); died != nil {
		return nil, died
	}
	return result, err
}

func (w *world) NewID(context.Context, errand.User) (id yarn.ApplicationID, err error) {
	err = w.call(func() { w.ids++; id = yarn.ApplicationID{Cluster: 1, Serial: w.ids} })
	return id, err
}

func (w *world) Start(_ context.Context, _ errand.User, id yarn.ApplicationID, c errand.Command) error {
	if w.refusal != nil {
		return w.refusal
	}
	return w.call(func() {
		if w.errands[id] != nil {
			return
		}
		e := &fakeErrand{id: id, env: c.Env, timeout: c.Timeout, state: errand.Running}
		if _, err := fmt.Sscanf(c.Name, "workflow w, run %d: %s", &e.run, &e.step); err != nil {
			w.Fatal(err)
		}
		w.onStart(e)
		w.errands[id], w.order = e, append(w.order, e)
	})
}

func (w *world) Status(_ context.Context, _ errand.User, id yarn.ApplicationID) (status errand.Status, err error) {
	err = w.call(func() {
		if e := w.errands[id]; e != nil {
			status.State = e.state
		}
	})
	return status, err
}

func (w *world) Kill(_ context.Context, _ errand.User, id yarn.ApplicationID, _ string) error {
	return w.call(func() {
		if e := w.errands[id]; e.state == errand.Running {
			e.state = errand.Killed
		}
	})
}

func (w *world) KillJobs(context.Context, errand.User, yarn.ApplicationID) error {
	return w.call(func() {})
}

// ask is a user's call about the workflow w. Its client may send it again, having had no answer.
func (w *world) ask(by *pb.User, command *pb.Command) (*pb.Receipt, error) {
	w.requests++
	command.Workflow, command.By, command.NowMs, command.Request = "w", by, w.clock.UnixMilli(), fmt.Append(nil, w.requests)
	result, err := w.apply(records.Encode(command))
	if err != nil {
		return nil, err
	}
	if w.random.IntN(2) == 0 {
		if result, err = w.apply(records.Encode(command)); err != nil {
			w.Fatalf("the retry of %v: %v", command, err)
		}
	}
	return result.(outcome).receipt, nil
}

func (w *world) must(command *pb.Command) *pb.Receipt {
	w.Helper()
	receipt, err := w.ask(ann, command)
	if err != nil {
		w.Fatal(err)
	}
	return receipt
}

func (w *world) submission(source string) *pb.Command {
	d := parse(w, source, nil)
	next, err := nextMs(d.Trigger, w.clock)
	if err != nil {
		w.Fatal(err)
	}
	w.token++
	return &pb.Command{Kind: &pb.Command_Submit{Submit: &pb.Submit{Definition: d, NextMs: next, Origin: w.origin, Token: w.token}}}
}

func addition(runs ...*pb.Run) *pb.Command {
	return &pb.Command{Kind: &pb.Command_Add{Add: &pb.Add{Runs: runs}}}
}

func rerunOf(run uint64, from string) *pb.Command {
	return &pb.Command{Run: run, Kind: &pb.Command_Rerun{Rerun: &pb.Target{Step: from}}}
}

func killOf(run uint64) *pb.Command {
	return &pb.Command{Run: run, Kind: &pb.Command_Kill{Kill: true}}
}

func (w *world) resume() {
	trigger := w.workflow().Trigger
	next, _ := nextMs(trigger, w.clock)
	w.must(&pb.Command{Kind: &pb.Command_Resume{Resume: &pb.Resume{Trigger: trigger, NextMs: next}}})
}

func (w *world) workflow() *pb.Workflow    { return loadWorkflow(w.rows, "w") }
func (w *world) run(number uint64) *pb.Run { return load[pb.Run](w.rows, runKey("w", number)) }
func (w *world) runs() []*pb.Run {
	return slices.Collect(scan[pb.Run](w.rows, []byte(runPrefix)))
}

// finish drives until no run is left. The steps that are named fail, and it returns all that started.
func (w *world) finish(failing ...string) (started []string) {
	w.Helper()
	before := len(w.order)
	w.deaths, w.meanwhile = 0, func() {}
	for range 10_000 {
		if _, holdups, err := w.driver().pass(w.Context()); err != nil || len(holdups) > 0 {
			w.Fatal(err, holdups)
		}
		if now := w.workflow(); len(now.Running) == 0 && !isDue(now, w.clock.UnixMilli()) {
			for _, e := range w.order[before:] {
				started = append(started, e.step)
			}
			return started
		}
		for _, e := range w.order {
			if e.state == errand.Running {
				if e.state = errand.Succeeded; slices.Contains(failing, e.step) {
					e.state = errand.Failed
				}
			}
		}
		w.clock = w.clock.Add(time.Second)
	}
	w.Fatalf("runs never end: %v", w.runs())
	return nil
}
