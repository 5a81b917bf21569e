package delegation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/tokenpb"
	"github.com/howdah-dev/howdah/internal/token"
)

const (
	maxTextBytes = 256 // of a name or a note
	maxLifetime  = 10 * 365 * 24 * time.Hour
	pageTokens   = 1000
)

// A leader is the service in one term.
type leader struct {
	*Keeper
	term  *consensus.Term
	swept chan struct{} // closed when the sweeping has stopped
}

func (k *Keeper) takeOver(term *consensus.Term) (*leader, error) {
	l := &leader{k, term, make(chan struct{})}
	go l.keepSweeping()
	return l, nil
}

func (l *leader) Close() error {
	<-l.swept
	return nil
}

func (l *leader) propose(ctx context.Context, command *pb.Command) ([]*pb.Description, error) {
	if err := l.term.Require(2, "tokens"); err != nil {
		return nil, err
	}
	command.TimeMs = time.Now().UnixMilli()
	result, err := l.term.Propose(ctx, MachineID, records.Encode(command))
	changed, _ := result.([]*pb.Description)
	return changed, err
}

// issue makes a token whose lifetime and limit are given from now.
func (l *leader) issue(ctx context.Context, d *pb.Description, limitMs int64) (*pb.CreateResponse, error) {
	for _, text := range []string{d.User, d.Renewer, d.RealUser, d.Note} {
		if len(text) > maxTextBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return nil, ipc.Errorf(ipc.IllegalArgumentException, "a token's names and note must be plain text of at most %d bytes", maxTextBytes)
		}
	}
	d.IssuedMs = time.Now().UnixMilli()
	d.ExpiresMs, d.LimitMs = d.IssuedMs+min(d.LifetimeMs, limitMs), d.IssuedMs+limitMs
	password := token.NewKey()
	changed, err := l.propose(ctx, &pb.Command{Issue: &pb.Row{Description: d, Password: password}})
	if err != nil {
		return nil, err
	}
	d = changed[0]
	l.config.Log.Info("token issued", "id", d.Id, "user", d.User, "application", d.Application, "expires", date(d.ExpiresMs))
	t := token.Token{Identifier: identity(d).Identifier(token.HDFSKind), Password: password, Kind: token.HDFSKind}
	return &pb.CreateResponse{Description: d, Token: t.Proto()}, nil
}

func denied(format string, args ...any) error {
	return ipc.Errorf(ipc.AccessControlException, format, args...)
}

// administers leaves out a node that acts for another user, as WebHDFS does,
// and the containers of the cluster's user.
func administers(call *ipc.Call) bool {
	return call.User == auth.Self() && call.Proof != auth.ByApplicationToken
}

// is reports whether a call is by one of the users in person, and not by a job of theirs.
func is(call *ipc.Call, users ...string) bool {
	return administers(call) || call.Proof != auth.ByApplicationToken && slices.Contains(users, call.User)
}

func (l *leader) Create(ctx context.Context, r *pb.CreateRequest) (*pb.CreateResponse, error) {
	call := ipc.CallFrom(ctx)
	usual, usualLimit := conf.TokenLifetime.Get(l.config.Conf), conf.TokenMaxLifetime.Get(l.config.Conf)
	d := &pb.Description{User: cmp.Or(r.User, call.User), Renewer: r.Renewer, RealUser: call.RealUser, LifetimeMs: cmp.Or(r.LifetimeMs, usual.Milliseconds()), Note: r.Note}
	limitMs := cmp.Or(r.MaxLifetimeMs, max(usualLimit.Milliseconds(), r.LifetimeMs))
	if call.Owner {
		d.RealUser = r.RealUser
	}
	if renewer, err := l.gate.UserOf(d.Renewer); err == nil {
		d.Renewer = renewer
	}
	switch {
	case min(d.LifetimeMs, limitMs) <= 0 || max(d.LifetimeMs, limitMs) > maxLifetime.Milliseconds():
		return nil, ipc.Errorf(ipc.IllegalArgumentException, "a token must last between a millisecond and ten years")
	case strings.ContainsAny(d.User, "/@:, "):
		return nil, ipc.Errorf(ipc.IllegalArgumentException, "%q is no user's name", d.User)
	case administers(call):
	case call.Proof == auth.ByToken || call.Proof == auth.ByApplicationToken:
		return nil, denied("a token cannot make another, or it would never end; use Kerberos, or ask %s, the cluster's user", auth.Self())
	case d.User != call.User:
		return nil, denied("%s may not make a token for %s; only %s, the cluster's user, may", call.User, d.User, auth.Self())
	case d.LifetimeMs > usual.Milliseconds() || limitMs > usualLimit.Milliseconds():
		return nil, denied("your tokens can last %v, and %v with renewals; for more ask %s, the cluster's user", usual, usualLimit, auth.Self())
	}
	return l.issue(ctx, d, limitMs)
}

func (l *leader) List(ctx context.Context, r *pb.ListRequest) (*pb.ListResponse, error) {
	call, user := ipc.CallFrom(ctx), r.User
	if !administers(call) {
		if user = cmp.Or(user, call.User); user != call.User {
			return nil, denied("%s may not see the tokens of %s", call.User, user)
		}
	}
	page := &pb.ListResponse{}
	return page, l.term.Read(ctx, func(rows kv.Reader) error {
		for row := range after(rows, r.After) {
			if user == "" || user == row.Description.User {
				if page.Tokens = append(page.Tokens, row.Description); len(page.Tokens) == pageTokens {
					break
				}
			}
		}
		return nil
	})
}

func (l *leader) describe(ctx context.Context, id uint32) (d *pb.Description, err error) {
	err = l.term.Read(ctx, func(rows kv.Reader) error { d = load(rows, id).GetDescription(); return nil })
	if err == nil && d == nil {
		err = ipc.Errorf(ipc.InvalidTokenException, `there is no token %d; see "howdah token list"`, id)
	}
	return d, err
}

func (l *leader) Renew(ctx context.Context, r *pb.RenewRequest) (*pb.Description, error) {
	d, err := l.describe(ctx, r.Id)
	if err != nil {
		return nil, err
	}
	if call := ipc.CallFrom(ctx); !is(call, d.Renewer) {
		return nil, denied("%s may not renew token %d; only its renewer and the cluster's user may", call.User, d.Id)
	}
	changed, err := l.propose(ctx, &pb.Command{Renew: []uint32{d.Id}})
	if err != nil {
		return nil, err
	}
	if len(changed) == 0 {
		return nil, classed(cmp.Or(ended(d, time.Now().UnixMilli()), refuse("token %d has just ended", d.Id)))
	}
	return changed[0], nil
}

func (l *leader) Revoke(ctx context.Context, r *pb.RevokeRequest) (*pb.RevokeResponse, error) {
	call, response := ipc.CallFrom(ctx), &pb.RevokeResponse{}
	revoke := func(tokens ...*pb.Description) error {
		command := &pb.Command{}
		for _, d := range tokens {
			if !is(call, d.User, d.Renewer) {
				return denied("%s may not revoke token %d; only its user, its renewer and the cluster's user may", call.User, d.Id)
			}
			command.Revoke = append(command.Revoke, d.Id)
		}
		changed, err := l.propose(ctx, command)
		for _, d := range changed {
			l.config.Log.Info("token revoked", "id", d.Id, "user", d.User, "by", call.User)
			response.Revoked++
		}
		return err
	}
	if r.User == "" {
		d, err := l.describe(ctx, r.Id)
		if err != nil {
			return nil, err
		}
		return response, revoke(d)
	}
	for next := (&pb.ListRequest{User: r.User}); ; {
		page, err := l.List(ctx, next)
		if err != nil || len(page.Tokens) == 0 {
			return response, err
		}
		if err := revoke(page.Tokens...); err != nil {
			return nil, err
		}
		next.After = page.Tokens[len(page.Tokens)-1].Id
	}
}

func (l *leader) Verify(_ context.Context, r *pb.VerifyRequest) (*pb.Description, error) {
	d, err := l.check(token.FromProto(r.Token))
	return d, classed(err)
}

// classed gives a token's refusal the class on which clients stop retrying.
func classed(err error) error {
	if errors.Is(err, auth.ErrInvalidToken) {
		return ipc.Errorf(ipc.InvalidTokenException, "%v", err)
	}
	return err
}
