package transfer

import (
	"encoding/binary"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const (
	lengthsBytes   = 6                 // the two lengths that open a packet
	maxHeaderBytes = lengthsBytes + 27 // as we encode it
)

// A Header describes a packet.
type Header struct {
	Offset    int64 // of the data in its block
	Seqno     int64
	DataBytes int
	Last      bool // ends the block
	Sync      bool // is acknowledged only once the block so far is on disk
}

// End returns the offset that follows the packet's data.
func (h Header) End() int64 { return h.Offset + int64(h.DataBytes) }

func (h Header) append(b []byte, sumsBytes int) []byte {
	m := &hdfspb.PacketHeader{OffsetInBlock: &h.Offset, Seqno: &h.Seqno, LastPacketInBlock: &h.Last, DataLen: new(int32(h.DataBytes))}
	if h.Sync {
		m.SyncBlock = &h.Sync
	}
	b = binary.BigEndian.AppendUint32(b, uint32(4+sumsBytes+h.DataBytes))
	return appendMessage(binary.BigEndian.AppendUint16(b, uint16(proto.Size(m))), m)
}

// A Packet is a piece of a block. Its sums cover chunks counted from its own
// start, which is a chunk's start in the block except at the start of an append.
type Packet struct {
	Header
	Sums, Data []byte
}

// SendPacket sends what is queued and a packet. With Last set, it sends the
// data and then the empty packet that ends a read.
func (c *Conn) SendPacket(p Packet) error {
	if !p.Last {
		c.queueHeader(p.Header, p.Sums)
		return c.Flush(p.Data)
	}
	if p.Last = false; p.DataBytes > 0 {
		c.queueHeader(p.Header, p.Sums)
		p.Seqno++
	}
	return c.Flush(p.Data, Header{Offset: p.End(), Seqno: p.Seqno, Last: true}.append(nil, 0))
}

// SendPacketFrom sends what is queued and a packet whose data is at its own
// offset in a file. That of a real file does not pass through this process.
func (c *Conn) SendPacketFrom(file io.ReaderAt, h Header, sums []byte) error {
	c.queueHeader(h, sums)
	if err := c.Flush(); err != nil {
		return err
	}
	var data io.Reader = io.NewSectionReader(file, h.Offset, int64(h.DataBytes))
	if seeker, ok := file.(io.ReadSeeker); ok { // package net then uses sendfile
		if _, err := seeker.Seek(h.Offset, io.SeekStart); err != nil {
			return err
		}
		data = seeker
	}
	_, err := io.CopyN(c.socket, data, int64(h.DataBytes))
	return err
}

func (c *Conn) queueHeader(h Header, sums []byte) {
	c.queued = append(h.append(c.queued, len(sums)), sums...)
}

// ReadPackets waits for one packet and appends it to packets, along with those
// that have already arrived behind it, so that a busy stream costs few system
// calls. It also returns their bytes on the wire. All are valid until the next
// read. The sums have the right size but are not checked.
func (c *Conn) ReadPackets(packets []Packet, scheme checksum.Scheme) ([]Packet, []byte, error) {
	headerBytes, bodyBytes, err := c.peekLengths()
	if err != nil {
		return nil, nil, err
	}
	if _, err := c.peek(headerBytes + bodyBytes); err != nil {
		return nil, nil, err
	}
	wire := c.unread
	for headerBytes+bodyBytes <= len(c.unread) {
		header, err := c.readHeader(scheme)
		if err != nil {
			return nil, nil, err
		}
		sumsBytes := bodyBytes - header.DataBytes
		packets = append(packets, Packet{header, c.unread[:sumsBytes], c.unread[sumsBytes:bodyBytes]})
		c.unread = c.unread[bodyBytes:]
		if header.Last || len(c.unread) < lengthsBytes {
			break
		}
		if headerBytes, bodyBytes, err = c.peekLengths(); err != nil {
			return nil, nil, err
		}
	}
	return packets, wire[:len(wire)-len(c.unread)], nil
}

// peekLengths returns the size of the next packet up to its sums, and from there.
func (c *Conn) peekLengths() (headerBytes, bodyBytes int, err error) {
	lengths, err := c.peek(lengthsBytes)
	if err != nil {
		return 0, 0, err
	}
	payload := binary.BigEndian.Uint32(lengths)
	if payload < 4 || payload > maxPacketBytes {
		return 0, 0, fmt.Errorf("a packet claims %d bytes; the limit is %d", payload, maxPacketBytes)
	}
	return lengthsBytes + int(binary.BigEndian.Uint16(lengths[4:])), int(payload) - 4, nil
}

// readHeader reads a packet up to its sums.
func (c *Conn) readHeader(scheme checksum.Scheme) (Header, error) {
	headerBytes, bodyBytes, err := c.peekLengths()
	if err != nil {
		return Header{}, err
	}
	encoded, err := c.take(headerBytes)
	if err != nil {
		return Header{}, err
	}
	var m hdfspb.PacketHeader
	if err := proto.Unmarshal(encoded[lengthsBytes:], &m); err != nil {
		return Header{}, fmt.Errorf("malformed packet header: %w", err)
	}
	h := Header{m.GetOffsetInBlock(), m.GetSeqno(), int(m.GetDataLen()), m.GetLastPacketInBlock(), m.GetSyncBlock()}
	if h.Offset < 0 || h.End() < h.Offset || h.DataBytes+scheme.SumsBytes(h.DataBytes) != bodyBytes {
		return Header{}, fmt.Errorf("malformed packet: %d bytes of data at offset %d and their checksums do not make its %d bytes", h.DataBytes, h.Offset, bodyBytes)
	}
	return h, nil
}
