package ipc

import (
	"crypto/rand"
	"fmt"
	"io"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
)

const loginTimeout = 30 * time.Second

// login learns who is calling: from a token, or else from the kernel.
func (c *serverConn) login() error {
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
	if kind == saslLogin {
		if err := c.negotiate(); err != nil {
			return err
		}
	}
	var opening commonpb.IpcConnectionContext
	if err := c.readLoginFrame(contextCallID, &opening); err != nil {
		return err
	}
	if c.caller.Token == nil {
		if c.config.TokensOnly {
			return Errorf(AccessControlException, "SIMPLE authentication is not enabled.  Available:[TOKEN]")
		}
		peer, err := auth.Peer(c.conn)
		if err != nil {
			return Errorf(AccessControlException, "%v", err)
		}
		c.caller.User, c.caller.OSUser, c.caller.Owner = peer.As(opening.GetUserInfo().GetEffectiveUser()), peer.User, peer.Owner
		c.caller.Governs, c.caller.Node = peer.Governs(), peer.Node
	}
	return c.conn.SetReadDeadline(time.Time{})
}

// negotiate answers a client that holds tokens, though perhaps none of ours.
func (c *serverConn) negotiate() error {
	var step commonpb.RpcSasl
	if err := c.readLoginFrame(saslCallID, &step); err != nil {
		return err
	}
	success := &commonpb.RpcSasl{State: commonpb.RpcSasl_SUCCESS.Enum()}
	if c.config.Tokens == nil {
		return c.out.send(false, responseHeader(saslCallID), success)
	}
	nonce := rand.Text()
	offer := &commonpb.RpcSasl{State: commonpb.RpcSasl_NEGOTIATE.Enum(), Auths: []*commonpb.RpcSasl_SaslAuth{{
		Method: new(tokenMethod), Mechanism: new(digestMechanism), Protocol: new(""), ServerId: new(digestRealm), Challenge: challenge(nonce),
	}}}
	if !c.config.TokensOnly {
		offer.Auths = append(offer.Auths, &commonpb.RpcSasl_SaslAuth{Method: new(simpleMethod), Mechanism: new("")})
	}
	if err := c.out.send(false, responseHeader(saslCallID), offer); err != nil {
		return err
	}
	if err := c.readLoginFrame(saslCallID, &step); err != nil {
		return err
	}
	if len(step.Auths) == 1 && step.Auths[0].GetMethod() == simpleMethod {
		return nil // the client expects no answer
	}
	proved, user, err := checkResponse(step.Token, nonce, c.config.Tokens)
	if err != nil {
		return err
	}
	c.caller.User, c.caller.Token = user, proved.identifier
	success.Token = proved.serverProof()
	return c.out.send(false, responseHeader(saslCallID), success)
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
