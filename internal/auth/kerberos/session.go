package kerberos

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
)

// A wrapped message (RFC 4121, 4.2.6.2) is a header and a body:
//
//	header    05 04, flags, ff, u16 extra count, u16 rotation of the body, u64 sequence number
//	sealed    encrypted: message, extra bytes of filler, header
//	signed    message, and extra bytes of checksum over message and header
const (
	headerBytes = 16

	fromAcceptorFlag = 1
	sealedFlag       = 2
	acceptorsKeyFlag = 4
)

// A session is one end of a finished Kerberos login, and a [sasl.Layer].
type session struct {
	client         Principal // known to the acceptor
	key            types.EncryptionKey
	accepted       bool // this is the acceptor's end
	acceptorsKey   bool
	sealed         bool
	sent, received uint64 // the next sequence numbers
}

// header returns the header, with no counts, and the key usage of one end's message.
func (s *session) header(fromAcceptor bool, sequence uint64) (header []byte, usage uint32) {
	header, usage = binary.BigEndian.AppendUint64([]byte{5, 4, 0, 0xff, 0, 0, 0, 0}, sequence), keyusage.GSSAPI_INITIATOR_SEAL
	if fromAcceptor {
		header[2], usage = fromAcceptorFlag, keyusage.GSSAPI_ACCEPTOR_SEAL
	}
	if s.sealed {
		header[2] |= sealedFlag
	}
	if s.acceptorsKey {
		header[2] |= acceptorsKeyFlag
	}
	return header, usage
}

func (s *session) Wrap(message []byte) ([]byte, error) {
	cipher, err := crypto.GetEtype(s.key.KeyType)
	if err != nil {
		return nil, err
	}
	header, usage := s.header(s.accepted, s.sent)
	s.sent++
	if s.sealed {
		_, body, err := cipher.EncryptMessage(s.key.KeyValue, slices.Concat(message, header), usage)
		return append(header, body...), err
	}
	checksum, err := cipher.GetChecksumHash(s.key.KeyValue, slices.Concat(message, header), usage)
	binary.BigEndian.PutUint16(header[4:], uint16(len(checksum)))
	return slices.Concat(header, message, checksum), err
}

func (s *session) Unwrap(wrapped []byte) (_ []byte, err error) {
	defer survive(&err, sasl.ErrTampered)
	cipher, err := crypto.GetEtype(s.key.KeyType)
	if err != nil {
		return nil, err
	}
	if len(wrapped) <= headerBytes {
		return nil, sasl.ErrTampered
	}
	// The header that we expect goes into the check, so a wrong one fails it.
	header, usage := s.header(!s.accepted, s.received)
	s.received++
	body, extra := wrapped[headerBytes:], int(binary.BigEndian.Uint16(wrapped[4:]))
	if rotation := int(binary.BigEndian.Uint16(wrapped[6:])) % len(body); rotation > 0 {
		body = slices.Concat(body[rotation:], body[:rotation])
	}
	if !s.sealed {
		length := len(body) - extra
		if length < 0 || !cipher.VerifyChecksum(s.key.KeyValue, slices.Concat(body[:length], header), body[length:], usage) {
			return nil, sasl.ErrTampered
		}
		return body[:length], nil
	}
	copy(header[4:6], wrapped[4:6])
	plain, err := cipher.DecryptMessage(s.key.KeyValue, body, usage)
	plain, ok := bytes.CutSuffix(plain, header)
	if err != nil || !ok || len(plain) < extra {
		return nil, sasl.ErrTampered
	}
	return plain[:len(plain)-extra], nil
}
