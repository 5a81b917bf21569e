package ipc

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/token"
)

// A token logs in by DIGEST-MD5 (RFC 2831), with its identifier as the user
// name. Each side proves that it knows the password without sending it.
const (
	tokenMethod     = "TOKEN"
	simpleMethod    = "SIMPLE"
	digestMechanism = "DIGEST-MD5"
	digestRealm     = "default"
	digestURI       = "/" + digestRealm
	firstUse        = "00000001"
)

// A digest holds what goes into the proofs of one login.
type digest struct {
	identifier, password []byte
	realm                string
	nonce, clientNonce   string
}

func (d digest) proof(method string) string {
	hash := func(s string) string { sum := md5.Sum([]byte(s)); return hex.EncodeToString(sum[:]) }
	secret := md5.Sum([]byte(encode(d.identifier) + ":" + d.realm + ":" + encode(d.password)))
	session := hash(string(secret[:]) + ":" + d.nonce + ":" + d.clientNonce)
	return hash(strings.Join([]string{session, d.nonce, firstUse, d.clientNonce, "auth", hash(method + ":" + digestURI)}, ":"))
}

func (d digest) clientProof() string { return d.proof("AUTHENTICATE") }
func (d digest) serverProof() []byte { return []byte("rspauth=" + d.proof("")) }

func encode(b []byte) string { return base64.StdEncoding.EncodeToString(b) }

func challenge(nonce string) []byte {
	return fmt.Appendf(nil, `realm="%s",nonce="%s",qop="auth",charset=utf-8,algorithm=md5-sess`, digestRealm, nonce)
}

// answerChallenge returns the client's response and the proof to expect in return.
func answerChallenge(challenge []byte, t *token.Token) (response, serverProof []byte, err error) {
	offer := parseDirectives(string(challenge))
	if offer["qop"] != "" && !slices.Contains(strings.Split(offer["qop"], ","), "auth") {
		return nil, nil, fmt.Errorf("the server requires RPC protection %q, which is not supported", offer["qop"])
	}
	d := digest{t.Identifier, t.Password, offer["realm"], offer["nonce"], rand.Text()}
	response = fmt.Appendf(nil, `charset=utf-8,username="%s",realm="%s",nonce="%s",nc=%s,cnonce="%s",digest-uri="%s",response=%s,qop=auth`,
		encode(d.identifier), d.realm, d.nonce, firstUse, d.clientNonce, digestURI, d.clientProof())
	return response, d.serverProof(), nil
}

// checkResponse returns the login that a response proves, and its user.
func checkResponse(response []byte, nonce string, tokens TokenLookup) (d digest, user string, err error) {
	answer := parseDirectives(string(response))
	d = digest{realm: digestRealm, nonce: nonce, clientNonce: answer["cnonce"]}
	if d.identifier, err = base64.StdEncoding.DecodeString(answer["username"]); err != nil {
		return d, "", Errorf(InvalidTokenException, "the token's identifier is not base64")
	}
	if d.password, user, err = tokens(d.identifier); err != nil {
		if _, classed := errors.AsType[*Exception](err); !classed {
			err = Errorf(InvalidTokenException, "%v", err)
		}
		return d, "", err
	}
	if subtle.ConstantTimeCompare([]byte(answer["response"]), []byte(d.clientProof())) != 1 {
		return d, "", Errorf(InvalidTokenException, "the token's password is wrong")
	}
	return d, user, nil
}

// parseDirectives reads a list such as a=1,b="2,3". Values here are base64 or
// plain words, so there are no escapes; what is misread fails its proof.
func parseDirectives(s string) map[string]string {
	directives := map[string]string{}
	for s != "" {
		name, rest, _ := strings.Cut(s, "=")
		end := ","
		if quoted, ok := strings.CutPrefix(rest, `"`); ok {
			rest, end = quoted, `"`
		}
		directives[strings.Trim(name, ", ")], s, _ = strings.Cut(rest, end)
	}
	return directives
}
