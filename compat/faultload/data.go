package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	blockBytes = 1 << 20
	dataPause  = 150 * time.Millisecond
	// A writer keeps this much, so that the small disks hold a run of any length.
	keptBytes    = 16 << 20
	keptFiles    = 300
	maxFileBytes = 3 * blockBytes
)

// A file is what its writer has been promised of it.
type file struct {
	paths []string // it is at one of these; at the only one, unless a rename's outcome is unknown
	seed  uint64
	// It holds at least acknowledged bytes of its content, and at most sent.
	acknowledged, sent int
	// A create or a remove with an unknown outcome leaves it optional.
	optional bool
	// It is in doubt after any failure, until it has been found, closed and measured.
	inDoubt bool
}

func (f *file) content(length int) []byte {
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], f.seed)
	data := make([]byte, length)
	_, _ = rand.NewChaCha8(seed).Read(data) // it never fails
	return data
}

// A writer creates, extends, renames, reads and removes files of its own.
type writer struct {
	client
	report *report
	random *rand.Rand
	dir    string
	files  []*file
	names  int
}

func (w *writer) work(running context.Context) {
	for pause(running, w.random, dataPause) {
		if len(w.files) == 0 || w.random.IntN(3) == 0 {
			w.createFile()
			continue
		}
		f := w.files[w.random.IntN(len(w.files))]
		if i := slices.IndexFunc(w.files, func(f *file) bool { return f.inDoubt }); i >= 0 && w.random.IntN(2) == 0 {
			f = w.files[i]
		}
		switch choice := w.random.IntN(6); {
		case f.inDoubt:
			w.did("recoveries", w.settle(f))
		case w.isFull():
			w.removeFile(f)
		case choice < 3 && f.sent < maxFileBytes:
			w.appendTo(f)
		case choice < 4:
			w.renameFile(f)
		default:
			w.did("reads", w.verify(f))
		}
	}
	w.checkAll()
}

func (w *writer) did(what string, err error) bool {
	return w.report.outcome(w.language()+" "+what, err)
}

func (w *writer) isFull() bool {
	total := 0
	for _, f := range w.files {
		total += f.sent
	}
	return total > keptBytes || len(w.files) > keptFiles
}

func (w *writer) newPath() string {
	w.names++
	return fmt.Sprintf("%s/%d/%d", w.dir, w.names%8, w.names)
}

func (w *writer) createFile() {
	f := &file{paths: []string{w.newPath()}, seed: w.random.Uint64(), optional: true, inDoubt: true}
	w.files = append(w.files, f)
	err := w.create(f.paths[0], blockBytes)
	if errors.Is(err, fs.ErrExist) {
		w.report.violation("%s was created once, and was said to exist already", f.paths[0])
	}
	if err == nil {
		f.optional = false
		err = w.extend(f)
	}
	w.did("creates", err)
}

func (w *writer) appendTo(f *file) {
	f.inDoubt = true
	err := w.append(f.paths[0])
	if err == nil {
		err = w.extend(f)
	}
	w.did("appends", err)
}

// extend writes a few pieces to the open file, of sizes from a byte to more than a block.
func (w *writer) extend(f *file) (err error) {
	defer func() {
		if f.inDoubt {
			w.abandon()
		}
	}()
	for range 1 + w.random.IntN(3) {
		from := f.sent
		f.sent += 1 + w.random.IntN([]int{700, 700, 70_000, 70_000, 300_000, blockBytes + 100_000}[w.random.IntN(6)])
		if err := w.write(f.content(f.sent)[from:]); err != nil {
			return err
		}
		if w.random.IntN(2) == 0 {
			continue
		}
		if err := w.sync(); err != nil {
			return err
		}
		w.acknowledge(f)
		if w.random.IntN(4) == 0 {
			w.did("reads of open files", w.verify(f))
		}
	}
	if w.random.IntN(10) == 0 {
		w.did("crashes of a writer", nil)
		return nil
	}
	if err := w.close(); err != nil {
		return err
	}
	w.acknowledge(f)
	f.inDoubt = false
	return nil
}

func (w *writer) acknowledge(f *file) {
	w.report.count("bytes acknowledged", int64(f.sent-f.acknowledged))
	f.acknowledged = f.sent
}

func (w *writer) renameFile(f *file) {
	from := f.paths[0]
	to := fmt.Sprint(from[:len(w.dir)+3], "renamed-", w.names)
	w.names++
	err := w.rename(from, to, false)
	if isRefusal(err) {
		w.report.violation("the rename of %s to %s was refused: %v", from, to, err)
	}
	if f.paths = []string{to}; !w.did("renames", err) {
		f.paths, f.inDoubt = []string{from, to}, true
	}
}

// removeFile reads the file first, so that removing it can hide no loss.
func (w *writer) removeFile(f *file) {
	if !w.did("reads", w.verify(f)) {
		return
	}
	if f.optional, f.inDoubt = true, true; w.did("removes", w.remove(f.paths[0])) {
		w.forget(f)
	}
}

func (w *writer) forget(f *file) {
	w.files = slices.DeleteFunc(w.files, func(other *file) bool { return other == f })
}

var errStillOpen = errors.New("its lease is still being recovered")

// settle finds a file that is in doubt and closes it. What it then holds is promised.
func (w *writer) settle(f *file) error {
	for _, path := range f.paths {
		closed, err := w.recoverLease(path)
		for try := 0; err == nil && !closed && try < 5; try++ {
			time.Sleep(200 * time.Millisecond)
			closed, err = w.recoverLease(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case !closed:
			return fmt.Errorf("%s: %w", path, errStillOpen)
		}
		f.paths = []string{path}
		length, err := w.measure(f)
		if err == nil {
			f.acknowledged, f.sent, f.optional, f.inDoubt = length, length, false, false
		}
		return err
	}
	if !f.optional {
		w.report.violation("%v, with %d acknowledged bytes, is gone", f.paths, f.acknowledged)
	}
	w.forget(f)
	return nil
}

func (w *writer) verify(f *file) error {
	_, err := w.measure(f)
	return err
}

// measure reads a file, and holds what it finds against what was promised.
func (w *writer) measure(f *file) (length int, err error) {
	data, err := w.read(f.paths[0])
	switch {
	case errors.Is(err, fs.ErrNotExist):
		w.report.violation("%s, with %d acknowledged bytes, is gone: %v", f.paths[0], f.acknowledged, err)
		w.forget(f)
	case err != nil:
	case len(data) < f.acknowledged || len(data) > f.sent:
		w.report.violation("%s read %d bytes of %s, of which %d were acknowledged and %d sent", w.language(), len(data), f.paths[0], f.acknowledged, f.sent)
	case !bytes.Equal(data, f.content(len(data))):
		w.report.violation("%s read other bytes from %s than were written", w.language(), f.paths[0])
	default:
		w.report.count("bytes verified", int64(len(data)))
	}
	return len(data), err
}

// checkAll needs every file back from the healed cluster.
func (w *writer) checkAll() {
	for _, f := range slices.Clone(w.files) {
		err := persist(func() error {
			if f.inDoubt {
				return w.settle(f)
			}
			return w.verify(f)
		})
		if err != nil {
			w.report.violation("%v, with %d acknowledged bytes, cannot be read from the healed cluster: %v", f.paths, f.acknowledged, err)
			return // each further one could take as long
		}
		w.report.count("files checked at the end", 1)
	}
}
