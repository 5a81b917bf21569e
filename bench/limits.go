package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/howdah-dev/howdah/compat/harness"
)

// A limit is the least time in which this machine moves a file's bytes with no file system of ours in the way.
type limit struct {
	name    string
	seconds float64
}

// fileLimits are those of a large file. A read crosses loopback once. A write
// crosses it and reaches the disk once for each replica.
type fileLimits struct {
	read     limit
	write    limit // the slower of loopback and disk
	pipeline limit // both at once, on the same cores
}

// touchMemory uses and frees some memory. A virtual machine may fetch each fresh
// page from its host, at ten times the cost of filling it, and that would fall
// on whichever system wrote first.
func touchMemory(bytes int) error {
	memory, err := mapMemory(bytes)
	if err != nil {
		return err
	}
	adviseHugePages(memory)
	for i := 0; i < bytes; i += os.Getpagesize() {
		memory[i] = 1
	}
	return syscall.Munmap(memory)
}

func mapMemory(bytes int) ([]byte, error) {
	return syscall.Mmap(-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
}

// bareTime is the least that this machine could take for a load's step, or zero if nothing simple stands for that.
func (l *lab) bareTime(step string, work load) (float64, error) {
	size, callers := work.size, cmp.Or(work.clients, clients)
	calls := size * filesPerFolder
	switch step {
	case "mkdir", "stat", "open", "rename", "delete", "stat-snapshot", "read-at":
		return l.relayLimit(callers, calls, echo)
	case "create", "fill-folder", "read-small":
		return l.relayLimit(callers, 2*calls, echo)
	case "hflush", "hsync":
		pipeline := make([]relay, harness.Workers)
		for n := range pipeline {
			pipeline[n] = relay{MessageBytes: flushBytes, File: scratchPath(l.dir, n), Sync: step == "hsync"}
		}
		return l.relayLimit(1, calls, pipeline...)
	case "write-large":
		limits, err := machineLimits(l.dir, size)
		return limits.pipeline.seconds, err
	case "read-large":
		return timed(func() error { return sendOverLoopback(make([]byte, pieceBytes), size) })
	}
	return 0, nil
}

// machineLimits times the bare hardware.
func machineLimits(dir string, pieces int) (limits fileLimits, err error) {
	// Mapped memory is aligned, as direct I/O demands.
	piece, err := mapMemory(pieceBytes)
	if err != nil {
		return limits, err
	}
	defer func() { err = errors.Join(err, syscall.Munmap(piece)) }()
	_, _ = rand.NewChaCha8([32]byte{}).Read(piece) // never fails

	best := func(name string, streams int, stream func(n int) error) limit {
		fastest := limit{name: name}
		for range 2 {
			took, failure := timed(func() error { return inParallel(streams, stream) })
			err = errors.Join(err, failure)
			if fastest.seconds == 0 || took < fastest.seconds {
				fastest.seconds = took
			}
			for n := range streams {
				os.Remove(scratchPath(dir, n))
			}
			syscall.Sync()
		}
		log.Printf("%s: %.3f s", name, fastest.seconds)
		return fastest
	}
	send := func(int) error { return sendOverLoopback(piece, pieces) }
	store := func(flags int) func(int) error {
		return func(n int) error { return writeDurably(scratchPath(dir, n), flags, piece, pieces) }
	}

	limits.read = best("Bare loopback", 1, send)
	fastest := store(0)
	limits.write = best("Bare disk, three copies, cached and synced", harness.Workers, fastest)
	if direct := best("Bare disk, three copies, direct", harness.Workers, store(directIO)); direct.seconds < limits.write.seconds {
		limits.write, fastest = direct, store(directIO)
	}
	if network := best("Bare loopback, three copies", harness.Workers, send); network.seconds > limits.write.seconds {
		limits.write = network
	}
	limits.pipeline = best("Bare loopback and disk at once", 2*harness.Workers, func(n int) error {
		if n < harness.Workers {
			return fastest(n)
		}
		return send(n)
	})
	return limits, err
}

func scratchPath(dir string, n int) string { return filepath.Join(dir, fmt.Sprint("limit", n)) }

func repeat(out io.Writer, piece []byte, times int) (err error) {
	for i := 0; i < times && err == nil; i++ {
		_, err = out.Write(piece)
	}
	return err
}

func writeDurably(path string, flags int, piece []byte, pieces int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|flags, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(repeat(file, piece, pieces), file.Sync(), file.Close())
}

func loopbackPair() (dialled, accepted net.Conn, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if dialled, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	if accepted, err = listener.Accept(); err != nil {
		dialled.Close()
	}
	return dialled, accepted, err
}

func sendOverLoopback(piece []byte, pieces int) error {
	sender, receiver, err := loopbackPair()
	if err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() { sent <- errors.Join(repeat(sender, piece, pieces), sender.Close()) }()
	buffer := make([]byte, len(piece))
	for i := 0; i < pieces && err == nil; i++ {
		_, err = io.ReadFull(receiver, buffer)
	}
	return errors.Join(err, receiver.Close(), <-sent)
}
