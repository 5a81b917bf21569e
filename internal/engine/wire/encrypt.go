package wire

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"net"
	"time"
)

// encrypt runs TLS, in which each end proves a key that only the secret can give.
func (s Secret) encrypt(raw net.Conn, role string) (*Conn, error) {
	seed, err := hkdf.Key(sha256.New, s, nil, "howdah job TLS", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key, blank := ed25519.NewKeyFromSeed(seed), &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, key.Public(), key)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:                  tls.RequireAnyClientCert,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		InsecureSkipVerify:          true, // the key is the whole of the proof
		VerifyConnection: func(state tls.ConnectionState) error {
			if !key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				return ErrStranger
			}
			return nil
		},
	}
	conn := tls.Client(raw, config)
	if role == asListener {
		conn = tls.Server(raw, config)
	}
	if err := conn.Handshake(); err != nil {
		return nil, err
	}
	return newConn(abrupt{conn}), raw.SetDeadline(time.Time{})
}

// abrupt closes without TLS's farewell, which would wait for a peer that is paused.
type abrupt struct{ *tls.Conn }

func (c abrupt) Close() error { return c.NetConn().Close() }
