package store

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

var seeds = flag.Int("seeds", 6, "runs of the crash simulation")

// TestCrashes runs random work, and cuts the power after every step and within
// many. Within some, the process is killed or the disk fills up.
func TestCrashes(t *testing.T) {
	sites := map[string]bool{}
	for seed := range uint64(*seeds) {
		s := simulation{seed: seed, sites: sites}
		if err := s.run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	// The simulation is only as good as the faults that it notices. So each line
	// of the store that syncs is left out in turn, and some seed must then fail.
	if len(sites) != 14 {
		t.Fatalf("the simulation reached %d lines that sync; want all 14: %v", len(sites), slices.Sorted(maps.Keys(sites)))
	}
	for site := range sites {
		t.Run("without the fsync at "+site, func(t *testing.T) {
			for seed := range uint64(40) {
				s := simulation{seed: seed, sites: map[string]bool{}, omit: site}
				if err := s.run(); err != nil {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Error("nothing was lost")
		})
	}
}

// A promise is what the store has said about a block.
type promise struct {
	stamp     uint64
	data      []byte // all that was written
	flushed   int
	synced    int
	exists    bool // durably
	finalized bool
}

type simulation struct {
	seed  uint64
	sites map[string]bool // the lines that have synced
	omit  string          // one whose syncs do nothing

	random   *rand.Rand
	disk     *vfs.MemFS
	process  *process
	store    *Store
	promises [5]promise // of blocks 1 and up
	writers  [5]*Writer
	stamp    uint64
	busy     int          // the index of the block that the current step is for
	crashes  []*vfs.MemFS // the disk at moments within that step
	full     bool         // the disk has filled up within that step
	missed   bool         // a sync has been omitted
}

func (s *simulation) run() (err error) {
	s.random, s.disk, s.busy = rand.New(rand.NewPCG(s.seed, 0)), vfs.NewCrashableMem(), -1
	if err := s.start(); err != nil {
		return err
	}
	defer s.kill()
	if err := s.store.Join("cluster"); err != nil {
		return err
	}
	for step := range 100 {
		if step == 10 {
			s.busy = -1
			if err := s.store.Upgrade(); err != nil {
				return err
			}
		}
		before := s.promises
		s.busy, s.crashes = s.random.IntN(len(s.promises)), nil
		err := s.step()
		if s.process.dead.Load() || s.full {
			s.crashes, err = nil, s.resume(before)
		}
		if err != nil {
			return fmt.Errorf("step %d: %w", step, err)
		}
		if s.omit != "" && !s.missed {
			continue
		}
		for _, left := range s.crashes {
			if err := s.check(left, before); err != nil {
				return fmt.Errorf("a crash within step %d: %w", step, err)
			}
		}
		if err := s.check(s.cutPower(), s.promises); err != nil {
			return fmt.Errorf("a crash after step %d: %w", step, err)
		}
	}
	return nil
}

func (s *simulation) start() (err error) {
	s.process = newProcess(s.disk, s)
	s.store, err = openQuiet(s.process, "/var/data")
	return err
}

// kill ends the process. What it wrote stays in the system's cache, unsynced.
func (s *simulation) kill() {
	s.process.dead.Store(true)
	for _, d := range s.store.disks {
		_ = d.fail(errors.New("killed"))
	}
	s.store.Close()
	s.writers = [len(s.writers)]*Writer{}
}

func (s *simulation) cutPower() *vfs.MemFS {
	// Cloning draws in map order, so it must not draw from the simulation's own source.
	return s.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * s.random.IntN(2), RNG: rand.New(rand.NewPCG(s.random.Uint64(), 0))})
}

func (s *simulation) onSync(site string, sync func() error) error {
	s.sites[site] = true
	if s.random.IntN(8) == 0 {
		s.crashes = append(s.crashes, s.cutPower())
	}
	if s.random.IntN(40) == 0 && s.busy >= 0 {
		s.process.dead.Store(true)
		return syscall.EIO
	}
	if site == s.omit {
		s.missed = true
	} else if err := sync(); err != nil {
		return err
	}
	// Other writers log records while a commit is under way.
	if other := s.random.IntN(len(s.writers)); strings.HasPrefix(site, "lead ") && s.busy >= 0 && other != s.busy && s.writers[other] != nil && !s.full {
		defer func(busy int) { s.busy = busy }(s.busy)
		s.busy = -1
		return s.write(other, 100)
	}
	return nil
}

func (s *simulation) isFull() bool {
	s.full = s.full || s.busy >= 0 && s.random.IntN(40) == 0
	return s.full
}

// resume goes on after a step that met a fault, and so may or may not have happened.
func (s *simulation) resume(before [5]promise) error {
	i := s.busy
	s.busy, s.full = -1, false
	if s.process.dead.Load() {
		s.kill()
		if err := s.start(); err != nil {
			return err
		}
	} else if s.writers[i] != nil {
		if err := s.writers[i].Close(); err != nil {
			return err
		}
		s.writers[i] = nil
	}
	if s.promises[i].check(s.store, uint64(i+1)) != nil {
		if before[i].stamp == s.promises[i].stamp && len(before[i].data) < len(s.promises[i].data) {
			before[i].data = s.promises[i].data
		}
		s.promises[i] = before[i]
	}
	s.promises[i].flushed = min(s.promises[i].flushed, before[i].flushed, s.promises[i].synced)
	return s.adopt(false)
}

func (s *simulation) write(i, maxBytes int) error {
	p, data := &s.promises[i], noise(byte(s.random.Uint32()), 1+s.random.IntN(maxBytes))
	again := s.random.IntN(min(len(p.data), 20) + 1)
	p.data = append(slices.Clip(p.data), data...)
	offset := len(p.data) - len(data) - again
	if err := s.writers[i].Write(checksum.Scheme{}, Piece{Offset: int64(offset), Data: p.data[offset:]}); err != nil {
		return err
	}
	p.flushed = len(p.data)
	return s.writers[i].Flush()
}

func (p *promise) keep(finalized bool) {
	p.exists, p.flushed, p.synced, p.finalized = true, len(p.data), len(p.data), finalized
}

func (s *simulation) step() (err error) {
	i, block := s.busy, uint64(s.busy+1)
	p, w := &s.promises[i], s.writers[i]
	s.stamp++
	switch choice := s.random.IntN(20); {
	case choice == 0:
		s.busy = -1
		s.kill()
		return s.restart(false)
	case choice == 1 && s.random.IntN(2) == 0:
		s.busy = -1
		left := s.cutPower()
		s.kill()
		s.disk = left
		return s.restart(true)
	case choice <= 2:
		s.busy = -1
		_, err = (&compactor{store: s.store, disk: s.store.disks[0], stuck: map[uint64]int64{}}).round(context.Background())
		return errors.Join(err, s.store.sweep(context.Background(), s.store.disks[0]))
	case p.stamp == 0:
		scheme := checksum.Scheme{Type: checksum.CRC32C, ChunkBytes: []int{7, 512}[choice%2]}
		*p = promise{stamp: s.stamp}
		if s.writers[i], err = s.store.Create(NewReplica{Block: block, Stamp: s.stamp, Scheme: scheme}); err != nil {
			return err
		}
		return s.write(i, testPackedBytes*3/2)
	case choice == 3 || w == nil && choice < 8:
		for err = s.store.Delete(maps.All(map[uint64]uint64{block: p.stamp})); errors.Is(err, ErrFull); s.crashes = nil {
			// The files may be gone before the record is written. The master asks again.
			s.full = false
			err = s.store.Delete(maps.All(map[uint64]uint64{block: p.stamp}))
		}
		*p = promise{}
	case choice == 4 || w == nil && choice < 11:
		s.writers[i] = nil
		length := len(p.data) - s.random.IntN(min(len(p.data), 600)+1)
		if _, err = s.store.BeginRecovery(block, s.stamp); err == nil {
			_, err = s.store.FinishRecovery(block, s.stamp, int64(length))
		}
		p.stamp, p.data = s.stamp, p.data[:length]
		p.keep(true)
	case choice == 5 || w == nil && choice < 13:
		s.writers[i] = nil
		*p = promise{stamp: s.stamp, data: noise(byte(choice), s.random.IntN(2*testPackedBytes))}
		p.keep(true)
		_, err = put(s.store, NewReplica{Block: block, Stamp: s.stamp, Scheme: checksum.Default, Copy: true}, p.data)
	case choice == 6 || w == nil:
		length := int64(len(p.data))
		var next *Writer
		next, err = s.store.Resume(Resumption{Block: block, Stamp: p.stamp, NewStamp: s.stamp, MinLength: length, MaxLength: length})
		s.writers[i], p.stamp = next, s.stamp
		p.keep(false)
	case choice < 14:
		return s.write(i, []int{30, testPackedBytes}[choice%2])
	case choice < 17:
		p.keep(false)
		return w.Sync()
	case choice < 19:
		_, err = w.Finalize(int64(len(p.data)))
		s.writers[i] = nil
		p.keep(true)
	default:
		s.writers[i] = nil
		p.keep(false)
	}
	if w != nil {
		if s.writers[i] == w {
			s.writers[i] = nil
		}
		err = errors.Join(err, w.Close())
	}
	return err
}

func (s *simulation) restart(lostPower bool) error {
	if err := s.start(); err != nil {
		return err
	}
	return s.adopt(lostPower)
}

// adopt checks the replicas that have no writer. What it finds is promised from then on.
func (s *simulation) adopt(lostPower bool) error {
	for i := range s.promises {
		p := &s.promises[i]
		if s.writers[i] != nil {
			continue
		}
		if !lostPower && p.flushed > 0 {
			p.exists, p.synced = true, p.flushed
		}
		if err := p.check(s.store, uint64(i+1)); err != nil {
			return err
		}
		if replica, err := s.store.Inspect(uint64(i + 1)); err == nil {
			p.data = p.data[:replica.Length]
			p.keep(p.finalized)
		} else {
			*p = promise{}
		}
	}
	return nil
}

// check opens what a crash left. Each block must be as promised now, or as before.
func (s *simulation) check(left *vfs.MemFS, before [5]promise) error {
	store, err := openQuiet(left, "/var/data")
	if err != nil {
		return err
	}
	defer store.Close()
	if store.Cluster() != "cluster" {
		return errors.New("the disk has forgotten its cluster")
	}
	if err := store.sweep(context.Background(), store.disks[0]); err != nil {
		return err
	}
	var replicas, lengthBytes int64
	for i, p := range s.promises {
		block := uint64(i + 1)
		if before[i].stamp == p.stamp {
			before[i].data = p.data
		}
		// A step that stops a writer saves its bytes first.
		if err := p.check(store, block); err != nil && before[i].check(store, block) != nil {
			return err
		}
		if replica, err := store.Inspect(block); err == nil {
			replicas, lengthBytes = replicas+1, lengthBytes+replica.Length
		}
	}
	if u := store.Usage()[0]; u.Replicas != replicas || u.UsedBytes != lengthBytes {
		return fmt.Errorf("the disk counts %d replicas of %d bytes, but has %d of %d", u.Replicas, u.UsedBytes, replicas, lengthBytes)
	}
	return nil
}

func (p promise) check(store *Store, block uint64) error {
	replica, data, err := get(store, block)
	switch {
	case errors.Is(err, ErrNotFound) && !p.exists:
		return nil
	case err != nil:
		return err
	case replica.Stamp != p.stamp || replica.Damaged || (replica.State == Finalized) != p.finalized || len(data) < p.synced:
		return fmt.Errorf("found %+v; promised were stamp %d, %d bytes, finalized %t", replica, p.stamp, p.synced, p.finalized)
	case !bytes.HasPrefix(p.data, data):
		return fmt.Errorf("block %d has bytes that were not written to it", block)
	}
	return nil
}
