package blocks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/blocks/blockstest"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const heartbeat = 3 * time.Second

var policy = blocks.Policy{Replication: 3, MaintenanceMin: 1, Streams: 2, UrgentStreams: 4, RackCheck: 6 * time.Hour}

// A stage is a namespace, a planner and stand-in workers, with Hadoop's default times.
type stage struct {
	*testing.T
	rows    *kv.Batch
	random  *rand.Rand
	roster  *blocks.Roster
	planner *blocks.Planner
	workers []*blockstest.Worker
	down    map[uint32]bool
	deaf    map[uint32]bool // it sends heartbeats, but calls to it fail
	open    map[string]func()

	now, next time.Time // next is when the planner wants its turn
	said      []string
	onTasks   func([]*blocks.Task)
}

func newStage(t *testing.T, seed uint64) *stage {
	s := &stage{T: t, rows: kv.NewMemory(), random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0)}
	s.down, s.deaf, s.open = map[uint32]bool{}, map[uint32]bool{}, map[string]func(){}
	s.failOver()
	s.apply(blockstest.Format())
	return s
}

// run plays a script. What the master does after each line must be the lines with ">" that follow it,
// in some order, whatever the seed.
func run(t *testing.T, script string) {
	t.Helper()
	for seed := range uint64(8) {
		newStage(t, seed).play(script)
	}
}

func (s *stage) play(script string) {
	s.Helper()
	var last string
	var want []string
	check := func() {
		if s.Helper(); !slices.Equal(slices.Sorted(slices.Values(s.said)), slices.Sorted(slices.Values(want))) {
			s.Fatalf("after %q:\n> %s\nwant:\n> %s", last, strings.Join(s.said, "\n> "), strings.Join(want, "\n> "))
		}
		s.said, want = nil, nil
	}
	for line := range strings.Lines(script) {
		line, _, _ = strings.Cut(line, "#")
		if expected, is := strings.CutPrefix(strings.TrimSpace(line), "> "); is {
			want = append(want, expected)
		} else if words := strings.Fields(line); len(words) > 0 {
			check()
			last = strings.TrimSpace(line)
			s.do(words[0], words[1:])
			s.settle()
		}
	}
	check()
}

func number(word string) int {
	n, err := strconv.Atoi(strings.TrimLeft(word, "wblk_"))
	if err != nil {
		panic(err)
	}
	return n
}

func (s *stage) worker(name string) *blockstest.Worker { return s.workers[number(name)-1] }
func (s *stage) view() namespace.View                  { return namespace.NewView(s.rows, blockstest.Superuser) }
func (s *stage) say(format string, args ...any) {
	s.said = append(s.said, fmt.Sprintf(format, args...))
}

func (s *stage) do(verb string, args []string) {
	switch verb {
	case "start": // a worker on each rack that is named
		for _, rack := range args {
			w := blockstest.NewWorker(uint32(len(s.workers)+1), rack)
			s.workers = append(s.workers, w)
			s.apply(blockstest.Register(w.Record))
			s.roster.Put(w.Record, w.Report(), 0, s.now)
		}
	case "write", "open": // path, replication, workers
		finish := s.write(args[0], number(args[1]), 1, 1<<20, args[2:]...)
		if s.open[args[0]] = finish; verb == "write" {
			finish()
		}
	case "close":
		s.open[args[0]]()
	case "setrep":
		s.apply(blockstest.SetReplication(args[0], uint32(number(args[1]))))
	case "advance":
		length, _ := time.ParseDuration(args[0])
		for end := s.now.Add(length); s.now.Before(end); s.settle() {
			s.now = s.now.Add(min(heartbeat, end.Sub(s.now)))
			s.beat()
		}
	case "failover":
		s.failOver()
	case "rot": // silently
		s.worker(args[1]).Replicas[uint64(number(args[0]))].Rotten = true
	case "report":
		id, w := uint64(number(args[0])), s.worker(args[1])
		w.Replicas[id].Rotten, w.Replicas[id].Known = true, true
		s.apply(blockstest.ChangeReplicas([]*pb.ReplicaChange{blocks.Change(pb.ReplicaChange_MARK_CORRUPT, s.view().Block(id), w.Record.Number, 0)}))
	case "lose": // without a word
		delete(s.worker(args[1]).Replicas, uint64(number(args[0])))
	case "fail": // the disk of a replica
		w := s.worker(args[1])
		w.FailDisk(w.Replicas[uint64(number(args[0]))].Disk)
		s.beat()
	case "where":
		var holders []string
		for _, w := range s.workers {
			if w.Replicas[uint64(number(args[0]))] != nil {
				holders = append(holders, w.Record.Id.GetHostName())
			}
		}
		s.say("%s", strings.Join(holders, " "))
	case "census":
		s.say("%+v", s.roster.Census(s.view(), policy, s.now))
	default:
		for _, name := range args {
			s.doTo(verb, s.worker(name).Record.Number)
		}
	}
}

func (s *stage) doTo(verb string, worker uint32) {
	intend := func(intent blocks.Intent) { s.amend(intent.Apply(s.roster.Get(worker).Worker, s.now)) }
	switch verb {
	case "crash":
		s.down[worker] = true
		s.roster.MarkGone(worker)
	case "restart":
		s.down[worker], s.deaf[worker] = false, false
		s.roster.Hear(worker, s.workers[worker-1].Report(), 0, s.now)
	case "deafen":
		s.deaf[worker] = true
	case "decommission":
		intend(blocks.Intent{Decommission: true})
	case "maintain":
		intend(blocks.Intent{Maintain: true, Until: s.now.Add(time.Hour)})
	case "recommission":
		intend(blocks.Intent{})
	default:
		s.Fatal("no such verb:", verb)
	}
	s.next = s.now
}

func (s *stage) failOver() {
	s.roster = &blocks.Roster{StaleAfter: 3*heartbeat + heartbeat/2, DeadAfter: 10*time.Minute + 10*heartbeat}
	s.planner, s.next = blocks.NewPlanner(s.roster, policy, s.random.IntN), s.now
	for _, record := range s.view().Workers() {
		s.roster.Put(record, nil, 0, s.now)
	}
	s.beat()
}

// beat gives the planner a turn only where the NameNode would.
func (s *stage) beat() {
	for _, w := range s.workers {
		if number := w.Record.Number; !s.down[number] {
			if before := s.roster.Get(number); before.LostDisks() != s.roster.Hear(number, w.Report(), 0, s.now).LostDisks() {
				s.next = s.now
			}
		}
	}
}

func (s *stage) apply(command *pb.Command) *namespace.Result {
	defer s.rows.Mark()
	result, ok := namespace.Machine{}.Apply(s.rows, blockstest.Encode(command, s.now)).(*namespace.Result)
	if !ok {
		s.Fatal("the command failed:", command)
	}
	if s.planner.Notice(result.Repair...); result.Finished != 0 && s.roster.Doubtful(command.Replicas) {
		s.planner.Notice(result.Finished)
	}
	s.next = s.now
	return result
}

// write returns the function that closes the file.
func (s *stage) write(path string, replication, count int, bytes int64, workers ...string) func() {
	var pipeline []uint32
	for _, name := range workers {
		pipeline = append(pipeline, s.worker(name).Record.Number)
	}
	s.apply(blockstest.Create("client", path, uint32(replication)))
	var last *hdfspb.ExtendedBlock
	var replicas []*pb.Replica
	for range count {
		b := s.apply(blockstest.AddBlock("client", path, last, replicas, pipeline)).Extent.Block
		last, replicas = blockstest.Extended(b.ID, b.Stamp, bytes), nil
		for _, name := range workers {
			replica, _ := s.worker(name).Store(b.ID, b.Stamp, bytes)
			replicas = append(replicas, replica)
		}
	}
	return func() { s.apply(blockstest.Complete("client", path, last, replicas)) }
}

func (s *stage) amend(record *pb.Worker) {
	s.apply(blockstest.Register(record))
	s.roster.Amend(record)
}

func (s *stage) reachable(w *blocks.Worker) bool { return !s.down[w.Number] && !s.deaf[w.Number] }

// settle does all that the master wants done at this moment.
func (s *stage) settle() {
	for s.bury(); !s.next.After(s.now); s.bury() {
		work := s.planner.Plan(s.view(), s.now)
		s.next = work.Next
		for _, a := range work.Amendments {
			if a.New.Service != a.Old.Service {
				s.say("w%d %s", a.New.Number, strings.ToLower(strings.ReplaceAll(a.New.Service.String(), "_", " ")))
			} else if a.New.DeadSinceMs != 0 {
				s.say("w%d dead", a.New.Number)
			}
			s.amend(a.New)
		}
		if s.onTasks != nil {
			s.onTasks(work.Tasks)
		}
		for _, task := range work.Tasks {
			s.runTask(task)
		}
		for _, worker := range work.Reconcile {
			s.reconcile(worker)
		}
	}
}

func (s *stage) put(questions []*blocks.Question) {
	for _, q := range questions {
		if s.reachable(q.Worker) {
			q.Answer = s.workers[q.Worker.Number-1].Inspect(q.Request)
		}
	}
}

func (s *stage) runTask(task *blocks.Task) {
	order := task.Order()
	questions := task.Questions(order != nil &&
		(!s.reachable(task.From) || !s.reachable(task.To) || s.workers[task.From.Number-1].Copy(order, s.workers[task.To.Number-1]) != nil))
	s.put(questions)
	s.change(task.Changes(questions), "copy")
	s.planner.Done(task, true, s.now)
}

func (s *stage) change(changes []*pb.ReplicaChange, added string) {
	for i, c := range changes {
		s.say("%s blk_%d w%d", []string{added, "remove", "corrupt", "forget"}[c.Kind], c.Block, c.Replica.Worker)
		if last := len(s.said) - 1; i > 0 && changes[i-1].Block == c.Block {
			s.said = append(s.said[:last-1], s.said[last-1]+"; "+s.said[last])
		}
	}
	if len(changes) > 0 {
		s.apply(blockstest.ChangeReplicas(changes))
	}
}

func (s *stage) reconcile(worker uint32) {
	ids := s.workers[worker-1].Differences(s.view())
	recheck := s.roster.Recheck(s.view(), s.roster.Get(worker), ids, s.now)
	s.put(recheck.Questions)
	s.change(recheck.Changes(), "found")
	s.planner.Notice(ids...)
}

func (s *stage) bury() {
	for _, worker := range s.view().WithTombstones() {
		if !s.reachable(s.roster.Get(worker)) {
			continue
		}
		w, burial := s.workers[worker-1], s.roster.Burial(s.view(), worker, 0, s.now)
		w.Delete(&workerpb.DeleteReplicasRequest{Tombstones: burial.Doomed, Ticket: w.Delete(&workerpb.DeleteReplicasRequest{}).Ticket})
		if s.apply(blockstest.ForgetTombstones(burial.Forget)); burial.Spared {
			s.reconcile(worker)
		}
	}
}
