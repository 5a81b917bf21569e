package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/auth/kerberos"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/token"
)

// heldTokens returns those of this process that stand for its user.
func heldTokens() (*token.Credentials, error) {
	held, err := token.FromEnvironment()
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(held.Tokens, func(_ string, t token.Token) bool { return !t.IsDelegation() })
	return &token.Credentials{Tokens: held.Tokens}, nil
}

// userTokens returns what containers need to reach the default file system as
// this client's user: the tokens that it holds, or else one that it asks for
// with the credentials that it cannot pass on.
func (c *Client) userTokens(ctx context.Context) (*token.Credentials, error) {
	held, err := heldTokens()
	nameNodes, noHDFS := c.conf.NameNodes("")
	if err != nil || noHDFS != nil || !c.conf.UsesKerberos() && !auth.Networked() {
		return held, err
	}
	if own, err := (auth.Login{Conf: c.conf, User: c.user}).Token(nameNodes[0]); own != nil || err != nil {
		return held, err
	}
	rpc := ipc.NewClient(ipc.ClientConfig{Conf: c.conf, User: c.user, Addresses: nameNodes, Protocol: hdfspb.ClientProtocol, Patience: conf.NameNodePatience.Get(c.conf)})
	defer rpc.Close()
	host, _, _ := net.SplitHostPort(c.conf.ResourceManagers()[0])
	renewer := cmp.Or(kerberos.OnHost(conf.ResourceManagerPrincipal.Get(c.conf), host).String(), "yarn")
	issued, err := proto.Call[commonpb.GetDelegationTokenResponse](ctx, rpc, "getDelegationToken", &commonpb.GetDelegationTokenRequest{Renewer: &renewer})
	if err != nil {
		return nil, fmt.Errorf("get a token for the containers: %w", err)
	}
	if issued.Token == nil {
		return held, nil
	}
	spread, err := auth.Spread(c.conf, token.FromProto(issued.Token))
	if err != nil {
		return nil, err
	}
	for alias, t := range spread.Tokens {
		if t.Kind == token.HDFSKind { // Apache's is good for nothing else
			held.Add(alias, t)
		}
	}
	return held, nil
}

// with returns the launch with these tokens beside its own.
func (l Launch) with(tokens *token.Credentials) Launch {
	if len(tokens.Tokens) == 0 {
		return l
	}
	all := &token.Credentials{Tokens: maps.Clone(tokens.Tokens)}
	if l.Credentials != nil {
		maps.Copy(all.Tokens, l.Credentials.Tokens)
		all.Secrets = l.Credentials.Secrets
	}
	l.Credentials = all
	return l
}
