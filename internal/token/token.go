// Package token holds Hadoop's tokens, the keys that sign them and the files
// that carry them. What an identifier means is up to the service that issues it.
package token

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"

	"github.com/howdah-dev/howdah/internal/proto/commonpb"
)

// A Token proves to a service that its holder is who the identifier says.
type Token struct {
	Identifier []byte
	Password   []byte
	Kind       string
	Service    string
}

// FromProto converts a token from its wire form. Nil gives the zero Token.
func FromProto(t *commonpb.Token) Token {
	return Token{t.GetIdentifier(), t.GetPassword(), t.GetKind(), t.GetService()}
}

// Proto converts t to its wire form, in which every field must be present.
func (t Token) Proto() *commonpb.Token {
	return &commonpb.Token{
		Identifier: append([]byte{}, t.Identifier...),
		Password:   append([]byte{}, t.Password...),
		Kind:       &t.Kind,
		Service:    &t.Service,
	}
}

// A Key derives passwords from identifiers. Clients never compute one, so we
// are free to use a stronger hash than Hadoop's.
type Key []byte

// NewKey draws a random key.
func NewKey() Key {
	key := make(Key, sha256.Size)
	rand.Read(key)
	return key
}

// Password returns the password that goes with identifier.
func (k Key) Password(identifier []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write(identifier)
	return mac.Sum(nil)
}

// EncryptionKey returns the secret that a client logs in to workers with, which is no token's password.
func (k Key) EncryptionKey(nonce []byte) []byte {
	return Key(k.Password([]byte("encryption"))).Password(nonce)
}

// Verify reports whether k issued the password. An empty key issued nothing.
func (k Key) Verify(identifier, password []byte) bool {
	return len(k) > 0 && hmac.Equal(k.Password(identifier), password)
}
