package webhdfs

import (
	"cmp"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/tokenpb"
	"github.com/howdah-dev/howdah/internal/token"
)

func (r *request) createToken(wanted *tokenpb.CreateRequest) (token.Token, error) {
	wanted.RealUser = auth.HTTPCaller(r.http).Real
	created, err := tokenpb.TokensClient{Invoker: r.tokens}.Create(r.ctx, wanted)
	return token.FromProto(created.GetToken()), err
}

// inPerson refuses a caller that has only a token, which the NameNode cannot
// tell, since this server calls it with its own credentials.
func (r *request) inPerson() error {
	if auth.HTTPToken(r.http) != nil {
		return ipc.Errorf(ipc.AccessControlException, `%s takes Kerberos, not a token; or use "howdah token"`, r.op)
	}
	return nil
}

func (r *request) getToken() (any, error) {
	if !r.server.config.Conf.UsesKerberos() {
		return object{"Token": nil}, nil // the caller needs none, and Apache without Kerberos also gives none
	}
	if err := r.inPerson(); err != nil {
		return nil, err
	}
	t, err := r.createToken(&tokenpb.CreateRequest{Renewer: cmp.Or(r.Get("renewer"), r.user)})
	t.Kind, t.Service = token.WebHDFSKind, cmp.Or(r.Get("service"), r.http.Host)
	if r.http.TLS != nil {
		t.Kind = token.SecureWebHDFSKind
	}
	t.Kind = cmp.Or(r.Get("kind"), t.Kind)
	return object{"Token": object{"urlString": t.URLString()}}, err
}

func (r *request) namedToken() (*commonpb.Token, error) {
	t, err := token.ParseURLString(r.Get("token"))
	if err != nil {
		return nil, illegalArgument("%v", err)
	}
	return t.Proto(), r.inPerson()
}

func (r *request) renewToken() (any, error) {
	t, err := r.namedToken()
	if err != nil {
		return nil, err
	}
	renewed, err := proto.Call[commonpb.RenewDelegationTokenResponse](r.ctx, r.rpc, "renewDelegationToken", &commonpb.RenewDelegationTokenRequest{Token: t})
	return object{"long": renewed.GetNewExpiryTime()}, err
}

func (r *request) cancelToken() (any, error) {
	t, err := r.namedToken()
	if err != nil {
		return nil, err
	}
	return done(proto.Call[commonpb.CancelDelegationTokenResponse](r.ctx, r.rpc, "cancelDelegationToken", &commonpb.CancelDelegationTokenRequest{Token: t}))
}
