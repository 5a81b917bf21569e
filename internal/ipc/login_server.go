package ipc

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/auth/kerberos"
	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
)

const (
	loginTimeout = 30 * time.Second
	// tokenRecheck is how long a connection outlasts the token that it logged in with.
	tokenRecheck = 2 * time.Second
)

// login learns who is calling: from a token or a ticket, or else from the connection.
func (c *serverConn) login(ctx context.Context) error {
	if err := c.conn.SetReadDeadline(time.Now().Add(loginTimeout)); err != nil {
		return err
	}
	var preamble [len(magic) + 3]byte
	if _, err := io.ReadFull(c.in, preamble[:]); err != nil {
		return err
	}
	kind := preamble[len(magic)+2]
	if string(preamble[:len(magic)]) != magic || preamble[len(magic)] != version || kind != noLogin && kind != saslLogin {
		return fmt.Errorf("%w: this port speaks Hadoop RPC version %d", errMalformed, version)
	}
	var caller auth.Caller
	var err error
	if kind == saslLogin {
		if caller, err = c.negotiate(ctx); err != nil {
			return err
		}
	}
	var opening commonpb.IpcConnectionContext
	if err := c.readLoginFrame(contextCallID, &opening); err != nil {
		return err
	}
	switch claimed := opening.GetUserInfo().GetEffectiveUser(); {
	case caller.Proof == auth.ByKerberos:
		caller, err = c.config.Gate.Impersonate(caller, claimed, c.caller.Remote.Addr())
	case caller.Proof != auth.ByConnection: // the token names the user
	case c.config.TokensOnly:
		err = errors.New("SIMPLE authentication is not enabled.  Available:[TOKEN]")
	default:
		caller, err = c.config.Gate.Peer(c.conn)
		c.caller.OSUser, caller.User = caller.User, caller.As(claimed)
	}
	if err != nil {
		return Errorf(AccessControlException, "%v", err)
	}
	c.caller.User, c.caller.RealUser, c.caller.Proof = caller.User, caller.Real, caller.Proof
	c.caller.Owner, c.caller.Governs, c.caller.Node = caller.Owner, caller.Governs(), caller.Node
	return c.conn.SetReadDeadline(time.Time{})
}

// negotiate answers a client that holds credentials, though perhaps none of
// ours. In that case it returns the zero Caller.
func (c *serverConn) negotiate(ctx context.Context) (caller auth.Caller, err error) {
	var step commonpb.RpcSasl
	if err := c.readLoginFrame(saslCallID, &step); err != nil {
		return caller, err
	}
	gate := c.config.Gate
	if c.config.Tokens == nil && (gate == nil || gate.LookUp == nil) {
		return caller, c.out.send(false, responseHeader(saslCallID), saslStep(commonpb.RpcSasl_SUCCESS, nil))
	}
	var holder auth.Caller
	byToken := sasl.NewDigestServer(tokenService, gate.Protections(), func(name string) (password []byte, err error) {
		holder, password, err = c.lookUp(ctx, name)
		return password, err
	})
	offer := saslStep(commonpb.RpcSasl_NEGOTIATE, nil)
	add := func(method, mechanism string, service sasl.Service, challenge []byte) {
		offer.Auths = append(offer.Auths, &commonpb.RpcSasl_SaslAuth{
			Method: &method, Mechanism: &mechanism, Protocol: &service.Protocol, ServerId: &service.Server, Challenge: challenge,
		})
	}
	add(tokenMethod, sasl.DigestMD5, tokenService, byToken.Challenge())
	takesTickets := c.config.Tokens == nil && gate.Kerberos != nil
	if takesTickets {
		add(kerberosMethod, kerberos.GSSAPI, sasl.Service{Protocol: gate.Principal.Parts[0], Server: gate.Principal.Host()}, nil)
	}
	if !c.config.TokensOnly { // even if it will be refused, since we can say why better than Java's client
		add(simpleMethod, "", sasl.Service{}, nil)
	}
	if err := c.out.send(false, responseHeader(saslCallID), offer); err != nil {
		return caller, err
	}
	if err := c.readLoginFrame(saslCallID, &step); err != nil {
		return caller, err
	}
	switch {
	case len(step.Auths) != 1:
	case step.Auths[0].GetMethod() == simpleMethod:
		return caller, nil // the client expects no answer
	case step.Auths[0].GetMethod() == tokenMethod:
		err = c.converse(ctx, byToken, step.Token)
		return holder, err
	case step.Auths[0].GetMethod() == kerberosMethod && takesTickets:
		byTicket := gate.Kerberos.NewServer(gate.Protections())
		if err := c.converse(ctx, byTicket, step.Token); err != nil {
			return caller, err
		}
		if caller.User, err = gate.UserOf(byTicket.Client().String()); err != nil {
			return caller, Errorf(AccessControlException, "%v", err)
		}
		caller.Proof = auth.ByKerberos
		return caller, nil
	}
	return caller, fmt.Errorf("%w: it chooses no login that was offered", errMalformed)
}

// lookUp finds a token among the server's own, if it has such, or else among users'.
func (c *serverConn) lookUp(ctx context.Context, name string) (holder auth.Caller, password []byte, err error) {
	if c.caller.Token, err = base64.StdEncoding.DecodeString(name); err != nil {
		return holder, nil, Errorf(InvalidTokenException, "the token's identifier is not base64")
	}
	if c.config.Tokens != nil {
		holder.Proof = auth.ByToken
		password, holder.User, err = c.config.Tokens(c.caller.Token)
	} else {
		holder, password, err = c.config.Gate.LookUp(ctx, c.caller.Token)
	}
	if _, classed := errors.AsType[*Exception](err); err != nil && !classed {
		err = Errorf(InvalidTokenException, "%v", err)
	}
	return holder, password, err
}

// converse takes a login from its first message to its end.
func (c *serverConn) converse(ctx context.Context, mechanism sasl.Mechanism, received []byte) error {
	for {
		send, done, err := mechanism.Step(received)
		if _, classed := errors.AsType[*Exception](err); classed {
			return err
		}
		switch {
		case errors.Is(err, sasl.ErrWrongPassword):
			return Errorf(InvalidTokenException, "the token's password is wrong; it is damaged or another cluster's, so get a new one")
		case err != nil:
			return Errorf(AccessControlException, "%v", err)
		case done:
			err := c.out.send(false, responseHeader(saslCallID), saslStep(commonpb.RpcSasl_SUCCESS, send))
			if layer := mechanism.Layer(); layer != nil {
				c.in, c.out = (&wrapper{conn: c.conn, next: c.wrappedFrames(ctx), sent: responseHeader(saslCallID), received: &commonpb.RpcRequestHeader{}}).protect(layer)
			}
			return err
		}
		if err := c.out.send(false, responseHeader(saslCallID), saslStep(commonpb.RpcSasl_CHALLENGE, send)); err != nil {
			return err
		}
		var step commonpb.RpcSasl
		if err := c.readLoginFrame(saslCallID, &step); err != nil {
			return err
		}
		received = step.Token
	}
}

// watchToken ends a connection when the user's token that it logged in with is
// revoked or expires. The client then logs in again, and is told why it cannot.
func (c *serverConn) watchToken(ctx context.Context) {
	if c.caller.Token == nil || c.config.Tokens != nil {
		return
	}
	time.AfterFunc(tokenRecheck, func() {
		if ctx.Err() != nil {
			return
		}
		if _, _, err := c.config.Gate.LookUp(ctx, c.caller.Token); errors.Is(err, auth.ErrInvalidToken) {
			c.conn.Close()
		} else {
			c.watchToken(ctx)
		}
	})
}

func (c *serverConn) readLoginFrame(callID int32, body proto.Message) error {
	f, err := readFrame(c.in, maxLoginFrameBytes)
	if err != nil {
		return err
	}
	var header commonpb.RpcRequestHeader
	if err := f.next(&header); err != nil {
		return err
	}
	if header.GetCallId() != callID {
		return fmt.Errorf("%w: call %d came before the login was over", errMalformed, header.GetCallId())
	}
	return f.next(body)
}
