package ipc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/token"
)

// ErrUnreachable is wrapped by the error of a call that no server answered.
var ErrUnreachable = errors.New("no answer")

const (
	defaultTimeout = 2 * time.Minute
	firstBackoff   = 5 * time.Millisecond
	maxBackoff     = 250 * time.Millisecond
)

// ClientConfig says whom a client calls, and as whom.
type ClientConfig struct {
	Addresses []string // tried in turn until one leads
	Protocol  string
	// Conf has the client log in as this process's user does, with a token or
	// with Kerberos, and says what protection it needs.
	Conf    *conf.Conf
	User    string                            // the name to act under; by default that of the credentials, or [auth.ClientUser]
	Token   func(address string) *token.Token // replaces the user's credentials; asked at each login
	LocalIP netip.Addr                        // to dial from, if valid

	// Internal refuses a server that is not one of the cluster's own. While one
	// of its processes is down, any user could listen on its port.
	Internal bool
	// Masters is Internal, and refuses a worker too.
	Masters bool
	// Context goes with every call, as [Call.Context].
	Context string
	// Follow means that Addresses are all the masters. In a process that is told
	// when those change, the client goes on to the new ones.
	Follow bool
	// Patience is how long a call is retried while servers are down, standing
	// by or busy. It applies once a server has been reached: before that each
	// address is tried once, so that a stopped cluster is reported promptly.
	Patience time.Duration
	// Timeout bounds one attempt. By default it is two minutes.
	Timeout time.Duration
	// OnDisconnect, if set, is told when a connection ends. It must not block or call the client.
	OnDisconnect func()
}

// A Client makes calls of one protocol over one connection, which it opens when
// needed. A retry repeats the call's id, so that a server can give its first
// answer again. A Client is safe for concurrent use.
type Client struct {
	config  ClientConfig
	id      [16]byte
	calls   atomic.Uint32
	reached atomic.Bool
	closed  atomic.Bool

	conn    atomic.Pointer[clientConn]
	dialing chan struct{} // held while the connection is replaced
	next    int           // the address to dial; guarded by dialing
}

// NewClient returns a client that has not connected yet.
func NewClient(config ClientConfig) *Client {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	c := &Client{config: config, dialing: make(chan struct{}, 1)}
	rand.Read(c.id[:])
	return c
}

// Invoke makes one call. What the server refuses comes back as an [Exception].
func (c *Client) Invoke(ctx context.Context, method string, request, response proto.Message) error {
	if len(c.config.Addresses) == 0 {
		return fmt.Errorf("%s: no server address is configured", method)
	}
	call := c.newCall(method, request, response)
	var giveUp time.Time
	for backoff := firstBackoff; ; call.retries++ {
		err := c.attempt(ctx, &call)
		_, lost := errors.AsType[connectionError](err)
		switch {
		case !lost && !Is(err, StandbyException) && !Is(err, RetriableException):
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case call.retries == 0:
			giveUp = time.Now().Add(c.config.Patience)
		}
		// Every address gets a turn without a wait, and one more in case the
		// first failure was only of a connection that had gone stale.
		if int(call.retries) < len(c.addresses()) {
			continue
		}
		if !c.reached.Load() || time.Now().After(giveUp) {
			if lost {
				return fmt.Errorf("%w from %s: %w", ErrUnreachable, strings.Join(c.addresses(), ", "), err)
			}
			return err
		}
		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, maxBackoff)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Client) newCall(method string, request, response proto.Message) outgoing {
	return outgoing{id: int32(c.calls.Add(1) & math.MaxInt32), method: method, request: request, response: response}
}

func (c *Client) addresses() []string {
	if c.config.Follow {
		return auth.Masters(c.config.Addresses)
	}
	return c.config.Addresses
}

func (c *Client) attempt(ctx context.Context, call *outgoing) error {
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	err = conn.call(ctx, call)
	if Is(err, StandbyException) && len(c.addresses()) > 1 {
		conn.fail(connectionError{err})
	}
	return err
}

// connect returns the open connection, or else one to the next address.
func (c *Client) connect(ctx context.Context) (*clientConn, error) {
	if conn := c.conn.Load(); conn.open() {
		return conn, nil
	}
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.closed.Load() {
		return nil, net.ErrClosed
	}
	if conn := c.conn.Load(); conn.open() {
		return conn, nil
	}
	addresses := c.addresses()
	address := addresses[c.next%len(addresses)]
	c.next++
	conn, err := c.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	c.conn.Store(conn)
	if c.closed.Load() { // Close ran while we dialled
		conn.fail(net.ErrClosed)
	}
	return conn, nil
}

// Close fails the calls in progress and all later ones.
func (c *Client) Close() error {
	c.closed.Store(true)
	if conn := c.conn.Load(); conn != nil {
		conn.fail(net.ErrClosed)
	}
	return nil
}
