package metastore

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/auth/kerberos"
	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/catalog/thrift"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// loginMethods are like [methods], but of a [*client], and each master answers them itself.
var loginMethods = map[string]any{
	"set_ugi":              (*client).actAs,
	"get_delegation_token": (*client).newToken,
}

// logIn learns who is calling: from a token or a ticket, or else from the connection.
func (c *client) logIn(socket net.Conn) error {
	gate, link := c.server.config.Gate, thrift.NewLink(socket)
	if starts, err := link.StartsLogin(); !starts {
		if c.proved, c.refusal = gate.Peer(socket); c.refusal != nil {
			c.refusal = fmt.Errorf("%w; Hive's client also needs hive.metastore.sasl.enabled=true", c.refusal)
		} else if c.proved.Role == auth.Worker {
			c.refusal = fmt.Errorf("%s is a worker, and has no business with tables", c.proved.Node)
		}
		c.conn, c.caller = link, c.proved
		return err
	}
	var byTicket *kerberos.Server
	conn, err := link.Accept(func(name string) (sasl.Mechanism, []byte, error) {
		switch {
		case name == sasl.DigestMD5:
			byToken := sasl.NewDigestServer(catalog.TokenService, gate.Protections(), func(name string) ([]byte, error) { return c.lookUp(socket, name) })
			return byToken, byToken.Challenge(), nil
		case name == kerberos.GSSAPI && gate.Kerberos != nil:
			byTicket = gate.Kerberos.NewServer(gate.Protections())
			return byTicket, nil, nil
		}
		return nil, nil, fmt.Errorf(`this cluster takes no login by %.20s; use a token from "howdah token create"`, name)
	})
	if err == nil && byTicket != nil {
		c.proved.Proof = auth.ByKerberos
		c.proved.User, c.refusal = gate.UserOf(byTicket.Client().String())
	}
	c.conn, c.caller = conn, c.proved
	return err
}

func (c *client) lookUp(socket net.Conn, name string) (password []byte, err error) {
	if c.token, err = base64.StdEncoding.DecodeString(name); err != nil {
		return nil, errors.New("the token's identifier is not base64")
	}
	if c.proved, password, err = c.server.config.Gate.LookUp(c.server.ctx, c.token); isStandby(err) {
		socket.Close() // so that the client tries another master, and does not take this for a refusal
	}
	return password, err
}

// actAs takes the name that a client claims, as far as it may claim one.
func (c *client) actAs(name string) (groups []string, err error) {
	caller := c.proved
	switch {
	case name == "":
	case caller.Proof == auth.ByKerberos:
		if caller, err = c.server.config.Gate.Impersonate(caller, name, auth.AddrPort(c.conn.RemoteAddr()).Addr()); err != nil {
			return nil, err
		}
	case caller.Proof == auth.ByConnection:
		caller.User = caller.As(name)
	}
	c.forget()
	c.caller = caller
	return nil, nil
}

// newToken is for Spark, which takes one along into a cluster that uses Kerberos. Only the leader makes them.
func (c *client) newToken(owner, renewer string) (string, error) {
	if c.caller.Proof != auth.ByKerberos {
		return "", errors.New(`a token is made only for a caller with a Kerberos ticket; use "howdah token create"`)
	}
	gate, from := c.server.config.Gate, auth.AddrPort(c.conn.RemoteAddr())
	name, err := gate.UserOf(owner)
	holder := c.caller
	if err == nil && name != holder.User {
		holder, err = gate.Impersonate(c.proved, name, from.Addr())
	}
	if err != nil {
		return "", err
	}
	tokens := c.server.config.Tokens
	get := tokens[slices.IndexFunc(tokens, func(m proto.Method) bool { return m.Name == "getDelegationToken" })]
	ctx := ipc.WithCall(c.server.ctx, &ipc.Call{User: holder.User, RealUser: holder.Real, Proof: holder.Proof, Remote: from})
	response, err := get.Call(ctx, &commonpb.GetDelegationTokenRequest{Renewer: &renewer})
	if err != nil {
		return "", err
	}
	made := token.FromProto(response.(*commonpb.GetDelegationTokenResponse).Token)
	made.Service = token.MetastoreService
	return made.URLString(), nil
}
