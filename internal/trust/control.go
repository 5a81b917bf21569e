package trust

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	maxRequestBytes = 256 << 10
	maxReplyBytes   = 64 << 20
	maxControlCalls = 16384

	dialPatience = 3 * time.Second
	callPatience = 30 * time.Second
	// A node that has nothing to learn is kept waiting for news this long.
	newsHold = 15 * time.Second
)

// An operation is what a request asks for.
type operation string

const (
	opHealth   operation = "health"   // of the node that is called, which may be any
	opJoin     operation = "join"     // by a secret
	opSettings operation = "settings" // by a secret
	opFollow   operation = "follow"   // by a member: announce, renew, and wait for news

	// The rest are kept from workers.
	opMembers operation = "members"
	opInvite  operation = "invite"
	opRevoke  operation = "revoke"
	opRotate  operation = "rotate"
	opRemove  operation = "remove"
	opSet     operation = "set"
)

type request struct {
	Version   int               `json:"version"`
	Op        operation         `json:"op"`
	Now       time.Time         `json:"now"`
	Password  []byte            `json:"password,omitempty"`
	Member    Member            `json:"member,omitzero"`
	PublicKey []byte            `json:"publicKey,omitempty"` // to be certified
	Revision  uint64            `json:"revision,omitempty"`  // of the view that the caller has, if it would wait for another
	Lifetime  time.Duration     `json:"lifetime,omitempty"`
	Settings  map[string]string `json:"settings,omitempty"`
}

type reply struct {
	Error string    `json:"error,omitempty"`
	Retry bool      `json:"retry,omitempty"` // another master, or this one later, may do better
	Gone  bool      `json:"gone,omitempty"`  // the caller has been shut out
	Now   time.Time `json:"now"`
	// Masters are where else to look for the leader.
	Masters []string `json:"masters,omitempty"`

	View      *View      `json:"view,omitempty"`
	Member    Member     `json:"member,omitzero"`
	Chain     [][]byte   `json:"chain,omitempty"`
	Authority *authority `json:"authority,omitempty"`
	Secret    string     `json:"secret,omitempty"`
	Members   []Member   `json:"members,omitempty"`
	Health    Health     `json:"health,omitzero"`
}

// Health is a node's word on itself.
type Health struct {
	PID     int           `json:"pid"`
	Dir     string        `json:"dir"`
	Ready   bool          `json:"ready"`
	Leader  bool          `json:"leader"`
	Expires time.Time     `json:"expires"`
	Skew    time.Duration `json:"skew"`
}

// A refusal is an answer that asking again will not change.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Final marks an error as one that asking again will not change.
func Final(err error) error { return refusal{err} }

// IsFinal reports whether an error will stay however long one waits for a leader.
func IsFinal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused || errors.Is(err, ErrOtherCluster)
}

var errNotLeader = errors.New("it does not lead")

// ReportHealth sets how the node answers when it is asked how it is.
func (id *Identity) ReportHealth(health func() Health) { id.health.Store(&health) }

// ServeControl implements [auth.Identity].
func (id *Identity) ServeControl(conn *tls.Conn) {
	defer id.serving.Add(-1)
	var q request
	if id.serving.Add(1) > maxControlCalls || conn.SetDeadline(time.Now().Add(callPatience)) != nil ||
		json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&q) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), callPatience)
	defer cancel()
	answer, err := id.answer(ctx, q, conn.ConnectionState().PeerCertificates)
	if err != nil {
		answer = reply{Error: err.Error(), Retry: !IsFinal(err), Gone: errors.Is(err, ErrShutOut)}
	}
	if IsFinal(err) {
		id.config.Log.Warn("request refused", "op", q.Op, "from", conn.RemoteAddr(), "error", err)
	}
	if answer.Now = id.config.Now(); errors.Is(err, errNotLeader) {
		answer.Masters = id.Credential().View.controlAddresses()
	}
	_ = json.NewEncoder(conn).Encode(answer) // the caller has gone
}

func (id *Identity) answer(ctx context.Context, q request, chain []*x509.Certificate) (reply, error) {
	caller, unknown := auth.Caller{}, auth.ErrNoCredentials
	if len(chain) > 0 {
		caller, unknown = id.Identify(chain)
	}
	registry, health := id.registry.Load(), id.health.Load()
	switch {
	case q.Version > formatVersion:
		return reply{}, refusef("it speaks version %d of the control protocol, not %d; upgrade the masters first", formatVersion, q.Version)
	case q.Op == opHealth && unknown != nil:
		return reply{}, refusal{unknown}
	case q.Op == opHealth && health != nil:
		answer := (*health)()
		answer.Expires, answer.Skew = id.Expires(), id.Skew()
		return reply{Health: answer}, nil
	case registry == nil:
		return reply{}, errNotLeader
	}
	return registry.answer(ctx, q, visitor{chain, caller, unknown})
}

// A caller makes control calls, by a certificate or by a secret.
type caller struct {
	certificate *tls.Certificate
	check       func(server []*x509.Certificate) error
	now         func() time.Time
}

// asMember ignores the dates on a master's certificate, so that a wrong clock
// can be found out. A master could sign itself any dates that it liked.
func (id *Identity) asMember() caller {
	return caller{id.Certificate(), func(chain []*x509.Certificate) error {
		server, err := id.identifyAt(chain, issuedAt(chain[0]))
		if err != nil {
			return err
		}
		return requireMaster(server)
	}, id.config.Now}
}

func (c caller) call(ctx context.Context, address string, q request) (answer reply, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", address, err)
		}
	}()
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialPatience}, Config: &tls.Config{
		MinVersion:           tls.VersionTLS13,
		NextProtos:           []string{auth.ControlProtocol},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.certificate, nil },
		InsecureSkipVerify:   true, // check does it, by role
		VerifyConnection:     func(state tls.ConnectionState) error { return c.check(state.PeerCertificates) },
	}}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return answer, refusef(`it does not speak TLS, so it is no master on a network; start the first one with "howdah master --host"`)
	} else if err != nil {
		return answer, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	q.Version, q.Now = formatVersion, c.now()
	if err = json.NewEncoder(conn).Encode(q); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxReplyBytes)).Decode(&answer)
	}
	switch {
	case err != nil:
		return answer, cmp.Or(context.Cause(ctx), err)
	case answer.Gone:
		return answer, refusal{shutOut(q.Member.Name)}
	case answer.Retry:
		return answer, errors.New(answer.Error)
	case answer.Error != "":
		return answer, refusef("%s", answer.Error)
	}
	return answer, nil
}

// callLeader asks each address once, and each that a master points it to.
func (c caller) callLeader(ctx context.Context, addresses []string, q request) (reply, error) {
	var failures []error
	addresses = slices.Clone(addresses)
	for i := 0; i < len(addresses); i++ {
		answer, err := c.call(ctx, addresses[i], q)
		if err == nil || answer.Error != "" && !answer.Retry {
			return answer, err
		}
		failures = append(failures, err)
		for _, other := range answer.Masters {
			if !slices.Contains(addresses, other) {
				addresses = append(addresses, other)
			}
		}
	}
	return reply{}, noLeader(failures)
}

// noLeader is final only if every master's answer was.
func noLeader(failures []error) error {
	var text string
	final := true
	for _, failure := range failures {
		text, final = text+"; "+failure.Error(), final && IsFinal(failure)
	}
	if final {
		return errors.Join(failures...)
	}
	return errors.New("no master leads" + text)
}

// awaitLeader repeats callLeader until the answer is final or the context ends.
func (c caller) awaitLeader(ctx context.Context, addresses []string, q request, waiting func(error)) (reply, error) {
	var last error
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		answer, err := c.callLeader(ctx, addresses, q)
		if err == nil || IsFinal(err) {
			return answer, err
		}
		if ctx.Err() == nil {
			last = err
			waiting(err)
		}
		if wait.Sleep(ctx, pause) != nil {
			return answer, cmp.Or(last, err)
		}
	}
}
