package delegation

import (
	"context"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	pb "github.com/howdah-dev/howdah/internal/proto/tokenpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// A Remote checks tokens by asking the leader each time, so a revocation holds at once.
type Remote struct{ *ipc.Client }

// NewRemote returns one that has not connected yet, and must be closed.
func NewRemote(c *conf.Conf) Remote {
	masters, _ := c.NameNodes("") // without them, each call says so
	return Remote{ipc.NewClient(ipc.ClientConfig{Addresses: masters, Protocol: pb.Protocol, User: auth.Self(), Masters: true, Follow: true, Patience: 10 * time.Second})}
}

// Verify returns whom a token stands for.
func (r Remote) Verify(ctx context.Context, t token.Token) (auth.Caller, error) {
	d, err := pb.TokensClient{Invoker: r}.Verify(ctx, &pb.VerifyRequest{Token: t.Proto()})
	if ipc.Is(err, ipc.InvalidTokenException) {
		return auth.Caller{}, invalid{err}
	} else if err != nil {
		return auth.Caller{}, err
	}
	return holder(d), nil
}

// invalid is a master's refusal, whose text is complete.
type invalid struct{ error }

func (invalid) Is(target error) bool { return target == auth.ErrInvalidToken }
