package simulation

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/consensus/consensustest"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/blocks/blockstest"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

var policy = blocks.Policy{Replication: 3, MaintenanceMin: 1, Streams: 1, UrgentStreams: 2, RackCheck: time.Hour}

// A leader stands in for the NameNode of one term. Like it, it goes on with
// what it has begun until a call to its member fails.
type leader struct {
	*simulation
	node   *consensustest.Node
	member *consensus.Member
	number uint64

	roster      *blocks.Roster
	planner     *blocks.Planner
	serving     bool
	eventful    bool // the planner should have a turn
	amending    bool
	planning    bool
	buried      bool // there may be tombstones
	burying     map[uint32]bool
	tickets     map[uint32]uint64
	toReconcile []uint32
}

func (s *simulation) startTerms() {
	for _, node := range s.group.Nodes {
		if node.Member == nil || node.Leading() == 0 || s.leaders[node] != nil && s.leaders[node].number == node.Leading() {
			continue
		}
		l := &leader{simulation: s, node: node, member: node.Member, number: node.Leading(), burying: map[uint32]bool{}, tickets: map[uint32]uint64{}}
		l.roster = &blocks.Roster{StaleAfter: 3*heartbeatTicks*tickTime + 2*tickTime, DeadAfter: 40 * tickTime}
		l.planner = blocks.NewPlanner(l.roster, policy, s.random.IntN)
		s.leaders[node], s.term = l, max(s.term, l.number)
		s.say("%s leads in term %d", node.Name, l.number)
		s.spawn(l.takeOver)
	}
}

func (l *leader) over() bool { return l.node.Member != l.member || l.member.Leading() != l.number }

// awaitDue waits until due, and reports whether the term goes on. A paused master does nothing.
func (l *leader) awaitDue(due func() bool) bool {
	l.until(func() bool { return l.over() || !l.node.Paused && due() })
	return !l.over()
}

func (l *leader) takeOver() {
	var records []*pb.Worker
	if l.read(func(v namespace.View) { records = v.Workers() }) != nil {
		return
	}
	if len(records) < len(l.workers) {
		_, err := l.propose(blockstest.Format())
		for _, w := range l.workers[len(records):] {
			if err == nil {
				_, err = l.propose(blockstest.Register(w.Record))
			}
			records = append(records, w.Record)
		}
		if err != nil {
			return
		}
	}
	for _, record := range records {
		l.roster.Put(record, nil, 0, l.now())
	}
	l.serving, l.buried = true, true
	for _, work := range []func(){l.keepRepairing, l.keepBurying, l.keepReconciling, l.keepSweeping} {
		l.spawn(work)
	}
}

func (l *leader) read(read func(namespace.View)) error {
	if !l.awaitDue(func() bool { return true }) {
		return consensus.ErrUnavailable
	}
	var err error
	answered := false
	l.member.Confirm(l.number, func(outcome error) { answered, err = true, outcome })
	if l.until(func() bool { return answered }); err != nil || l.node.Member != l.member {
		return consensus.ErrUnavailable
	}
	return l.member.View(func(rows kv.Reader) error { read(namespace.NewView(rows, blockstest.Superuser)); return nil })
}

func (l *leader) propose(command *pb.Command) (*namespace.Result, error) {
	var outcome any
	l.member.Propose(&consensus.Proposal{Term: l.number, Machine: machineID, Command: blockstest.Encode(command, l.now()), Done: func(result any) { outcome = result }})
	l.until(func() bool { return outcome != nil })
	result, applied := outcome.(*namespace.Result)
	if !applied {
		return nil, outcome.(error)
	}
	noticed := result.Repair
	if result.Finished != 0 && l.roster.Doubtful(command.Replicas) {
		noticed = append(noticed, result.Finished)
	}
	if l.buried = l.buried || result.Tombstoned; len(noticed) > 0 {
		l.tell(func() { l.planner.Notice(noticed...) })
	}
	return result, nil
}

// tell gives the planner news between its turns.
func (l *leader) tell(news func()) {
	l.until(func() bool { return !l.planning })
	news()
	l.eventful = true
}

// plan uses the planner with a view that is newer than all that it has been told.
func (l *leader) plan(use func(namespace.View)) error {
	l.until(func() bool { return !l.planning })
	l.planning = true
	defer func() { l.planning = false }()
	return l.read(use)
}

func (l *leader) heartbeat(w *worker) {
	number, now := w.Record.Number, l.now()
	before := l.roster.Get(number)
	after := l.roster.Hear(number, w.Report(), 0, now)
	if before.Report == nil {
		l.reconcileLater(number)
	}
	if !l.roster.Present(before, now) || before.LostDisks() != after.LostDisks() {
		l.eventful, l.buried = true, true
	}
}

func (l *leader) amend(a blocks.Amendment) {
	l.until(func() bool { return !l.amending })
	if l.roster.Get(a.Old.Number).Worker != a.Old {
		return
	}
	l.amending = true
	if _, err := l.propose(blockstest.Register(a.New)); err == nil {
		l.say("w%d is %d, dead since %d", a.New.Number, a.New.Service, a.New.DeadSinceMs)
		l.roster.Amend(a.New)
	}
	l.amending, l.eventful = false, true
}

func (l *leader) keepRepairing() {
	var work blocks.Work
	for l.awaitDue(func() bool { return l.eventful || !work.Next.After(l.now()) }) {
		l.eventful = false
		if l.plan(func(v namespace.View) { work = l.planner.Plan(v, l.now()) }) != nil {
			return
		}
		for _, task := range work.Tasks {
			l.spawn(func() { l.runTask(task) })
		}
		for _, number := range work.Reconcile {
			l.reconcileLater(number)
		}
		for _, a := range work.Amendments {
			l.amend(a)
		}
		l.sleep(1)
	}
}

func (l *leader) runTask(task *blocks.Task) {
	order, failed := task.Order(), false
	if order != nil {
		target := l.workers[task.To.Number-1]
		copied, _ := call(l, task.From.Number, func(w *worker) bool { return w.copy(order, target) })
		failed = !copied
	}
	questions := task.Questions(failed)
	l.put(questions)
	err := l.changeReplicas(task.Changes(questions))
	l.tell(func() { l.planner.Done(task, err == nil, l.now()) })
}

func (l *leader) put(questions []*blocks.Question) (answered bool) {
	for _, q := range questions {
		q.Answer, _ = call(l, q.Worker.Number, func(w *worker) *workerpb.InspectReplicasResponse { return w.Inspect(q.Request) })
	}
	return !slices.ContainsFunc(questions, func(q *blocks.Question) bool { return q.Answer == nil })
}

func (l *leader) changeReplicas(changes []*pb.ReplicaChange) (err error) {
	for _, c := range changes {
		l.say("term %d: %s blk_%d_%d on w%d", l.number, c.Kind.String(), c.Block, c.Stamp, c.Replica.Worker)
	}
	if len(changes) > 0 {
		_, err = l.propose(blockstest.ChangeReplicas(changes))
	}
	return err
}

func (l *leader) keepBurying() {
	for l.awaitDue(func() bool { return l.buried }) {
		var workers []uint32
		l.buried = false
		if l.read(func(v namespace.View) { workers = v.WithTombstones() }) != nil {
			return
		}
		for _, number := range workers {
			if l.roster.Present(l.roster.Get(number), l.now()) && !l.burying[number] {
				l.burying[number] = true
				l.spawn(func() {
					l.bury(number)
					l.burying[number], l.buried = false, true
				})
			}
		}
	}
}

func (l *leader) bury(number uint32) {
	var burial *blocks.Burial
	ticket := l.tickets[number]
	if l.read(func(v namespace.View) { burial = l.roster.Burial(v, number, 0, l.now()) }) != nil || burial == nil {
		return
	}
	request := &workerpb.DeleteReplicasRequest{Tombstones: burial.Doomed, Ticket: ticket}
	response, answered := call(l, number, func(w *worker) *workerpb.DeleteReplicasResponse { return w.Delete(request) })
	if !answered {
		return
	}
	if l.tickets[number] = response.Ticket; response.Refused {
		return
	}
	l.say("w%d has been sent the tombstones %v", number, burial.Forget.Blocks)
	if _, err := l.propose(blockstest.ForgetTombstones(burial.Forget)); err == nil && burial.Spared {
		l.reconcileLater(number)
	}
}

func (l *leader) reconcileLater(number uint32) {
	if !slices.Contains(l.toReconcile, number) {
		l.toReconcile = append(l.toReconcile, number)
	}
}

func (l *leader) keepReconciling() {
	for l.awaitDue(func() bool { return len(l.toReconcile) > 0 }) {
		w := l.roster.Get(l.toReconcile[0])
		if l.toReconcile = l.toReconcile[1:]; w.Service == pb.Worker_DECOMMISSIONED {
			continue
		}
		if !l.roster.Present(w, l.now()) || l.reconcile(w) != nil {
			l.reconcileLater(w.Number)
			l.sleep(1)
		}
	}
}

func (l *leader) reconcile(w *blocks.Worker) error {
	var recheck *blocks.Recheck
	var ids []uint64
	err := l.read(func(v namespace.View) {
		ids = l.workers[w.Number-1].Differences(v)
		recheck = l.roster.Recheck(v, w, ids, l.now())
	})
	if err != nil || !l.put(recheck.Questions) {
		return errors.Join(err, errors.New("no answer"))
	}
	if err = l.changeReplicas(recheck.Changes()); len(ids) > 0 {
		l.tell(func() { l.planner.Notice(ids...) })
	}
	return err
}

func (l *leader) keepSweeping() {
	for ; !l.over(); l.sleep(25) {
		for _, queue := range []pb.Sweep_Queue{pb.Sweep_DELETED, pb.Sweep_GARBAGE} {
			_, _ = l.propose(&pb.Command{Change: &pb.Command_Sweep{Sweep: &pb.Sweep{Queue: queue, BeforeMs: math.MaxInt64, KeepBytes: -1}}})
		}
	}
}

func (l *leader) balance() {
	all := func(*blocks.Worker) bool { return true }
	_, moves := l.roster.Balance(blocks.Balancing{Threshold: 0.01, Workers: all, Sources: all, Targets: all}, l.now())
	for _, move := range moves {
		var task *blocks.Task
		if l.plan(func(v namespace.View) { task, _ = l.planner.Move(v, move, l.now()) }) == nil && task != nil {
			l.spawn(func() { l.runTask(task) })
		}
	}
}
