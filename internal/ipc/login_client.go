package ipc

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/auth/kerberos"
	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// credentials are what one connection can log in with.
type credentials struct {
	auth.Login
	address string
	token   *token.Token
	ticket  *kerberos.Initiator
}

func (c *Client) credentials(address string) (held credentials, err error) {
	held = credentials{Login: auth.Login{Conf: c.config.Conf, User: c.config.User}, address: address}
	switch {
	case c.config.Token != nil:
		held.token = c.config.Token(address)
	case held.Conf != nil && !c.config.Internal && !c.config.Masters:
		if held.token, err = held.Token(address); held.token != nil || !held.UsesKerberos() {
			break
		}
		var missing error
		if held.ticket, missing = kerberos.Current(); !auth.Networked() && conf.ClusterUser.Get(held.Conf) != auth.Self() {
			err = errors.Join(err, missing) // only the cluster's own user can do without
		}
	}
	return held, err
}

// login checks the server, if it is on this machine, and says who is calling.
func (c *clientConn) login(ctx context.Context, address string) error {
	config := &c.client.config
	held, err := c.client.credentials(address)
	if err != nil {
		return Errorf(AccessControlException, "%v", err)
	}
	if (config.Internal || config.Masters) && !auth.Networked() {
		err = auth.CheckServer(ctx, c.conn)
	} else {
		err = held.CheckServer(ctx, c.conn)
	}
	if err != nil {
		return connectionError{err}
	}
	kind := byte(noLogin)
	if held.token != nil || held.ticket != nil {
		kind = saslLogin
	}
	if _, err := c.conn.Write(append([]byte(magic), version, 0, kind)); err != nil {
		return connectionError{err}
	}
	method, user := simpleMethod, config.User
	if kind == saslLogin {
		if method, err = c.negotiate(held); err != nil {
			return err
		}
	}
	opening := &commonpb.IpcConnectionContext{Protocol: &config.Protocol}
	if method == kerberosMethod {
		user = held.ActsAs()
	} else if user == "" {
		user = auth.ClientUser()
	}
	if method != tokenMethod && user != "" {
		opening.UserInfo = &commonpb.UserInformation{EffectiveUser: &user}
	}
	return c.out.send(false, c.header(contextCallID, -1), opening)
}

// negotiate logs in by one of the ways that the server offers, and returns which.
func (c *clientConn) negotiate(held credentials) (method string, err error) {
	offer, err := c.exchange(saslStep(commonpb.RpcSasl_NEGOTIATE, nil))
	if err != nil {
		return "", err
	}
	chosen, mechanism, err := held.choose(offer)
	if err != nil {
		return "", Errorf(AccessControlException, "%v", err)
	}
	if mechanism == nil {
		if chosen != nil {
			err = c.out.send(false, c.header(saslCallID, -1), &commonpb.RpcSasl{State: commonpb.RpcSasl_INITIATE.Enum(), Auths: []*commonpb.RpcSasl_SaslAuth{chosen}})
		}
		return simpleMethod, err
	}
	received, done := saslStep(commonpb.RpcSasl_NEGOTIATE, chosen.Challenge), false
	chosen.Challenge = nil
	for step := (&commonpb.RpcSasl{State: commonpb.RpcSasl_INITIATE.Enum(), Auths: []*commonpb.RpcSasl_SaslAuth{chosen}}); ; step = saslStep(commonpb.RpcSasl_RESPONSE, nil) {
		if !done {
			if step.Token, done, err = mechanism.Step(received.Token); err != nil {
				return "", Errorf(AccessControlException, "log in to %s: %v", held.address, err)
			}
		}
		if received.GetState() == commonpb.RpcSasl_SUCCESS {
			break
		}
		if received, err = c.exchange(step); err != nil {
			return "", err
		}
	}
	if !done {
		return "", Errorf(AccessControlException, "%s ended the login before it had proved itself", held.address)
	}
	if layer, in := mechanism.Layer(), c.in; layer != nil {
		next := func() (frame, error) { return readFrame(in, MaxFrameBytes) }
		c.in, c.out = (&wrapper{conn: c.conn, next: next, sent: c.header(saslCallID, -1), received: &commonpb.RpcResponseHeader{}}).protect(layer)
	}
	return chosen.GetMethod(), nil
}

// choose returns no mechanism if the server has no use for our credentials, and we can do without.
func (held credentials) choose(offer *commonpb.RpcSasl) (*commonpb.RpcSasl_SaslAuth, sasl.Mechanism, error) {
	for _, way := range offer.Auths {
		switch service := (sasl.Service{Protocol: way.GetProtocol(), Server: way.GetServerId()}); {
		case way.GetMethod() == tokenMethod && held.token != nil:
			return way, sasl.NewDigestClient(service, held.Protections(), base64.StdEncoding.EncodeToString(held.token.Identifier), held.token.Password), nil
		case way.GetMethod() == kerberosMethod && held.ticket != nil:
			return way, held.ticket.NewClient(service, held.Protections()), held.CheckPrincipal(service, held.address)
		}
	}
	switch {
	case held.ticket != nil && !conf.AllowSimple.Get(held.Conf):
		return nil, nil, fmt.Errorf("%s does not accept Kerberos; to use it all the same, set %s", held.address, conf.AllowSimple.Name)
	case !slices.Contains(held.Protections(), sasl.Authentication):
		return nil, nil, fmt.Errorf("%s takes no login, so it cannot give the protection that %s asks for", held.address, conf.RPCProtection.Name)
	case offer.GetState() == commonpb.RpcSasl_SUCCESS:
		return nil, nil, nil
	}
	if i := slices.IndexFunc(offer.Auths, func(way *commonpb.RpcSasl_SaslAuth) bool { return way.GetMethod() == simpleMethod }); i >= 0 {
		return offer.Auths[i], nil, nil
	}
	return nil, nil, fmt.Errorf("%s accepts none of this client's credentials", held.address)
}

func (c *clientConn) exchange(step *commonpb.RpcSasl) (*commonpb.RpcSasl, error) {
	if err := c.out.send(false, c.header(saslCallID, -1), step); err != nil {
		return nil, err
	}
	header, f, err := c.readReply()
	if err == nil {
		err = exception(header)
	}
	if err != nil {
		return nil, err
	}
	var reply commonpb.RpcSasl
	return &reply, f.next(&reply)
}
