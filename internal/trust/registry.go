package trust

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	maxMembers     = 20000 // that a cluster has ever had
	maxInvitations = 1000
	// rotationGrace is how long an old authority is trusted for the sake of workers that have not renewed.
	rotationGrace = 10 * time.Minute
	reviewEvery   = 250 * time.Millisecond
)

// A Log orders the registry's changes among the masters.
type Log interface {
	Propose(ctx context.Context, machine consensus.MachineID, command []byte) (any, error)
	Read(ctx context.Context, read func(kv.Reader) error) error
	// Seats returns the names of the masters that take part in the log.
	Seats() []string
	Unseat(ctx context.Context, master string) error
}

// A Registry is the leader's list of a cluster's members, for one term.
type Registry struct {
	id     *Identity
	log    Log
	term   context.Context
	rackOf func(ctx context.Context, ip string) (string, error)

	mu    sync.Mutex
	state *state        // nil if a command's outcome is unknown
	view  *View         // of state
	news  chan struct{} // closed when the view changes
}

// Lead keeps the registry until the term ends. A worker that names no rack gets
// the one that rackOf gives for its address.
func (id *Identity) Lead(term context.Context, log Log, rackOf func(ctx context.Context, ip string) (string, error)) {
	r := &Registry{id: id, log: log, term: term, rackOf: rackOf, news: make(chan struct{})}
	id.registry.Store(r)
	defer id.registry.CompareAndSwap(r, nil)
	complain := id.complainer("cannot keep the list of members")
	for {
		if err := r.review(term); err != nil && term.Err() == nil {
			complain(err)
		}
		if wait.Sleep(term, reviewEvery) != nil {
			return
		}
	}
}

// with calls decide with the registry locked and its state loaded.
func (r *Registry) with(ctx context.Context, decide func(*state) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term.Err() != nil {
		return errNotLeader
	}
	if r.state == nil {
		if err := r.load(ctx); err != nil {
			r.state = nil
			return err
		}
	}
	return decide(r.state)
}

func (r *Registry) load(ctx context.Context) error {
	err := r.log.Read(ctx, func(rows kv.Reader) (err error) {
		r.state, err = readState(rows)
		return err
	})
	own := r.id.Credential()
	key := keyOf(r.id.Certificate().Leaf)
	self := record{Member: own.Self, Keys: [][]byte{key[:]}}
	switch {
	case err != nil:
		return err
	case r.state.Changes == 0:
		self.Generation = own.Authority.Generation
		return r.commit(ctx, charter{
			Version: formatVersion, Cluster: own.View.Cluster, Authorities: []*authority{own.Authority},
			Settings: own.View.Settings, LastID: map[auth.Role]uint64{auth.Master: own.Self.ID},
		}, self)
	case r.state.Cluster != own.View.Cluster:
		return r.adopt(ctx, self)
	}
	r.publish()
	return nil
}

// adopt makes this master, which was started afresh on a restored backup, a member of the backup's cluster.
func (r *Registry) adopt(ctx context.Context, self record) error {
	if err := r.commit(ctx, r.state.charter, self); err != nil {
		return err
	}
	return r.id.change(func(c *Credential) (err error) {
		c.View, c.Authority = *r.view, r.state.authority()
		c.Chain, err = r.issue(c.Self, r.id.Certificate().Leaf.RawSubjectPublicKeyInfo)
		return err
	})
}

func (r *Registry) issue(m Member, publicKey []byte) ([][]byte, error) {
	return r.state.authority().issue(r.state.Cluster, m, publicKey, r.id.config.Now(), lifetimeIn(r.state.Settings))
}

// commit logs a new charter and records. The registry is locked.
func (r *Registry) commit(ctx context.Context, next charter, records ...record) error {
	s := r.state
	next.Changes = s.Changes + 1
	shows := !slices.Equal(next.Authorities, s.Authorities) || !maps.Equal(next.Settings, s.Settings) ||
		slices.ContainsFunc(records, func(row record) bool {
			return !row.active() || row.Role == auth.Master && !reflect.DeepEqual(row.Member, s.records[row.Name].Member)
		})
	if shows {
		next.Revision = next.Changes
	}
	if _, err := r.log.Propose(ctx, MachineID, must(json.Marshal(command{next, records}))); err != nil {
		r.state = nil
		return err
	}
	s.charter = next
	for _, row := range records {
		s.records[row.Name] = row
	}
	if shows || r.view == nil {
		r.publish()
	}
	return nil
}

func (r *Registry) publish() {
	r.view = r.state.view()
	close(r.news)
	r.news = make(chan struct{})
}

// review starts a rotation that is due, and ends one that is complete.
func (r *Registry) review(ctx context.Context) error {
	return r.with(ctx, func(s *state) error {
		now := r.id.config.Now()
		if now.Sub(s.authority().Made) > authorityLifetime/2 {
			return r.rotate(ctx)
		}
		return r.retire(ctx, now)
	})
}

// shutOut also rotates the authority if the node was a master, which holds its key.
func (r *Registry) shutOut(ctx context.Context, row record) error {
	row.Removed, row.Keys = r.id.config.Now(), nil
	r.id.config.Log.Info("node removed", "name", row.Name)
	if row.Role == auth.Master {
		return r.rotate(ctx, row)
	}
	return r.commit(ctx, r.state.charter, row)
}

func (r *Registry) rotate(ctx context.Context, records ...record) error {
	next := r.state.charter
	if len(next.Authorities) >= maxSuccession && len(records) == 0 {
		return refusef(`%d rotations are waiting for a master that is down; start it, or remove it with "howdah cluster remove"`, len(next.Authorities)-1)
	}
	successor, err := newAuthority(next.Cluster, next.authority(), r.id.config.Now())
	if err != nil {
		return err
	}
	next.Authorities = append(slices.Clone(next.Authorities), successor)
	r.id.config.Log.Info("rotating the authority", "generation", successor.Generation)
	return r.commit(ctx, next, records...)
}

// retire stops trusting the old authorities. It waits for every master however
// long, since one that was left behind might be needed for a majority.
func (r *Registry) retire(ctx context.Context, now time.Time) error {
	next, newest := r.state.charter, r.state.authority()
	if len(next.Authorities) == 1 {
		return nil
	}
	for _, row := range r.state.records {
		if row.active() && row.Generation < newest.Generation && (now.Sub(newest.Made) < rotationGrace || slices.Contains(r.log.Seats(), row.Name)) {
			return nil
		}
	}
	next.Authorities = []*authority{newest}
	r.id.config.Log.Info("the old authority is retired", "generation", newest.Generation)
	return r.commit(ctx, next)
}

// A visitor is whoever made a control call.
type visitor struct {
	chain   []*x509.Certificate
	caller  auth.Caller
	unknown error // why it has no valid certificate
}

func (r *Registry) answer(ctx context.Context, q request, from visitor) (answer reply, err error) {
	switch {
	case q.Op == opJoin || q.Op == opSettings:
		return r.admit(ctx, q)
	case q.Op == opFollow:
		return r.follow(ctx, q, from)
	case from.unknown != nil:
		return reply{}, refusal{from.unknown}
	case !from.caller.Governs():
		return reply{}, refusef("%s is a worker, and only the operator may do that; run this on a master, with HOWDAH_HOME set to its folder", from.caller.Node)
	case q.Op == opRemove:
		return reply{}, r.remove(ctx, q.Member.Name)
	}
	err = r.with(ctx, func(s *state) (err error) {
		next := s.charter
		switch q.Op {
		case opMembers:
			answer, err = r.members(ctx)
		case opInvite:
			answer.Secret, err = r.invite(ctx, q.Member.Role, q.Lifetime)
		case opRevoke:
			next.Invitations = nil
			err = r.commit(ctx, next)
		case opRotate:
			err = r.rotate(ctx)
		case opSet:
			err = r.set(ctx, q.Settings)
		default:
			err = refusal{fmt.Errorf("it does not know the request %q; upgrade the masters first", q.Op)}
		}
		return err
	})
	return answer, err
}
