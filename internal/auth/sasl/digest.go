package sasl

import (
	"cmp"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DigestMD5 names the mechanism of RFC 2831, which is all that Java's clients have for a token.
const DigestMD5 = "DIGEST-MD5"

const (
	firstUse = "00000001"
	// Of the ciphers that Java has here, the others are DES or have shorter keys.
	digestCipher = "rc4"
)

// ErrWrongPassword is a [DigestServer]'s refusal of a client's proof.
var ErrWrongPassword = errors.New("the password is wrong")

// A Service is what a client logs in to. The server's name is also its realm.
type Service struct{ Protocol, Server string }

func (s Service) uri() string { return s.Protocol + "/" + s.Server }

// A digest holds what goes into the proofs of one login.
type digest struct {
	service            Service
	user, actsAs       string
	password           []byte
	nonce, clientNonce string
	protection         Protection
}

// Protection returns what a finished login agreed on.
func (d *digest) Protection() Protection { return d.protection }

func (d *digest) sessionKey() [md5.Size]byte {
	secret := md5.Sum([]byte(d.user + ":" + d.service.Server + ":" + base64.StdEncoding.EncodeToString(d.password)))
	parts := []string{string(secret[:]), d.nonce, d.clientNonce}
	if d.actsAs != "" {
		parts = append(parts, d.actsAs)
	}
	return md5.Sum([]byte(strings.Join(parts, ":")))
}

func (d *digest) proof(method string) string {
	hash := func(s string) string { sum := md5.Sum([]byte(s)); return hex.EncodeToString(sum[:]) }
	request, key := method+":"+d.service.uri(), d.sessionKey()
	if d.protection != Authentication {
		request += ":" + strings.Repeat("0", 32)
	}
	return hash(strings.Join([]string{hex.EncodeToString(key[:]), d.nonce, firstUse, d.clientNonce, digestNames[d.protection], hash(request)}, ":"))
}

func (d *digest) clientProof() string { return d.proof("AUTHENTICATE") }
func (d *digest) serverProof() []byte { return []byte("rspauth=" + d.proof("")) }

// A DigestServer sends its Challenge, and then takes one step.
type DigestServer struct {
	digest
	offered []Protection
	lookUp  func(user string) (password []byte, err error)
}

// NewDigestServer begins a login. An error of lookUp is returned by Step as it is.
func NewDigestServer(service Service, offered []Protection, lookUp func(user string) (password []byte, err error)) *DigestServer {
	return &DigestServer{digest{service: service, nonce: rand.Text()}, offered, lookUp}
}

// Challenge returns the message that opens the login.
func (s *DigestServer) Challenge() []byte {
	var names []string
	for _, p := range s.offered {
		names = append(names, digestNames[p])
	}
	challenge := fmt.Appendf(nil, `realm="%s",nonce="%s",qop="%s",charset=utf-8,algorithm=md5-sess`, s.service.Server, s.nonce, strings.Join(names, ","))
	if slices.Contains(s.offered, Privacy) {
		challenge = fmt.Appendf(challenge, `,cipher="%s"`, digestCipher)
	}
	return challenge
}

// Step checks the client's response, and returns the server's own proof.
func (s *DigestServer) Step(response []byte) (proof []byte, done bool, err error) {
	answer := parseDirectives(string(response))
	s.user, s.actsAs, s.clientNonce = answer["username"], answer["authzid"], answer["cnonce"]
	if s.protection, err = Choose(parseProtections(answer), s.offered); err != nil {
		return nil, false, err
	}
	if s.password, err = s.lookUp(s.user); err != nil {
		return nil, false, err
	}
	if len(s.password) == 0 || !hmac.Equal([]byte(answer["response"]), []byte(s.clientProof())) {
		return nil, false, ErrWrongPassword
	}
	return s.serverProof(), true, nil
}

// Layer implements [Mechanism].
func (s *DigestServer) Layer() Layer { return s.layer(toClient, toServer) }

// A DigestClient takes two steps: with the challenge, and with the server's proof.
type DigestClient struct {
	digest
	accepted []Protection
}

// NewDigestClient begins a login.
func NewDigestClient(service Service, accepted []Protection, user string, password []byte) *DigestClient {
	return &DigestClient{digest{service: service, user: user, password: password, clientNonce: rand.Text()}, accepted}
}

// Step implements [Mechanism].
func (c *DigestClient) Step(received []byte) (response []byte, done bool, err error) {
	if c.protection != 0 {
		if !hmac.Equal(received, c.serverProof()) {
			return nil, false, errors.New("the server could not prove that it issued our token")
		}
		return nil, true, nil
	}
	offer := parseDirectives(string(received))
	c.nonce = offer["nonce"]
	if c.protection, err = Choose(c.accepted, parseProtections(offer)); err != nil {
		return nil, false, err
	}
	response = fmt.Appendf(nil, `charset=utf-8,username="%s",realm="%s",nonce="%s",nc=%s,cnonce="%s",digest-uri="%s",response=%s,qop=%s`,
		c.user, c.service.Server, c.nonce, firstUse, c.clientNonce, c.service.uri(), c.clientProof(), digestNames[c.protection])
	if c.protection == Privacy {
		response = fmt.Appendf(response, `,cipher="%s"`, digestCipher)
	}
	return response, false, nil
}

// Layer implements [Mechanism].
func (c *DigestClient) Layer() Layer { return c.layer(toServer, toClient) }

func parseProtections(directives map[string]string) []Protection {
	return named(digestNames, strings.Split(cmp.Or(directives["qop"], digestNames[Authentication]), ","))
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
