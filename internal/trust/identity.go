package trust

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
)

var (
	// ErrOtherCluster means that the other end belongs to another cluster.
	ErrOtherCluster = errors.New("it belongs to another cluster")
	// ErrShutOut means that a node has been removed from its cluster.
	ErrShutOut = errors.New("has been removed from the cluster")
)

// Config says where a node keeps its credential.
type Config struct {
	Dir string
	Now func() time.Time // by default the real clock
	Log *slog.Logger
}

// An Identity is a node's current [Credential]. It is an [auth.Identity], and
// is safe for concurrent use.
type Identity struct {
	config   Config
	current  atomic.Pointer[parsed]
	changing sync.Mutex
	// ports maps every address that a master has had, while this process ran, to its port's name.
	ports sync.Map

	registry atomic.Pointer[Registry]
	health   atomic.Pointer[func() Health]
	skew     atomic.Int64 // how far our clock is ahead of the leader's
	serving  atomic.Int32 // control connections
}

func newIdentity(config Config) *Identity {
	if config.Now == nil {
		config.Now = time.Now
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	return &Identity{config: config}
}

// Open reads a node's identity from its folder. If there is none, the error is [fs.ErrNotExist].
func Open(config Config) (*Identity, error) {
	c, err := readCredential(config.Dir)
	if err != nil {
		return nil, err
	}
	id := newIdentity(config)
	id.install(must(c.parse()))
	return id, nil
}

// OpenOperator is [Open] for a command that runs beside a node. In a master's
// folder it gets a certificate of its own, which lives only in memory.
func OpenOperator(config Config) (*Identity, error) {
	id, err := Open(config)
	if err != nil || id.Credential().Authority == nil {
		return id, err
	}
	c, pair := id.Credential(), newKeyPair()
	c.Self, c.Key = Member{Name: string(auth.Operator), Role: auth.Operator}, pair.private
	if c.Chain, err = c.Authority.issue(c.View.Cluster, c.Self, pair.public, id.config.Now(), lifetimeIn(c.View.Settings)); err != nil {
		return nil, err
	}
	id.install(must(c.parse()))
	return id, nil
}

// Credential returns the node's credential as it now is. The caller must not change it.
func (id *Identity) Credential() Credential { return id.current.Load().Credential }

// change stores a new credential and then uses it, so that no restart goes back on a promise.
func (id *Identity) change(edit func(*Credential) error) (err error) {
	id.changing.Lock()
	defer id.changing.Unlock()
	c := Credential{Version: formatVersion}
	if old := id.current.Load(); old != nil {
		c = old.Credential
	}
	if err := edit(&c); err != nil {
		return err
	}
	next, err := c.parse()
	if err != nil {
		return fmt.Errorf("the leader sent a damaged credential: %w", err)
	}
	if err := c.write(id.config.Dir); err != nil {
		return err
	}
	id.install(next)
	return nil
}

func (id *Identity) install(next *parsed) {
	for _, master := range next.View.Masters {
		for port, address := range master.Addresses {
			id.ports.Store(address, port)
		}
	}
	old := id.current.Swap(next)
	for _, name := range next.View.ShutOut {
		if old != nil && !slices.Contains(old.View.ShutOut, name) {
			auth.Disconnect(name)
		}
	}
}

// Certificate implements [auth.Identity].
func (id *Identity) Certificate() *tls.Certificate { return &id.current.Load().certificate }

// Identify implements [auth.Identity].
func (id *Identity) Identify(chain []*x509.Certificate) (auth.Caller, error) {
	return id.identifyAt(chain, id.config.Now())
}

func (id *Identity) identifyAt(chain []*x509.Certificate, at time.Time) (auth.Caller, error) {
	c, leaf := id.current.Load(), chain[0]
	name := leaf.Subject.CommonName
	switch {
	case clusterOf(leaf) != c.View.Cluster:
		return auth.Caller{}, fmt.Errorf("%q is refused: %w: it is in %q, and %s is in %q; check the address, and that no master was started on an empty folder",
			name, ErrOtherCluster, clusterOf(leaf), c.Self.Name, c.View.Cluster)
	case slices.Contains(c.View.ShutOut, name):
		return auth.Caller{}, shutOut(name)
	case at.Before(leaf.NotBefore) || at.After(leaf.NotAfter):
		return auth.Caller{}, fmt.Errorf("the certificate of %q is valid from %s to %s, and the clock of %s says %s; "+
			"if the clocks are right, it will renew itself when it reaches the leader; if not, set them by NTP",
			name, stamp(leaf.NotBefore), stamp(leaf.NotAfter), c.Self.Name, stamp(at))
	}
	caller, err := verify(chain, c.roots, at)
	if err != nil {
		return caller, fmt.Errorf("the certificate of %q is not from a current authority of this cluster: %w", name, err)
	}
	return caller, nil
}

func shutOut(name string) error {
	return fmt.Errorf("%s %w; to bring its host back, delete its %s and join with a new secret", name, ErrShutOut, CredentialFile)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Masters implements [auth.Identity].
func (id *Identity) Masters(address string) (addresses []string) {
	port, known := id.ports.Load(address)
	if !known {
		return nil
	}
	for _, master := range id.current.Load().View.Masters {
		addresses = append(addresses, master.Addresses[port.(string)])
	}
	return addresses
}

// Expires is when the node's certificate runs out, unless it is renewed.
func (id *Identity) Expires() time.Time { return id.Certificate().Leaf.NotAfter }

// Skew is how far this host's clock was ahead of the leader's when they last spoke.
func (id *Identity) Skew() time.Duration { return time.Duration(id.skew.Load()) }
