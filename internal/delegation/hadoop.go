package delegation

import (
	"context"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	pb "github.com/howdah-dev/howdah/internal/proto/tokenpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// HadoopMethods returns the calls by which Hadoop's clients get, renew and cancel
// a token of a kind. Register them under the protocol of that kind's service.
func (k *Keeper) HadoopMethods(kind string) []proto.Method {
	return k.Methods(func(l *leader) []proto.Method {
		s := hadoopService{l, kind}
		return []proto.Method{
			proto.NewMethod("getDelegationToken", s.get),
			proto.NewMethod("renewDelegationToken", s.renew),
			proto.NewMethod("cancelDelegationToken", s.cancel),
		}
	})
}

type hadoopService struct {
	*leader
	kind string
}

func (s hadoopService) get(ctx context.Context, r *commonpb.GetDelegationTokenRequest) (*commonpb.GetDelegationTokenResponse, error) {
	isOperator := auth.Networked() && ipc.CallFrom(ctx).Owner // whose certificate stays on its host
	if !s.config.Conf.UsesKerberos() && !isOperator {
		return &commonpb.GetDelegationTokenResponse{}, nil // the caller needs none, and Apache without Kerberos also gives none
	}
	created, err := s.Create(ctx, &pb.CreateRequest{Renewer: r.GetRenewer()})
	if err != nil {
		return nil, err
	}
	t := token.Token{Identifier: identity(created.Description).Identifier(s.kind), Password: created.Token.Password, Kind: s.kind}
	return &commonpb.GetDelegationTokenResponse{Token: t.Proto()}, nil
}

func (s hadoopService) renew(ctx context.Context, r *commonpb.RenewDelegationTokenRequest) (*commonpb.RenewDelegationTokenResponse, error) {
	d, err := s.Verify(ctx, &pb.VerifyRequest{Token: r.Token})
	if err == nil {
		d, err = s.Renew(ctx, &pb.RenewRequest{Id: d.Id})
	}
	return &commonpb.RenewDelegationTokenResponse{NewExpiryTime: new(uint64(d.GetExpiresMs()))}, err
}

func (s hadoopService) cancel(ctx context.Context, r *commonpb.CancelDelegationTokenRequest) (*commonpb.CancelDelegationTokenResponse, error) {
	d, err := s.Verify(ctx, &pb.VerifyRequest{Token: r.Token})
	if err == nil {
		_, err = s.Revoke(ctx, &pb.RevokeRequest{Id: d.Id})
	}
	return &commonpb.CancelDelegationTokenResponse{}, err
}
