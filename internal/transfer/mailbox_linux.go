package transfer

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"os"

	"golang.org/x/sys/unix"
)

// A mailbox is a socket to which a worker can send open files. Its ticket is random. The first
// half is its name, which all on the machine can see; the second proves who sent the files.
type mailbox struct {
	socket int
	ticket []byte
}

const ticketBytes = 32

func mailboxAddress(ticket []byte) unix.Sockaddr {
	return &unix.SockaddrUnix{Name: "@howdah-" + hex.EncodeToString(ticket[:ticketBytes/2])}
}

func newDatagramSocket() (int, error) {
	return unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
}

// openMailbox returns nil if the system refuses one.
func openMailbox() *mailbox {
	socket, err := newDatagramSocket()
	if err != nil {
		return nil
	}
	m := &mailbox{socket, make([]byte, ticketBytes)}
	if rand.Read(m.ticket); unix.Bind(socket, mailboxAddress(m.ticket)) != nil {
		m.close()
		return nil
	}
	return m
}

func (m *mailbox) close() { unix.Close(m.socket) }

// take returns the two files of the first message, or nil if that is not the worker's.
func (m *mailbox) take() (data, sums *os.File) {
	const descriptorBytes = 4
	proof, control := make([]byte, ticketBytes/2), make([]byte, unix.CmsgSpace(2*descriptorBytes))
	_, controlBytes, _, _, err := unix.Recvmsg(m.socket, proof, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, nil
	}
	var files []int
	if messages, _ := unix.ParseSocketControlMessage(control[:controlBytes]); len(messages) > 0 {
		files, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(files) == 2 && bytes.Equal(proof, m.ticket[ticketBytes/2:]) {
		return os.NewFile(uintptr(files[0]), "a lent replica"), os.NewFile(uintptr(files[1]), "a lent replica's checksums")
	}
	for _, file := range files {
		unix.Close(file)
	}
	return nil, nil
}

// post sends open files to a mailbox, and reports whether they arrived.
func post(ticket []byte, files ...int) bool {
	for _, file := range files {
		// Whoever has a file open can open it anew through /proc, with all that its mode allows.
		var stat unix.Stat_t
		if unix.Fstat(file, &stat) != nil || stat.Mode&(unix.S_IWGRP|unix.S_IWOTH) != 0 {
			return false
		}
	}
	socket, err := newDatagramSocket()
	if err != nil {
		return false
	}
	defer unix.Close(socket)
	return len(ticket) == ticketBytes && unix.Sendmsg(socket, ticket[ticketBytes/2:], unix.UnixRights(files...), mailboxAddress(ticket), 0) == nil
}

// AffordableLoans returns how many take a quarter of the descriptors that this process may have, up to 4,096.
func AffordableLoans() int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // or else none
	return int64(min(limit.Cur/8, 4096))
}
