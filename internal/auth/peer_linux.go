package auth

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"
)

// The layouts of sock_diag(7).
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      uint64
	}
	diagRequest struct {
		Header                 unix.NlMsghdr
		Family, Protocol, _, _ uint8
		States                 uint32
		ID                     socketID
	}
	diagReply struct {
		Header         unix.NlMsghdr
		_, State, _, _ uint8
		_              socketID
		_, _, _        uint32
		UID, Inode     uint32
	}
)

const anyCookie = ^uint64(0)

func peerUID(conn *net.TCPConn) (int, error) {
	peer, err := findSocket(AddrPort(conn.RemoteAddr()), AddrPort(conn.LocalAddr()))
	if err != nil {
		return 0, err
	}
	// A socket that its process has closed has no inode, and is shown as root's.
	if peer.State != unix.BPF_TCP_ESTABLISHED || peer.Inode == 0 {
		return 0, errGone
	}
	// Had the caller reset the connection, another user could have taken its
	// port by now. While our end is established, that has not happened.
	if !established(conn) {
		return 0, errGone
	}
	return int(peer.UID), nil
}

func established(conn net.Conn) (ok bool) {
	tcp, isTCP := conn.(*net.TCPConn)
	if !isTCP {
		return false
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Control(func(fd uintptr) {
		info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
		ok = err == nil && info.State == unix.BPF_TCP_ESTABLISHED
	})
	return ok && err == nil
}

// findSocket asks the kernel for one socket by its addresses, which costs the
// same however many there are.
func findSocket(source, destination netip.AddrPort) (reply diagReply, err error) {
	request := diagRequest{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, ID: socketID{Cookie: anyCookie}}
	if source.Addr().Is6() {
		request.Family = unix.AF_INET6
	}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(request.ID.SourcePort[:], source.Port())
	binary.BigEndian.PutUint16(request.ID.DestinationPort[:], destination.Port())
	copy(request.ID.Source[:], source.Addr().AsSlice())
	copy(request.ID.Destination[:], destination.Addr().AsSlice())
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return reply, err
	}
	if message, err = askKernel(message); err != nil {
		return reply, fmt.Errorf("ask the kernel who owns the socket: %w", err)
	}
	if _, err := binary.Decode(message, binary.NativeEndian, &reply); err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return reply, errGone
	}
	return reply, nil
}

func askKernel(request []byte) ([]byte, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := unix.Sendto(fd, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}
	reply := make([]byte, 512)
	n, from, err := unix.Recvfrom(fd, reply, 0)
	if err != nil {
		return nil, err
	}
	if sender, ok := from.(*unix.SockaddrNetlink); !ok || sender.Pid != 0 {
		return nil, errors.New("the reply is not the kernel's")
	}
	return reply[:n], nil
}
