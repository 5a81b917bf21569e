package kerberos

import (
	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/gssapi"
)

// The two messages of SPNEGO (RFC 4178), as far as one round of Kerberos needs them.
type (
	spnegoOffer struct {
		Mechanisms []asn1.ObjectIdentifier `asn1:"explicit,tag:0"`
		Flags      asn1.BitString          `asn1:"explicit,optional,tag:1"`
		Message    []byte                  `asn1:"explicit,optional,tag:2"`
	}
	spnegoAnswer struct {
		State     asn1.Enumerated       `asn1:"explicit,tag:0"` // zero: accepted
		Mechanism asn1.ObjectIdentifier `asn1:"explicit,tag:1"`
		Message   []byte                `asn1:"explicit,optional,omitempty,tag:2"`
	}
)

func marshalChoice(tag int, message any) ([]byte, error) {
	body, err := asn1.Marshal(message)
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: true, Bytes: body})
}

// Negotiate returns what follows "Authorization: Negotiate" in one request to a host.
func (i *Initiator) Negotiate(host string) ([]byte, error) {
	_, message, err := i.initiate("HTTP/" + host)
	if err != nil {
		return nil, err
	}
	offer, err := marshalChoice(0, spnegoOffer{Mechanisms: []asn1.ObjectIdentifier{gssapi.OIDKRB5.OID()}, Message: message})
	return frame(gssapi.OIDSPNEGO, offer), err
}

// Negotiate checks what follows "Authorization: Negotiate", and returns the
// server's proof. Hadoop's own client sends a bare Kerberos message there.
func (a *Acceptor) Negotiate(framed []byte) (client Principal, reply []byte, err error) {
	defer survive(&err, errMalformed)
	mechanism, message, err := unframe(framed)
	if err != nil {
		return client, nil, err
	}
	var offer spnegoOffer
	if mechanism.Equal(gssapi.OIDSPNEGO.OID()) {
		if _, err := asn1.UnmarshalWithParams(message, &offer, "explicit,tag:0"); err != nil {
			return client, nil, errMalformed
		}
		framed = offer.Message
	}
	s, reply, err := a.accept(framed)
	if err != nil {
		return client, nil, err
	}
	if len(offer.Mechanisms) > 0 {
		reply, err = marshalChoice(1, spnegoAnswer{Mechanism: offer.Mechanisms[0], Message: reply})
	}
	return s.client, reply, err
}
