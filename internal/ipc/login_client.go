package ipc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// checkOwner waits until the server has accepted the connection, which gives
// its end an owner. The dial's time-out ends the wait by closing the connection.
func (c *clientConn) checkOwner() error {
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if server, err := auth.Peer(c.conn); server.Owner {
			_ = c.conn.SetReadDeadline(time.Time{}) // if it has closed, the login says so
			return nil
		} else if err == nil {
			return connectionError{fmt.Errorf("%s is served by the user %s, not by this cluster; stop that program", c.conn.RemoteAddr(), server.User)}
		}
		err := c.conn.SetReadDeadline(time.Now().Add(pause))
		if err == nil {
			_, err = c.in.Peek(1)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return connectionError{fmt.Errorf("cannot identify the server at %s: %w", c.conn.RemoteAddr(), cmp.Or(err, errMalformed))}
		}
	}
}

func (c *clientConn) login(t *token.Token) error {
	kind := byte(noLogin)
	if t != nil {
		kind = saslLogin
	}
	if _, err := c.conn.Write(append([]byte(magic), version, 0, kind)); err != nil {
		return connectionError{err}
	}
	opening := &commonpb.IpcConnectionContext{
		Protocol: &c.client.config.Protocol,
		UserInfo: &commonpb.UserInformation{EffectiveUser: &c.client.config.User},
	}
	if t != nil {
		used, err := c.presentToken(t)
		if err != nil {
			return err
		}
		if used {
			opening.UserInfo = nil // the token names the user
		}
	}
	return c.out.send(false, c.header(contextCallID, -1), opening)
}

// presentToken logs in with t, unless the server has no use for tokens.
func (c *clientConn) presentToken(t *token.Token) (used bool, err error) {
	offer, err := c.exchange(&commonpb.RpcSasl{State: commonpb.RpcSasl_NEGOTIATE.Enum()})
	if err != nil || offer.GetState() == commonpb.RpcSasl_SUCCESS {
		return false, err
	}
	i := slices.IndexFunc(offer.Auths, func(a *commonpb.RpcSasl_SaslAuth) bool { return a.GetMethod() == tokenMethod })
	if i < 0 {
		return false, Errorf(AccessControlException, "%s does not accept tokens", c.conn.RemoteAddr())
	}
	chosen := offer.Auths[i]
	response, expected, err := answerChallenge(chosen.Challenge, t)
	if err != nil {
		return false, err
	}
	chosen.Challenge = nil
	result, err := c.exchange(&commonpb.RpcSasl{State: commonpb.RpcSasl_INITIATE.Enum(), Token: response, Auths: offer.Auths[i : i+1]})
	if err == nil && !bytes.Equal(result.Token, expected) {
		err = Errorf(AccessControlException, "%s could not prove that it issued our token", c.conn.RemoteAddr())
	}
	return true, err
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
