package trust

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	// MaxSkew is how far a node's clock may be from the leader's. Past it a node
	// cannot join, and one that has joined complains.
	MaxSkew = 5 * time.Minute
	// complainEvery spaces out the log lines of a trouble that lasts.
	complainEvery = time.Minute
)

func lifetimeIn(settings map[string]string) time.Duration {
	c, _ := conf.New(settings) // they were checked when set, and nil gives the default
	return conf.CertificateLifetime.Get(c)
}

// Found makes the identity of a new cluster's first master.
func Found(config Config, self Member, settings map[string]string) (*Identity, error) {
	id, pair, cluster := newIdentity(config), newKeyPair(), strings.ToLower(rand.Text()[:10])
	self.Role, self.ID = auth.Master, 1
	self.Name = nameOf(self.Role, self.ID)
	return id, id.change(func(c *Credential) (err error) {
		if c.Authority, err = newAuthority(cluster, nil, id.config.Now()); err != nil {
			return err
		}
		c.Self, c.Key = self, pair.private
		c.View = View{Cluster: cluster, Roots: [][]byte{c.Authority.Root}, Masters: []Member{self}, Settings: settings}
		c.Chain, err = c.Authority.issue(cluster, self, pair.public, id.config.Now(), lifetimeIn(settings))
		return err
	})
}

// Join gets a new node its identity from the masters at these addresses. It
// waits for one of them to lead.
func Join(ctx context.Context, config Config, self Member, addresses []string, secret Secret) (*Identity, error) {
	id, pair := newIdentity(config), newKeyPair()
	q := request{Op: opJoin, Password: secret.password[:], Member: self, PublicKey: pair.public}
	answer, err := secret.caller(id.config.Now).awaitLeader(ctx, addresses, q, id.complainer("waiting to join"))
	if err != nil {
		return nil, fmt.Errorf("cannot join: %w", err)
	}
	return id, id.change(func(c *Credential) error {
		c.take(answer, pair)
		return nil
	})
}

// Fetch returns the view of the cluster that a secret of any role is for.
func Fetch(ctx context.Context, addresses []string, secret Secret) (View, error) {
	answer, err := secret.caller(time.Now).awaitLeader(ctx, addresses, request{Op: opSettings, Password: secret.password[:]}, func(error) {})
	if err != nil {
		return View{}, err
	}
	return *answer.View, nil
}

func (s Secret) caller(now func() time.Time) caller {
	return caller{&tls.Certificate{}, s.checkMaster, now}
}

func (c *Credential) take(answer reply, pair keyPair) {
	c.Self, c.Authority = answer.Member, answer.Authority
	if answer.View != nil {
		c.View = *answer.View
	}
	if answer.Chain != nil {
		c.Chain = answer.Chain
	}
	if pair.private != nil {
		c.Key = pair.private
	}
}

func (id *Identity) complainer(message string) func(error) {
	var last time.Time
	return func(err error) {
		if time.Since(last) >= complainEvery {
			last = time.Now()
			id.config.Log.Warn(message, "error", err)
		}
	}
}

// Announce tells the leader where the node now listens, and takes the leader's
// news, in one attempt. The hints are further addresses of masters.
func (id *Identity) Announce(ctx context.Context, self Member, hints []string) error {
	return id.sync(ctx, self, hints, 0)
}

// Follow keeps the identity current until the context ends or the node is shut
// out. It calls changed after each change of the view.
func (id *Identity) Follow(ctx context.Context, self Member, hints []string, changed func(View)) error {
	complain := id.complainer("cannot reach the leader to keep this node's certificate current")
	complainOfClock := id.complainer("clocks disagree")
	var told uint64 // the first round waits for nothing
	failures := 0
	for ctx.Err() == nil {
		err := id.sync(ctx, self, hints, told)
		switch view := id.Credential().View; {
		case errors.Is(err, ErrShutOut):
			return err
		case err != nil:
			if failures++; failures > 10 || IsFinal(err) { // an election is no news
				complain(err)
			}
			_ = wait.Sleep(ctx, min(time.Duration(failures)*50*time.Millisecond, time.Second))
			continue
		case view.Revision != told:
			told = view.Revision
			changed(view)
		}
		failures = 0
		if id.Skew().Abs() > MaxSkew {
			complainOfClock(skewed(id.Skew()))
		}
	}
	return nil
}

func skewed(ahead time.Duration) error {
	direction := "ahead of"
	if ahead < 0 {
		direction = "behind"
	}
	return refusef("this host's clock is %v %s the leader's, and over %v makes certificates and tokens fail; set both by NTP",
		ahead.Abs().Round(time.Second), direction, MaxSkew)
}

func (id *Identity) sync(ctx context.Context, self Member, hints []string, awaitAfter uint64) error {
	if err := id.signOwn(); err != nil {
		return err
	}
	old := id.current.Load()
	self.Name, self.Role, self.ID = old.Self.Name, old.Self.Role, old.Self.ID
	q, pair := request{Op: opFollow, Member: self, Revision: awaitAfter}, keyPair{}
	// Dates are the leader's: by a clock far ahead, every certificate would be due at once.
	if old.needsRenewal(id.config.Now().Add(-id.Skew())) || self.Host != old.Self.Host || self.IP != old.Self.IP {
		pair = newKeyPair()
		q.PublicKey = pair.public
	}
	answer, err := id.asMember().callLeader(ctx, slices.Concat(old.View.controlAddresses(), hints), q)
	if err != nil {
		return err
	}
	id.skew.Store(int64(id.config.Now().Sub(answer.Now)))
	if answer.Chain == nil && (answer.View == nil || answer.View.Revision == old.View.Revision) && reflect.DeepEqual(answer.Member, old.Self) {
		return nil
	}
	if answer.Chain != nil {
		id.config.Log.Info("certificate renewed")
	}
	return id.change(func(c *Credential) error {
		c.take(answer, pair)
		return nil
	})
}

// signOwn renews a master's certificate when no leader has. After a long stop,
// masters whose certificates had all expired could otherwise never elect one.
func (id *Identity) signOwn() error {
	now, leaf := id.config.Now(), id.Certificate().Leaf
	if id.Credential().Authority == nil || lifeLeft(leaf, now) > 0.2 && !now.Before(leaf.NotBefore) {
		return nil
	}
	return id.change(func(c *Credential) (err error) {
		c.Chain, err = c.Authority.issue(c.View.Cluster, c.Self, id.Certificate().Leaf.RawSubjectPublicKeyInfo, now, lifetimeIn(c.View.Settings))
		return err
	})
}
