// Package delegation keeps the tokens by which users prove who they are.
//
// A token is in the log before anyone holds it, and so is its revocation before
// that is reported. Each has a random password of its own, so there is no key
// from which tokens could be forged, and none to rotate. One token is good for
// HDFS, WebHDFS, YARN and job history alike. Only masters' clocks judge its age.
package delegation

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ha"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto"
	pb "github.com/howdah-dev/howdah/internal/proto/tokenpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// Config is what a Keeper runs on.
type Config struct {
	Conf  *conf.Conf
	Group *consensus.Group // opened with [Machine] under [MachineID]
	Log   *slog.Logger
}

// A Keeper is the tokens' service on one master. Any master checks tokens; only
// the leader changes them. It is safe for concurrent use.
type Keeper struct {
	*ha.Service[*leader]
	config  Config
	gate    *auth.Gate
	running atomic.Pointer[Running]
}

// Start starts the service.
func Start(config Config) (_ *Keeper, err error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	k := &Keeper{config: config}
	if k.gate, err = auth.NewGate(auth.GateConfig{Conf: config.Conf, LookUp: k.lookUp, Verify: k.verify}); err != nil {
		return nil, err
	}
	k.Service, err = ha.Run(config.Group, k.takeOver)
	return k, err
}

// Gate returns what this master's servers check users' credentials with.
func (k *Keeper) Gate() *auth.Gate { return k.gate }

// Register serves Howdah's own calls for tokens.
func (k *Keeper) Register(server *ipc.Server) {
	server.Register(pb.Protocol, k.Methods(func(l *leader) []proto.Method { return pb.TokensMethods(l) }))
}

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", auth.ErrInvalidToken, fmt.Sprintf(format, args...))
}

func date(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }

// ended says why a token is no longer good, or returns nil.
func ended(d *pb.Description, nowMs int64) error {
	const remedy = `get a new one with "howdah token create"`
	switch {
	case d.RevokedMs != 0:
		return refuse("token %d of %s was revoked at %s; %s", d.Id, d.User, date(d.RevokedMs), remedy)
	case nowMs >= d.ExpiresMs:
		return refuse("token %d of %s expired at %s, and the master's clock says %s; %s", d.Id, d.User, date(d.ExpiresMs), date(nowMs), remedy)
	}
	return nil
}

func identity(d *pb.Description) token.Delegation {
	return token.Delegation{Owner: d.User, Renewer: d.Renewer, RealUser: d.RealUser, IssuedMs: d.IssuedMs, LimitMs: d.LimitMs, Sequence: int(d.Id)}
}

func holder(d *pb.Description) auth.Caller {
	caller := auth.Caller{User: d.User, Real: d.RealUser, Proof: auth.ByToken}
	if d.Application != "" {
		caller.Proof = auth.ByApplicationToken
	}
	return caller
}

// find returns the row of a token that is good. It reads this master's own
// store, so that one that does not lead can still tell who is asking about that.
func (k *Keeper) find(identifier []byte) (row *pb.Row, err error) {
	claimed, err := token.ParseDelegation(identifier)
	if err != nil {
		return nil, refuse("%v", err)
	}
	_, leads := k.Current()
	if err := k.config.Group.ReadStale(func(rows kv.Reader) error { row = load(rows, uint32(claimed.Sequence)); return nil }); err != nil {
		return nil, ipc.Errorf(ipc.StandbyException, "%v", err)
	}
	if row == nil || identity(row.Description) != claimed {
		err = refuse(`this cluster has no token %d of %q: it is another cluster's, or it ended long ago, or its application has; get a new one with "howdah token create"`,
			claimed.Sequence, claimed.Owner)
	} else {
		err = ended(row.Description, time.Now().UnixMilli())
	}
	if err != nil && !leads && row.GetDescription().GetRevokedMs() == 0 {
		return nil, errBehind
	}
	return row, err
}

// errBehind sends on a caller whose token may have been made or renewed a moment ago.
var errBehind = ipc.Errorf(ipc.StandbyException, "this master does not lead, and does not know the token to be good")

func (k *Keeper) lookUp(_ context.Context, identifier []byte) (auth.Caller, []byte, error) {
	row, err := k.find(identifier)
	if err != nil {
		return auth.Caller{}, nil, err
	}
	return holder(row.Description), row.Password, nil
}

// check is find for a whole token.
func (k *Keeper) check(t token.Token) (*pb.Description, error) {
	row, err := k.find(t.Identifier)
	if err != nil {
		return nil, err
	}
	if !hmac.Equal(row.Password, t.Password) {
		return nil, refuse("its password is wrong; it is damaged or another cluster's, so get a new one")
	}
	return row.Description, nil
}

func (k *Keeper) verify(ctx context.Context, t token.Token) (auth.Caller, error) {
	d, err := k.check(t)
	if errors.Is(err, errBehind) { // an HTTP client would not try another master
		leader := NewRemote(k.config.Conf)
		defer leader.Close()
		return leader.Verify(ctx, t)
	}
	if err != nil {
		return auth.Caller{}, err
	}
	return holder(d), nil
}
