package consensus

import (
	"context"
	"sync"

	"github.com/howdah-dev/howdah/internal/kv"
)

// A Term is one unbroken time for which this member leads. When it begins, all
// that earlier leaders committed has been applied. As a context it ends when the
// member is deposed.
type Term struct {
	context.Context
	Number uint64 // higher than that of any earlier term, on any member
	Start  uint64 // an index in the log that is beyond all that earlier terms committed
	Origin uint64 // the term in which the group was last restored or recovered, or 0

	group *Group
	end   context.CancelCauseFunc
}

func (g *Group) newTerm() *Term {
	m := g.member
	t := &Term{Number: m.office.term, Start: m.office.start, Origin: m.Group().Origin, group: g}
	t.Context, t.end = context.WithCancelCause(context.Background())
	return t
}

func (t *Term) number() uint64 {
	if t == nil {
		return 0
	}
	return t.Number
}

// Lead calls serve with each term of this member, one after another, until ctx
// ends or the group stops. The term that serve is given ends with ctx as well.
func (g *Group) Lead(ctx context.Context, serve func(*Term)) {
	for last := uint64(0); ctx.Err() == nil; {
		now, err := g.await(ctx, func(s *standing) bool { return s.term.number() > last })
		if err != nil {
			return
		}
		term := *now.term
		term.Context, term.end = context.WithCancelCause(term.Context)
		forget := context.AfterFunc(ctx, func() { term.end(ErrUnavailable) })
		serve(&term)
		<-term.Done()
		forget()
		last = term.Number
	}
}

// A caller is a goroutine that waits for the member. They are pooled, since
// every call of a client needs one.
type caller struct {
	Proposal
	confirmed func(error)
	answer    chan any
}

var callers = sync.Pool{New: func() any {
	c := &caller{answer: make(chan any, 1)}
	c.Done = func(result any) { c.answer <- result }
	c.confirmed = func(err error) { c.answer <- err }
	return c
}}

func (c *caller) wait(ctx context.Context) (any, error) {
	select {
	case answer := <-c.answer:
		c.Command = nil
		callers.Put(c)
		if err, failed := answer.(error); failed {
			return nil, err
		}
		return answer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Propose logs a command and returns what its machine made of it; a result that
// is an error is returned as the error. If ctx ends first, the command may still
// take effect, but never in a later term than this: what was decided from one
// term's memory is not logged after another leader's changes.
func (t *Term) Propose(ctx context.Context, machine MachineID, command []byte) (any, error) {
	c, g := callers.Get().(*caller), t.group
	c.Term, c.Machine, c.Command = t.Number, machine, command
	g.mu.Lock()
	if g.member.Propose(&c.Proposal); len(g.member.office.queued) == 1 && !g.member.disk.writing {
		g.jobsWait.Signal() // otherwise a worker is coming for the queue already
	}
	g.mu.Unlock()
	return c.wait(ctx)
}

// Read calls read with a state that holds every command whose result any member
// has returned. It first asks a majority whether the term goes on.
func (t *Term) Read(ctx context.Context, read func(kv.Reader) error) error {
	if err := t.confirm(ctx); err != nil {
		return err
	}
	return t.group.ReadStale(read)
}

func (t *Term) confirm(ctx context.Context) error {
	if now := t.group.shown.Load(); now.alone && now.term.number() == t.Number {
		return nil
	}
	c := callers.Get().(*caller)
	t.group.step(func(m *Member) { m.Confirm(t.Number, c.confirmed) })
	_, err := c.wait(ctx)
	return err
}

// Position returns the index of the last entry that this member has applied.
func (t *Term) Position() uint64 {
	t.group.mu.Lock()
	defer t.group.mu.Unlock()
	return t.group.member.applied.index
}

// Flush writes the store out, so that a restart has nothing to replay.
func (t *Term) Flush() error { return t.group.member.folder.useStore(Store.Flush) }

// Alone is [Group.Alone].
func (t *Term) Alone() bool { return t.group.Alone() }

// Format returns the newest format that the cluster may write.
func (t *Term) Format() int { return int(t.group.shown.Load().group.Format) }

// Require fails unless the cluster's format is at least the one that a feature
// needs. Call it before logging a command that an older release cannot apply.
func (t *Term) Require(format int, feature string) error {
	return require(t.group.shown.Load().group, format, feature)
}
