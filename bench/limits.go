package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/compat/harness"
)

// A limit is the least time in which this machine moves a file's bytes with no file system of ours in the way.
type limit struct {
	name    string
	seconds float64
}

// machineLimits times the bare hardware. A read crosses loopback once. A write
// crosses it and reaches the disk once for each replica, and the slower of the two binds.
func machineLimits(dir string, pieces int) (write, read limit, err error) {
	// Mapped memory is aligned, as direct I/O demands.
	piece, err := syscall.Mmap(-1, 0, pieceBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return write, read, err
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

	read = best("Bare loopback", 1, send)
	write = best("Bare disk, three copies, cached and synced", harness.Workers, store(0))
	if direct := best("Bare disk, three copies, direct", harness.Workers, store(directIO)); direct.seconds < write.seconds {
		write = direct
	}
	if network := best("Bare loopback, three copies", harness.Workers, send); network.seconds > write.seconds {
		write = network
	}
	return write, read, err
}

func scratchPath(dir string, n int) string { return filepath.Join(dir, fmt.Sprint("limit", n)) }

func inParallel(count int, work func(n int) error) error {
	var group errgroup.Group
	for n := range count {
		group.Go(func() error { return work(n) })
	}
	return group.Wait()
}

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

func sendOverLoopback(piece []byte, pieces int) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	sender, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() { sent <- errors.Join(repeat(sender, piece, pieces), sender.Close()) }()
	receiver, err := listener.Accept()
	if err != nil {
		return err
	}
	buffer := make([]byte, len(piece))
	for i := 0; i < pieces && err == nil; i++ {
		_, err = io.ReadFull(receiver, buffer)
	}
	return errors.Join(err, receiver.Close(), <-sent)
}
