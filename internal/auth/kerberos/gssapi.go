package kerberos

import (
	"errors"
	"slices"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
)

// GSSAPI names the SASL mechanism. A login goes:
//
//	client: its ticket       server: its proof
//	client: nothing          server: the protections that it offers, signed
//	client: its choice, signed
const GSSAPI = "GSSAPI"

// negotiation is what the two sides of a login share.
type negotiation struct {
	protections []sasl.Protection // that this side allows
	session     *session
	chosen      sasl.Protection
}

// Layer implements [sasl.Mechanism].
func (n *negotiation) Layer() sasl.Layer {
	if n.chosen == sasl.Authentication {
		return nil
	}
	n.session.sealed = n.chosen == sasl.Privacy
	return n.session
}

// propose sends protections as bits, and that messages may have 64 KiB.
func (n *negotiation) propose(protections ...sasl.Protection) ([]byte, error) {
	proposal := []byte{0, 1, 0, 0}
	for _, p := range protections {
		proposal[0] |= byte(p)
	}
	return n.session.Wrap(proposal)
}

func (n *negotiation) proposed(wrapped []byte) ([]sasl.Protection, error) {
	proposal, err := n.session.Unwrap(wrapped)
	if err != nil || len(proposal) < 4 {
		return nil, errors.Join(errMalformed, err)
	}
	return slices.DeleteFunc(slices.Clone(sasl.AnyProtection), func(p sasl.Protection) bool { return proposal[0]&byte(p) == 0 }), nil
}

// A Server is the server's side of a GSSAPI login.
type Server struct {
	negotiation
	acceptor *Acceptor
	offered  bool
}

// NewServer begins a login.
func (a *Acceptor) NewServer(offered []sasl.Protection) *Server {
	return &Server{negotiation: negotiation{protections: offered}, acceptor: a}
}

// Client returns who has logged in.
func (s *Server) Client() Principal { return s.session.client }

// Step implements [sasl.Mechanism].
func (s *Server) Step(received []byte) (send []byte, done bool, err error) {
	if s.session == nil {
		if s.session, send, err = s.acceptor.accept(received); err != nil || send != nil {
			return send, false, err
		}
	}
	if !s.offered {
		s.offered = true
		send, err = s.propose(s.protections...)
		return send, false, err
	}
	choice, err := s.proposed(received)
	if err == nil {
		s.chosen, err = sasl.Choose(choice, s.protections)
	}
	return nil, err == nil, err
}

type saslClient struct {
	negotiation
	user    *Initiator
	service sasl.Service
	attempt *attempt
}

// NewClient begins a GSSAPI login, whose first step takes no message.
func (i *Initiator) NewClient(service sasl.Service, accepted []sasl.Protection) sasl.Mechanism {
	return &saslClient{negotiation: negotiation{protections: accepted}, user: i, service: service}
}

func (c *saslClient) Step(received []byte) (send []byte, done bool, err error) {
	switch {
	case c.attempt == nil:
		c.attempt, send, err = c.user.initiate(c.service.Protocol + "/" + c.service.Server)
		return send, false, err
	case c.session == nil:
		c.session, err = c.attempt.finish(received)
		return []byte{}, false, err
	}
	offered, err := c.proposed(received)
	if err != nil {
		return nil, false, err
	}
	if c.chosen, err = sasl.Choose(c.protections, offered); err != nil {
		return nil, false, err
	}
	send, err = c.propose(c.chosen)
	return send, true, err
}
