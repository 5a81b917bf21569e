package transfer

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
)

const (
	aesKeyBytes   = 32
	aesBlockBytes = aes.BlockSize
)

var errEarly = errors.New("bytes came before the login was over")

// wrap passes all further traffic through a layer, if there is one.
func (c *Conn) wrap(layer sasl.Layer) error {
	if c.HasUnread() {
		return errEarly
	}
	if layer != nil {
		c.socket = sasl.Protect(c.socket, layer, &lengthFrames{socket: c.socket})
	}
	return nil
}

// lengthFrames carry each wrapped message behind its length, a u32.
type lengthFrames struct {
	socket net.Conn
	buffer []byte
}

func (f *lengthFrames) Send(wrapped []byte) error {
	_, err := (&net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(wrapped))), wrapped}).WriteTo(f.socket)
	return err
}

func (f *lengthFrames) Receive() ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(f.socket, prefix[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix[:])
	if length > maxPacketBytes+maxMessageBytes {
		return nil, fmt.Errorf("a wrapped message of %d bytes is larger than any packet", length)
	}
	f.buffer = slices.Grow(f.buffer[:0], int(length))[:length]
	_, err := io.ReadFull(f.socket, f.buffer)
	return f.buffer, err
}

// encrypt passes all further traffic through AES/CTR, which hides it but does not sign it.
func (c *Conn) encrypt(readKey, readIV, writeKey, writeIV []byte) error {
	if c.HasUnread() {
		return errEarly
	}
	in, readErr := counterMode(readKey, readIV)
	out, writeErr := counterMode(writeKey, writeIV)
	if err := cmp.Or(readErr, writeErr); err != nil {
		return err
	}
	c.socket = &encrypted{c.socket, in, out}
	return nil
}

func counterMode(key, iv []byte) (cipher.Stream, error) {
	block, err := aes.NewCipher(key)
	if err != nil || len(iv) != aesBlockBytes {
		return nil, fmt.Errorf("a key of %d bytes and a counter of %d are not AES's", len(key), len(iv))
	}
	return cipher.NewCTR(block, iv), nil
}

type encrypted struct {
	net.Conn
	in, out cipher.Stream
}

// NetConn returns the connection underneath.
func (e *encrypted) NetConn() net.Conn { return e.Conn }

func (e *encrypted) Read(p []byte) (int, error) {
	n, err := e.Conn.Read(p)
	e.in.XORKeyStream(p[:n], p[:n])
	return n, err
}

func (e *encrypted) Write(p []byte) (written int, err error) {
	buffer := largeBuffers.Get().(*[largeBufferBytes]byte)
	defer largeBuffers.Put(buffer)
	for chunk := range slices.Chunk(p, len(buffer)) {
		e.out.XORKeyStream(buffer[:], chunk)
		n, err := e.Conn.Write(buffer[:len(chunk)])
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// ReadFrom takes the place of sendfile, with a larger buffer than io.Copy's and no second copy.
func (e *encrypted) ReadFrom(r io.Reader) (int64, error) {
	buffer := largeBuffers.Get().(*[largeBufferBytes]byte)
	defer largeBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{e.Conn}, cipher.StreamReader{S: e.out, R: r}, buffer[:])
}
