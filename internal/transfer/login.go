package transfer

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// A connection may open with a login, by DIGEST-MD5, before its first op:
//
//	client: de ad be ef, <nothing>          node: <challenge>
//	client: <response, ciphers it has>      node: <proof, keys for one of them>
//
// The client's name is its block token's identifier, or names a key from the
// NameNode. What follows is AES/CTR if that was agreed, else wrapped by SASL.
var (
	loginMagic   = []byte{0xde, 0xad, 0xbe, 0xef}
	loginService = sasl.Service{Protocol: "hdfs", Server: "0"}
)

type loginStep = hdfspb.DataTransferEncryptorMessage

// ErrUnknownKey is a node's refusal of an encryption key. The client should get another.
var ErrUnknownKey = errors.New("the key for encrypting blocks is unknown or has ended")

// Credentials are what a client logs in to a node with.
type Credentials struct {
	name     string
	password []byte
	accepted []sasl.Protection
}

// KeyCredentials are those of a key that the NameNode has given out for encryption.
func KeyCredentials(key *hdfspb.DataEncryptionKey) *Credentials {
	name := fmt.Sprint(int32(key.GetKeyId()), " ", key.GetBlockPoolId(), " ", base64.StdEncoding.EncodeToString(key.Nonce))
	return &Credentials{name, key.EncryptionKey, []sasl.Protection{sasl.Privacy}}
}

// TokenCredentials are those of any block's token.
func TokenCredentials(t *commonpb.Token, accepted []sasl.Protection) *Credentials {
	return &Credentials{base64.StdEncoding.EncodeToString(t.GetIdentifier()), t.GetPassword(), accepted}
}

func (c *Conn) sendStep(step *loginStep) error {
	if step.Status == nil {
		step.Status = hdfspb.DataTransferEncryptorMessage_SUCCESS.Enum()
	}
	c.QueueMessage(step)
	return c.Flush()
}

// exchange sends a step of a login and reads the next.
func (c *Conn) exchange(step *loginStep) (*loginStep, error) {
	if err := c.sendStep(step); err != nil {
		return nil, err
	}
	return c.readStep()
}

func (c *Conn) readStep() (*loginStep, error) {
	step := &loginStep{}
	switch err := c.ReadMessage(step); {
	case err != nil:
		return nil, err
	case step.GetStatus() == hdfspb.DataTransferEncryptorMessage_ERROR_UNKNOWN_KEY:
		return nil, ErrUnknownKey
	case step.GetStatus() != hdfspb.DataTransferEncryptorMessage_SUCCESS:
		return nil, fmt.Errorf("the login is refused: %s", step.GetMessage())
	}
	return step, nil
}

// login is the client's side.
func (c *Conn) login(with *Credentials) error {
	digest := sasl.NewDigestClient(loginService, with.accepted, with.name, with.password)
	c.queued = append(c.queued, loginMagic...)
	challenge, err := c.exchange(&loginStep{Payload: []byte{}})
	if err != nil {
		return err
	}
	response := &loginStep{}
	if response.Payload, _, err = digest.Step(challenge.Payload); err != nil {
		return err
	}
	if digest.Protection() == sasl.Privacy {
		response.CipherOption = []*hdfspb.CipherOption{{Suite: hdfspb.CipherSuite_AES_CTR_NOPADDING.Enum()}}
	}
	proof, err := c.exchange(response)
	if err != nil {
		return err
	}
	if _, _, err := digest.Step(proof.Payload); err != nil {
		return err
	}
	layer := digest.Layer()
	if digest.Protection() != sasl.Privacy || len(proof.CipherOption) == 0 {
		return c.wrap(layer)
	}
	keys := proof.CipherOption[0]
	if keys.InKey, err = layer.Unwrap(keys.InKey); err != nil {
		return err
	}
	if keys.OutKey, err = layer.Unwrap(keys.OutKey); err != nil {
		return err
	}
	return c.encrypt(keys.OutKey, keys.OutIv, keys.InKey, keys.InIv)
}

// A Doorkeeper is what a node needs to answer logins.
type Doorkeeper struct {
	Offered []sasl.Protection
	// KeyPassword returns the encryption key that was made from a nonce, or [ErrUnknownKey].
	KeyPassword func(keyID uint32, nonce []byte) ([]byte, error)
	// TokenPassword returns the password of a block token.
	TokenPassword func(identifier []byte) ([]byte, error)
}

func (d Doorkeeper) password(name string) ([]byte, error) {
	parts := strings.Split(name, " ")
	last, err := base64.StdEncoding.DecodeString(parts[len(parts)-1])
	if err != nil {
		return nil, errors.New("the login names neither a block token nor a key")
	}
	if len(parts) == 1 {
		return d.TokenPassword(last)
	}
	id, err := strconv.ParseUint(parts[0], 10, 32)
	if err != nil {
		return nil, ErrUnknownKey
	}
	return d.KeyPassword(uint32(id), last)
}

// AcceptLogin answers a login if the connection opens with one, and reports whether
// it did. Call it first, and before any other goroutine uses the connection.
func (c *Conn) AcceptLogin(d Doorkeeper) (loggedIn bool, err error) {
	if first, err := c.peek(1); err != nil {
		return false, ErrHungUp // or has been idle too long; no op is lost
	} else if first[0] != loginMagic[0] {
		return false, nil
	}
	if magic, err := c.take(len(loginMagic)); err != nil || !bytes.Equal(magic, loginMagic) {
		return false, cmp.Or(err, errors.New("this port speaks Hadoop's block stream"))
	}
	if _, err := c.readStep(); err != nil {
		return false, err
	}
	digest := sasl.NewDigestServer(loginService, d.Offered, d.password)
	response, err := c.exchange(&loginStep{Payload: digest.Challenge()})
	if err != nil {
		return false, err
	}
	proof := &loginStep{}
	if proof.Payload, _, err = digest.Step(response.Payload); err != nil {
		refusal := &loginStep{Status: hdfspb.DataTransferEncryptorMessage_ERROR.Enum(), Message: new(err.Error()), AccessTokenError: new(true)}
		if errors.Is(err, ErrUnknownKey) {
			refusal.Status = hdfspb.DataTransferEncryptorMessage_ERROR_UNKNOWN_KEY.Enum()
		}
		return false, errors.Join(err, c.sendStep(refusal))
	}
	layer := digest.Layer()
	hasAES := slices.ContainsFunc(response.CipherOption, func(o *hdfspb.CipherOption) bool { return o.GetSuite() == hdfspb.CipherSuite_AES_CTR_NOPADDING })
	if digest.Protection() != sasl.Privacy || !hasAES {
		return true, cmp.Or(c.sendStep(proof), c.wrap(layer))
	}
	inKey, outKey := random(aesKeyBytes), random(aesKeyBytes)
	keys := &hdfspb.CipherOption{Suite: hdfspb.CipherSuite_AES_CTR_NOPADDING.Enum(), InIv: random(aesBlockBytes), OutIv: random(aesBlockBytes)}
	keys.InKey, _ = layer.Wrap(inKey) // DIGEST-MD5's cannot fail
	keys.OutKey, _ = layer.Wrap(outKey)
	proof.CipherOption = []*hdfspb.CipherOption{keys}
	return true, cmp.Or(c.sendStep(proof), c.encrypt(inKey, keys.InIv, outKey, keys.OutIv))
}

func random(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}
