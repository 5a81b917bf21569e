package sasl

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rc4"
	"encoding/binary"
	"errors"
	"hash"
)

// A wrapped message is these, with the first two encrypted under [Privacy]:
//
//	message, signature(10), u16 1, u32 sequence number
const (
	signatureBytes = 10
	trailerBytes   = 6

	toServer = "client-to-server"
	toClient = "server-to-client"
)

// ErrTampered reports a wrapped message that is not the next that the other side sent.
var ErrTampered = errors.New("a message was changed, lost or repeated on its way")

type digestLayer struct{ out, in direction }

type direction struct {
	signer   hash.Hash
	cipher   *rc4.Cipher // nil under Integrity
	sequence uint32
}

func (d *digest) layer(out, in string) Layer {
	if d.protection == Authentication {
		return nil
	}
	return &digestLayer{d.direction(out), d.direction(in)}
}

func (d *digest) direction(way string) direction {
	session := d.sessionKey()
	derive := func(purpose string) []byte {
		key := md5.Sum(append(session[:], purpose+" key magic constant"...))
		return key[:]
	}
	made := direction{signer: hmac.New(md5.New, derive("Digest session key to "+way+" signing"))}
	if d.protection == Privacy {
		made.cipher, _ = rc4.NewCipher(derive("Digest H(A1) to " + way + " sealing")) // the key's size is right
	}
	return made
}

// sign returns what follows the next message.
func (d *direction) sign(message []byte) (signature, trailer []byte) {
	trailer = binary.BigEndian.AppendUint32([]byte{0, 1}, d.sequence)
	d.sequence++
	d.signer.Reset()
	d.signer.Write(trailer[2:])
	d.signer.Write(message)
	return d.signer.Sum(nil)[:signatureBytes], trailer
}

func (d *direction) crypt(data []byte) {
	if d.cipher != nil {
		d.cipher.XORKeyStream(data, data)
	}
}

func (l *digestLayer) Wrap(message []byte) ([]byte, error) {
	signature, trailer := l.out.sign(message)
	wrapped := bytes.Join([][]byte{message, signature, trailer}, nil)
	l.out.crypt(wrapped[:len(wrapped)-trailerBytes])
	return wrapped, nil
}

func (l *digestLayer) Unwrap(wrapped []byte) ([]byte, error) {
	length := len(wrapped) - signatureBytes - trailerBytes
	if length < 0 {
		return nil, ErrTampered
	}
	l.in.crypt(wrapped[:length+signatureBytes])
	signature, trailer := l.in.sign(wrapped[:length])
	if !hmac.Equal(wrapped[length:], append(signature, trailer...)) {
		return nil, ErrTampered
	}
	return wrapped[:length], nil
}
