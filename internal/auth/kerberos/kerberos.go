// Package kerberos logs in with Kerberos, as client and as server: by GSSAPI
// (RFC 4752) for RPC and by SPNEGO (RFC 4559) for HTTP.
//
// It is the only package that imports gokrb5, from which it takes the messages,
// the ciphers and the talk with the KDC. Only AES keys are accepted. Keytabs and
// ticket caches are read again when they change, and no error quotes them.
package kerberos

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/types"
)

var errMalformed = errors.New("the Kerberos message is malformed")

// survive, when deferred, turns a panic into an error: gokrb5's parsers trust
// the lengths in their input.
func survive(err *error, cause error) {
	if recover() != nil {
		*err = cause
	}
}

func checkStrength(key types.EncryptionKey) error {
	if key.KeyType < etypeID.AES128_CTS_HMAC_SHA1_96 || key.KeyType > etypeID.AES256_CTS_HMAC_SHA384_192 {
		return fmt.Errorf("the Kerberos key has encryption type %d, and only AES is accepted; give the principals AES keys", key.KeyType)
	}
	return nil
}

// The kinds of message that set up a session (RFC 4121, 4.1).
var (
	requestKind = []byte{1, 0}
	replyKind   = []byte{2, 0}
)

// frame puts a mechanism's name before a message (RFC 2743, 3.1).
func frame(mechanism gssapi.OIDName, parts ...[]byte) []byte {
	name, _ := asn1.Marshal(mechanism.OID()) // a constant
	return asn1tools.AddASNAppTag(append(name, bytes.Join(parts, nil)...), 0)
}

func unframe(framed []byte) (mechanism asn1.ObjectIdentifier, message []byte, err error) {
	var whole asn1.RawValue
	if _, err = asn1.Unmarshal(framed, &whole); err == nil {
		message, err = asn1.Unmarshal(whole.Bytes, &mechanism)
	}
	if err != nil {
		return nil, nil, errMalformed
	}
	return mechanism, message, nil
}

func unframeKind(framed, kind []byte) ([]byte, error) {
	_, message, err := unframe(framed)
	message, ok := bytes.CutPrefix(message, kind)
	if err != nil || !ok {
		return nil, errMalformed
	}
	return message, nil
}

// A watched value is parsed from a file, anew when the file has changed.
type watched[T any] struct {
	mu    sync.Mutex
	seen  os.FileInfo
	value T
}

func (w *watched[T]) get(path string, parse func([]byte) (T, error)) (value T, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return value, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen != nil && os.SameFile(info, w.seen) && info.ModTime().Equal(w.seen.ModTime()) && info.Size() == w.seen.Size() {
		return w.value, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	defer survive(&err, fmt.Errorf("%s is damaged", path))
	if value, err = parse(data); err == nil {
		w.seen, w.value = info, value
	}
	return value, err
}
