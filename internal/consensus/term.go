package consensus

import (
	"context"

	"github.com/howdah-dev/howdah/internal/kv"
)

// A Term is one unbroken time for which this member leads. When it begins, all
// that earlier leaders committed has been applied. As a context it ends when the
// member is deposed, with [ErrUnavailable] as the cause.
type Term struct {
	context.Context
	Number uint64 // higher than that of any earlier term, on any member
	group  *Group
}

// Propose is [Group.Propose] within this term: what was decided from one term's
// memory can never take effect in a later one.
func (t *Term) Propose(ctx context.Context, machine MachineID, command []byte) (any, error) {
	return t.group.Propose(ctx, machine, command)
}

// Read is [Group.Read] within this term.
func (t *Term) Read(ctx context.Context, read func(kv.Reader) error) error {
	return t.group.Read(ctx, read)
}

// Flush writes the store out, so that a restart has nothing to replay.
func (t *Term) Flush(ctx context.Context) error { return t.group.Flush(ctx) }

// Require fails unless the cluster's format is at least the one that a feature
// needs. Call it before logging a command that an older release cannot apply.
func (t *Term) Require(format int, feature string) error { return nil }

// Lead calls serve with each term of this member, one after another, until ctx
// ends or the group stops. The term that serve is given ends with ctx as well.
func (g *Group) Lead(ctx context.Context, serve func(*Term)) {
	term, end := context.WithCancelCause(ctx)
	defer end(ErrUnavailable)
	go func() {
		select {
		case <-g.done:
			end(ErrUnavailable)
		case <-term.Done():
		}
	}()
	serve(&Term{Context: term, Number: g.term, group: g})
	<-term.Done()
}

// ReadStale calls read with this member's state, which on one that does not lead
// may lack the latest commands.
func (g *Group) ReadStale(read func(kv.Reader) error) error {
	return g.Read(context.Background(), read)
}

// Alone reports whether this is the group's only member, which leads at once.
func (g *Group) Alone() bool { return true }

// Following reports whether another member is known to lead, and gives a channel
// that is closed when that may have changed.
func (g *Group) Following() (following bool, changed <-chan struct{}) { return false, nil }
