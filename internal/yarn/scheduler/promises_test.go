package scheduler

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// TestMain fixes the seed, which -rapid.seed=0 makes random again.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "14879") // in its first history, a master and an older application contend for one place
	m.Run()
}

var leaves = []string{"root.a", "root.b.x", "root.b.y"}

func drawQueues(t *rapid.T) string {
	pick := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "setting") }
	return fmt.Sprintf("root.queues=a,b\nroot.b.queues=x,y\nroot.a.capacity=%s\nroot.b.capacity=1w\nroot.b.maximum-capacity=%s\n"+
		"root.b.x.maximum-capacity=%s\nroot.b.y.ordering-policy=%s\nroot.a.user-limit-factor=%s",
		pick("0w", "1w", "3w", "[memory=4096,vcores=2]"), pick("100", "60"), pick("100", "50"), pick("fair", "fifo"), pick("-1", "-1", "2"))
}

func drawSize(t *rapid.T, most int64) yarn.Resource {
	return yarn.Resource{MemoryMB: 1024 * rapid.Int64Range(1, most).Draw(t, "memory"), Cores: rapid.Int64Range(1, most).Draw(t, "cores")}
}

// A history is a world, and what it should be by its own reckoning.
type history struct {
	*world
	specs  []Node
	apps   []*App
	wanted map[*App]map[Kind]int
}

func (h *history) actions() map[string]func(*rapid.T) {
	label := func(t *rapid.T) string { return rapid.SampledFrom([]string{"", "", "", "ssd"}).Draw(t, "label") }
	index := func(t *rapid.T, n int) int {
		if n == 0 {
			t.Skip()
		}
		return rapid.IntRange(0, n-1).Draw(t, "index")
	}
	ask := func(t *rapid.T) {
		app := h.apps[index(t, len(h.apps))]
		kind, count := Kind{Size: drawSize(t, 3)}, rapid.IntRange(0, 8).Draw(t, "count")
		if kind.Master = rapid.IntRange(0, 4).Draw(t, "master") == 0; kind.Master {
			kind.Priority, count = -1, 1
		}
		near, on := rapid.SampledFrom([]string{"0", "1", "/0", "nowhere"}).Draw(t, "location"), label(t)
		h.wanted[app][kind] = count
		if err := app.Ask(h.clock, []Ask{{kind, near, count, true, on}, {kind, "*", count, true, on}}, nil, nil); err != nil {
			t.Fatal(err)
		}
	}
	return map[string]func(*rapid.T){
		"ask": ask, "ask again": ask,
		"join": func(t *rapid.T) {
			n := int(h.nextSerial())
			spec := Node{yarn.NodeID{Host: fmt.Sprint(n % 5), Port: int32(n)}, fmt.Sprint("/", n%2), drawSize(t, 8), label(t), n%3 > 0, ""}
			h.specs = append(h.specs, spec)
			h.SetNode(spec)
		},
		"change node": func(t *rapid.T) {
			spec := &h.specs[index(t, len(h.specs))]
			spec.Label, spec.Closed = label(t), rapid.SampledFrom([]string{"", "", "ill"}).Draw(t, "closed")
			h.SetNode(*spec)
		},
		"leave": func(t *rapid.T) {
			i := index(t, len(h.specs))
			for _, c := range slices.Clone(h.nodes[h.specs[i].ID].containers) {
				h.free(c)
			}
			h.RemoveNode(h.specs[i].ID)
			h.specs = slices.Delete(h.specs, i, i+1)
		},
		"submit": func(t *rapid.T) {
			app := h.AddApp(Application{ID: yarn.ApplicationID{Serial: int32(h.nextSerial())}, User: fmt.Sprint(h.serial % 2),
				Guest: h.serial%5 == 0, Queue: leaves[index(t, len(leaves))]})
			h.apps, h.wanted[app] = append(h.apps, app), map[Kind]int{}
		},
		"end": func(t *rapid.T) {
			i := index(t, len(h.apps))
			h.apps[i].Remove()
			h.apps = slices.Delete(h.apps, i, i+1)
		},
		"move": func(t *rapid.T) {
			h.apps[index(t, len(h.apps))].Change(leaves[index(t, len(leaves))], int32(index(t, 2)))
		},
		"reload": func(t *rapid.T) { h.SetQueues(mustParse(t, drawQueues(t))) },
		"free":   func(t *rapid.T) { h.free(h.running[index(t, len(h.running))]) },
		"stop":   func(t *rapid.T) { h.running[index(t, len(h.running))].Stopping() },
		"wait": func(t *rapid.T) {
			h.clock = h.clock.Add(time.Duration(rapid.IntRange(1, 1500).Draw(t, "ms")) * time.Millisecond)
		},
		"": func(t *rapid.T) { h.step(t) },
	}
}

// step decides, and checks the decisions and the books by brute force.
func (h *history) step(t *rapid.T) {
	decisions := h.Decide(h.clock)
	for _, c := range decisions.Granted {
		h.running = append(h.running, c)
		app, n := c.claim.app, c.node
		if h.wanted[app][c.Kind]--; h.wanted[app][c.Kind] < 0 || app.removed {
			t.Fatalf("%v got %v, which it does not want", app.ID, c.Kind)
		}
		if n.Closed != "" || n.Label != c.claim.partition.label || app.Guest && !n.SwitchesUser || !n.used.FitsIn(n.Capacity) {
			t.Fatalf("%+v was placed on %+v, which holds %v", app.Application, n.Node, n.used)
		}
		for a := c.claim.parent; a != nil; a = a.parent {
			if !a.used.FitsIn(a.limit) {
				t.Fatalf("%s holds %v of at most %v", a.queue.Path, a.used, a.limit)
			}
		}
	}
	for _, v := range decisions.Preempted {
		if !v.Preempted() {
			continue
		}
		from, taker := v.claim.parent, v.victimOf.claim
		if from != taker.parent && !v.Master && from.taken().FitsIn(from.guaranteed) {
			t.Fatalf("%s lost a container with %v, within its guarantee of %v", from.queue.Path, from.used, from.guaranteed)
		}
		if v.Master && v.claim.app.working > 0 && !slices.ContainsFunc(decisions.Granted, func(c *Container) bool { return c.claim.app == v.claim.app }) {
			t.Fatalf("%v lost its master before its containers", v.Application)
		}
	}
	h.audit(t)
	for _, app := range h.apps {
		wants := false
		for kind, count := range h.wanted[app] {
			wants = wants || count > 0 && kind.Size != nothing
		}
		if wants != (app.Why() != "") {
			t.Fatalf("%v wants %v because %q", app.ID, h.wanted[app], app.Why())
		}
		for _, c := range app.claims {
			h.checkNothingFits(t, c)
		}
	}
}

func (h *history) checkNothingFits(t *rapid.T, c *claim) {
	for _, d := range c.demands {
		if d.total.count == 0 || c.fullQueue(d) != nil || c.barred(d) != unbarred || h.clock.Sub(d.since) < 2*h.policy.LocalityDelay {
			continue
		}
		for _, n := range h.nodes {
			if c.mayHold(d, n) && n.taken().Plus(d.Size).FitsIn(n.Capacity) {
				t.Fatalf("%v waits for %v, which fits on %v", c.app.ID, d.Size, n.ID)
			}
		}
	}
}

// audit adds every tally up again.
func (h *history) audit(t *rapid.T) {
	sums := map[*tally]*tally{}
	add := func(n *node, c *claim, amount tally) {
		books := []*tally{&n.tally}
		for a := &c.account; a != nil; a = a.parent {
			books = append(books, &a.tally)
		}
		for _, book := range books {
			if sums[book] == nil {
				sums[book] = &tally{}
			}
			sums[book].add(amount)
		}
	}
	check := func(what any, book *tally) {
		if sum := sums[book]; sum == nil && *book != (tally{}) || sum != nil && *sum != *book {
			t.Fatalf("%v has %+v, and should have %+v", what, *book, sum)
		}
	}
	for _, c := range h.running {
		add(c.node, c.claim, c.weight())
	}
	for _, p := range h.partitions {
		for _, held := range p.holds {
			add(held.node, held.claim, tally{held: held.demand.Size})
			if !slices.Contains(held.claim.demands, held.demand) || len(held.demand.holds) > held.demand.total.count {
				t.Fatalf("room is held for %v, which is not wanted", held.demand.Kind)
			}
		}
	}
	for _, p := range h.partitions {
		for path, a := range p.accounts {
			check(path, &a.tally)
			checkLine(t, a)
		}
	}
	for id, n := range h.nodes {
		check(id, &n.tally)
	}
}

// checkLine compares what a queue's account knows of its children with a look at each.
func checkLine(t *rapid.T, a *account) {
	need := boundless
	for _, child := range a.children {
		need = need.Min(child.need)
	}
	if a.need != need {
		t.Fatalf("%s needs %v, and its children %v", a.queue.Path, a.need, need)
	}
	free := func(child *account) bool {
		return child.lane == mainLane || a.barsMaster(child.need, false) == unbarred
	}
	for _, allowed := range a.children {
		search := lineSearch{account: a, allowed: allowed.need, room: a.partition.all.room()}
		var first *account
		for _, child := range a.children {
			if child.waits() && free(child) && search.mayFit(child.need) && (first == nil || child.before(first.rank)) {
				first = child
			}
		}
		if found := search.first(free); found != first {
			t.Fatalf("in %s the first within %v is %+v, and %+v was found", a.queue.Path, allowed.need, first, found)
		}
	}
}

// The package's promises hold after any history.
func TestPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := Policy{LocalityDelay: 100 * time.Millisecond, Patience: time.Second, Preempt: true}
		h := &history{world: newWorld(t, policy, drawQueues(t)), wanted: map[*App]map[Kind]int{}}
		actions := h.actions()
		for range 3 {
			actions["join"](t)
			actions["submit"](t)
		}
		t.Repeat(actions)

		// Left alone, with every victim asked for again, it comes to rest.
		for quiet, turns := 0, 0; quiet < 10; turns++ {
			if quiet++; turns == 500 {
				t.Fatal("preemption goes on and on")
			}
			for _, c := range slices.Clone(h.running) {
				if app := c.claim.app; c.isLeaving() {
					quiet = 0
					if h.free(c); !app.removed {
						h.wanted[app][c.Kind]++
						_ = app.Ask(h.clock, []Ask{{c.Kind, "*", h.wanted[app][c.Kind], true, c.claim.partition.label}}, nil, nil)
					}
				}
			}
			h.clock = h.clock.Add(policy.Patience / 2)
			h.step(t)
		}
	})
}

// With containers of one size, every queue that wants its guarantee has it within seconds, however the room was held before.
func TestGuaranteesAreMet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weight := func() int { return rapid.IntRange(0, 5).Draw(t, "weight") }
		queues := fmt.Sprintf("root.queues=a,b\nroot.b.queues=x,y\nroot.a.capacity=%dw\nroot.b.capacity=1w\nroot.b.x.capacity=%dw\nroot.b.y.capacity=1w", weight(), weight())
		w := newWorld(t, usual, queues, rapid.SliceOfN(rapid.Int64Range(1, 8), 1, 6).Draw(t, "nodes")...)
		for _, leaf := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b.x", "b.y"}), 1, 6).Draw(t, "applications") {
			w.ask(w.app(leaf), anywhere(small, 100))
		}
		w.wait(5 * time.Second)
		for _, q := range w.queues.All {
			u := w.Usage(q, "")
			if u.PendingContainers > 0 && u.Used.MemoryMB+small.Size.MemoryMB <= u.Guaranteed.MemoryMB {
				t.Fatalf("%s holds %v, and is guaranteed %v", q.Path, u.Used, u.Guaranteed)
			}
		}
	})
}

func TestQueuesGuaranteedUnderOneCoreDoNotTakeTurns(t *testing.T) {
	w := newWorld(t, usual, "root.queues=a,b\nroot.a.capacity=[memory=4096,vcores=2]\nroot.b.capacity=1w\nroot.b.maximum-capacity=60\nroot.b.queues=x,y", 1)
	w.SetNode(Node{ID: yarn.NodeID{Host: "b"}, Rack: "/r1", Capacity: yarn.Resource{MemoryMB: 8192, Cores: 1}})
	w.ask(w.app("b.x"), anywhere(small, 100))
	w.ask(w.app("b.y"), anywhere(small, 100))
	if w.wait(10 * time.Second); len(w.preempted) > 0 {
		t.Errorf("%d containers were preempted", len(w.preempted))
	}
}
