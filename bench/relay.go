package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/howdah-dev/howdah/internal/cluster"
)

// relayVariable makes this program the relay that it describes.
const relayVariable = "BENCH_RELAY"

// A relay is the least that a server could be: a process that takes a message,
// passes it to the next, appends it to a file, and answers once the next has.
type relay struct {
	MessageBytes int
	Next, File   string // either may be empty
	Sync         bool
}

const answerBytes = 128

var echo = relay{MessageBytes: 128}

// relayLimit times messages that clients send, one at a time each, through a chain of relays.
func (l *lab) relayLimit(clients, messages int, chain ...relay) (took float64, err error) {
	first := ""
	for _, r := range chain {
		r.Next = first
		var process *exec.Cmd
		if process, first, err = l.startRelay(r); err != nil {
			return 0, err
		}
		defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	}
	conns := make([]net.Conn, clients)
	for n := range conns {
		if conns[n], err = net.Dial("tcp", first); err != nil {
			return 0, err
		}
		defer conns[n].Close()
	}
	message, answers := make([]byte, chain[0].MessageBytes), make([][answerBytes]byte, clients)
	return timed(func() error {
		return share(clients, messages, func(n, _ int) error {
			_, sendErr := conns[n].Write(message)
			_, readErr := io.ReadFull(conns[n], answers[n][:])
			return errors.Join(sendErr, readErr)
		})
	})
}

func (l *lab) startRelay(r relay) (process *exec.Cmd, address string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	description, err := json.Marshal(r)
	if err != nil {
		return nil, "", err
	}
	process = exec.CommandContext(l.ctx, self)
	process.Env = append(os.Environ(), relayVariable+"="+string(description))
	out, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err == nil {
		_, err = fmt.Fscanln(out, &address)
	}
	return process, address, err
}

// serveRelay prints its address, and serves until it is killed.
func serveRelay(description string) error {
	var r relay
	if err := errors.Join(json.Unmarshal([]byte(description), &r), cluster.RestartTuned()); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			_ = r.serve(conn) // the client reports a failure
		}()
	}
}

func (r relay) serve(conn net.Conn) (err error) {
	var outputs []io.Writer
	var next net.Conn
	if r.Next != "" {
		if next, err = net.Dial("tcp", r.Next); err != nil {
			return err
		}
		outputs = append(outputs, next)
	}
	if r.File != "" {
		flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
		if r.Sync {
			flags |= syscall.O_DSYNC
		}
		file, err := os.OpenFile(r.File, flags, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		os.Remove(r.File)
		outputs = append(outputs, file)
	}
	out, message, answer := io.MultiWriter(outputs...), make([]byte, r.MessageBytes), make([]byte, answerBytes)
	for err == nil {
		if _, err = io.ReadFull(conn, message); err == nil {
			_, err = out.Write(message)
		}
		if err == nil && next != nil {
			_, err = io.ReadFull(next, answer)
		}
		if err == nil {
			_, err = conn.Write(answer)
		}
	}
	return err
}
