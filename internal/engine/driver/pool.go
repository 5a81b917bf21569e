package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/record"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// Time is counted in ticks of the action's loop, so that a driver which was
// suspended does not wake to find that everyone else has timed out.
const tick = 100 * time.Millisecond

// Tasks are kept back for an executor that is on its way, but only for so long.
const grantPatienceTicks, startPatienceTicks = 3, 50

// A Pool is the driver's executors. Its exported methods are for the launcher;
// they may be called from any goroutine, and may block until an action is running.
type Pool struct {
	launcher Launcher
	conf     *conf.Conf
	recorder *record.Recorder
	events   chan event
	done     chan struct{}
	senders  sync.WaitGroup

	opened   bool
	failure  atomic.Pointer[error] // the launcher's, after which nothing can run
	ready    chan struct{}         // closed once capacity is set
	capacity Capacity
	members  []*member // alive or on their way
	launched int
	blame    map[string]int // failures by host
	avoided  map[string]bool
}

// A member is one executor.
type member struct {
	id       int
	recorder *record.Recorder
	granted  bool       // it has somewhere to run
	conn     *wire.Conn // nil until it has said hello
	hello    wire.Hello
	orders   chan wire.Order
	gone     bool
	inAction bool             // it has been told to begin the action under way
	calls    map[int]bool     // those of the plan that it has
	running  map[int]*attempt // including cancelled ones, which still hold slots
	given    int              // attempts, so far

	awaited                bool // tasks are kept back for it, as they are not for one that joins others at work
	awaitedTicks           int  // for how much longer
	silentTicks, idleTicks int
}

// An event is news of one executor, or of the launcher itself.
type (
	event   any
	granted struct {
		executor int
		host     string
	}
	connected struct {
		conn  *wire.Conn
		hello wire.Hello
	}
	reported struct {
		executor int
		report   wire.Report
	}
	disconnected struct{ executor int }
	exited       struct {
		executor int
		exit     Exit
	}
	launcherFailed struct{ err error }
)

func newPool(launcher Launcher, c *conf.Conf) *Pool {
	return &Pool{
		launcher: launcher, conf: c, recorder: record.New(time.Now), events: make(chan event, 256), done: make(chan struct{}), ready: make(chan struct{}),
		blame: map[string]int{}, avoided: map[string]bool{},
	}
}

// Recorder returns what is known of the job's stages, tasks and counters.
func (p *Pool) Recorder() *record.Recorder { return p.recorder }

// Granted says that an executor has somewhere to run and is being started.
func (p *Pool) Granted(executor int, host string) { p.post(granted{executor, host}) }

// Exited says that an executor has ended, or could not be started.
func (p *Pool) Exited(executor int, exit Exit) { p.post(exited{executor, exit}) }

// Failed says that no executor will ever run again.
func (p *Pool) Failed(err error) {
	p.failure.Store(&err)
	p.post(launcherFailed{err})
}

// Connected serves an executor's connection until it ends.
func (p *Pool) Connected(conn *wire.Conn) {
	defer conn.Close()
	select {
	case <-p.ready:
	case <-p.done:
		return
	}
	if wire.Send(conn, wire.Welcome{Job: p.capacity.Job, Settings: p.conf.All(), Slots: p.capacity.Slots, SlotMemoryBytes: p.capacity.SlotMemoryBytes}) != nil {
		return
	}
	hello, err := wire.Receive[wire.Hello](conn)
	if err != nil || !p.post(connected{conn, hello}) {
		return
	}
	// An executor that the driver never took notice of must also hear that the job is over.
	finished := make(chan struct{})
	defer close(finished)
	go func() {
		select {
		case <-p.done:
			conn.Close()
		case <-finished:
		}
	}()
	for {
		report, err := wire.Receive[wire.Report](conn)
		if err != nil {
			p.post(disconnected{hello.Executor})
			return
		}
		p.post(reported{hello.Executor, report})
	}
}

func (p *Pool) post(e event) bool {
	select {
	case p.events <- e:
		return true
	case <-p.done:
		return false
	}
}

func (p *Pool) failed() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (p *Pool) open(ctx context.Context) (err error) {
	if p.opened {
		return p.failed()
	}
	if p.capacity, err = p.launcher.Open(ctx, p); err != nil {
		return err
	}
	p.opened = true
	close(p.ready)
	return nil
}

func (p *Pool) launch(near Place, awaited bool) {
	p.launched++
	p.members = append(p.members, &member{id: p.launched, recorder: p.recorder, running: map[int]*attempt{}, awaited: awaited, awaitedTicks: grantPatienceTicks})
	p.launcher.Launch(p.launched, near)
}

func (p *Pool) find(id int) *member {
	if i := slices.IndexFunc(p.members, func(m *member) bool { return m.id == id }); i >= 0 {
		return p.members[i]
	}
	return nil
}

// admit starts sending orders to a member that has said hello.
func (p *Pool) admit(m *member, conn *wire.Conn, hello wire.Hello) {
	// A slot has two orders waiting at most. The rest is for actions in which it has no task.
	orders := make(chan wire.Order, 2*p.capacity.Slots+256)
	m.conn, m.hello, m.orders, m.silentTicks, m.awaitedTicks = conn, hello, orders, 0, 0
	p.senders.Go(func() {
		defer conn.Close()
		for order := range orders {
			if wire.Send(conn, order) != nil {
				return
			}
		}
	})
}

// send never blocks. An executor too far behind is hung up on, and so is lost.
func (m *member) send(order wire.Order) {
	if m.conn == nil || m.gone {
		return
	}
	select {
	case m.orders <- order:
	default:
		m.conn.Close()
	}
}

func (p *Pool) remove(m *member) {
	p.members = slices.DeleteFunc(p.members, func(other *member) bool { return other == m })
	if m.gone = true; m.conn != nil {
		m.conn.Close()
		close(m.orders)
	}
}

// release gives back the executors with no task that unwanted selects, unless their number is fixed.
func (p *Pool) release(unwanted func(*member) bool) (released []*member) {
	for _, m := range slices.Clone(p.members) {
		if !p.capacity.Fixed && len(m.running) == 0 && unwanted(m) {
			p.remove(m)
			p.launcher.Stop(m.id)
			released = append(released, m)
		}
	}
	return released
}

// age advances the members' clocks by a tick, and returns those silent for too long.
func (p *Pool) age() (silent []*member) {
	for _, m := range p.members {
		m.awaitedTicks = max(m.awaitedTicks-1, 0)
		if m.idleTicks++; len(m.running) > 0 {
			m.idleTicks = 0
		}
		if len(m.running) > 0 || m.granted && m.conn == nil {
			if m.silentTicks++; time.Duration(m.silentTicks)*tick > conf.JobSilence.Get(p.conf) {
				silent = append(silent, m)
			}
		}
	}
	return silent
}

// usable counts the members that are not on a machine to be avoided.
func (p *Pool) usable() (n int) {
	for _, m := range p.members {
		if !p.avoided[m.hello.Host] {
			n++
		}
	}
	return n
}

// hasOtherHost reports whether a task could run elsewhere than on a host.
func (p *Pool) hasOtherHost(host string) bool {
	return slices.ContainsFunc(p.members, func(m *member) bool {
		return m.conn != nil && m.hello.Host != host && !p.avoided[m.hello.Host]
	})
}

// free lists the connected members that have a free slot, those with most first.
// Among equals it is those that have been given least, which spreads even two tasks.
// A machine that is avoided is used only if there is no other, nor one on its way.
func (p *Pool) free() (free []*member) {
	choosy := slices.ContainsFunc(p.members, func(m *member) bool {
		return !p.avoided[m.hello.Host] && (m.conn != nil || m.granted || m.idleTicks < startPatienceTicks)
	})
	for _, m := range p.members {
		if m.conn != nil && len(m.running) < p.capacity.Slots && (!choosy || !p.avoided[m.hello.Host]) {
			free = append(free, m)
		}
	}
	slices.SortStableFunc(free, func(a, b *member) int { return cmp.Or(len(a.running)-len(b.running), a.given-b.given) })
	return free
}

// awaitedSlots is how many tasks to keep back, so that the first executor to
// start does not take the work that was meant to be spread.
func (p *Pool) awaitedSlots() (slots int) {
	for _, m := range p.members {
		if m.awaitedTicks > 0 && m.awaited {
			slots += p.capacity.Slots
		}
	}
	return slots
}

func (p *Pool) close(outcome Outcome) error {
	if !p.opened {
		return nil
	}
	for _, m := range p.members {
		if m.conn != nil {
			_ = m.conn.SetWriteDeadline(time.Now().Add(executor.StopPatience))
			m.send(wire.Order{Exit: true})
			close(m.orders)
		}
	}
	p.senders.Wait()
	close(p.done)
	p.opened, p.members = false, nil
	if err := p.launcher.Close(outcome); err != nil {
		return fmt.Errorf("end the job: %w", err)
	}
	return nil
}
