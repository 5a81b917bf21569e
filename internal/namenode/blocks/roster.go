// Package blocks decides where replicas go: which workers a new block is
// written to, which replica a reader tries first, and what a repair should do.
//
// It does no I/O, and time and randomness are passed in.
package blocks

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// Health is what the master believes of a worker.
type Health int

// From best to worst.
const (
	Live  Health = iota
	Stale        // avoided, but its replicas still count
	Dead
)

// A Worker is what is known of one worker at one moment. It never changes.
type Worker struct {
	*namespacepb.Worker
	Info   *hdfspb.DatanodeInfo // as clients are told
	Report []*workerpb.Disk     // nil until it has reported to this master
	Heard  time.Time
	Gone   bool // its connection has closed since

}

// DiskNumber returns the number of a disk's id, or 0.
func (w *Worker) DiskNumber(id string) uint32 { return uint32(slices.Index(w.Disks, id) + 1) }

// DiskID returns the id of a disk's number, or "".
func (w *Worker) DiskID(number uint32) string {
	if number == 0 || int(number) > len(w.Disks) {
		return ""
	}
	return w.Disks[number-1]
}

// Lost reports whether the worker says that it no longer has a disk.
func (w *Worker) Lost(disk uint32) bool {
	return w.Report != nil && disk != 0 && !slices.ContainsFunc(w.Report, func(d *workerpb.Disk) bool { return d.Id == w.DiskID(disk) && !d.Failed })
}

func (w *Worker) hasRoom(bytes int64) bool {
	return w.Report == nil || slices.ContainsFunc(w.Report, func(d *workerpb.Disk) bool { return !d.Failed && d.FreeBytes >= bytes })
}

// A Roster is the workers that have ever joined. It is safe for concurrent use.
type Roster struct {
	StaleAfter, DeadAfter time.Duration

	mu        sync.RWMutex
	workers   []*Worker // by number, from 1
	byID      map[string]uint32
	byAddress map[netip.Addr]uint32
}

// Put adds a worker, which must have the next number, or replaces one.
func (r *Roster) Put(record *namespacepb.Worker, report []*workerpb.Disk, transfers int32, now time.Time) {
	w := &Worker{Worker: record, Report: report, Heard: now}
	address, _ := netip.ParseAddr(record.Id.GetIpAddr())
	var capacity, used, free, replicas uint64
	for _, d := range report {
		if !d.Failed {
			capacity, used, free, replicas = capacity+uint64(d.CapacityBytes), used+uint64(d.UsedBytes), free+uint64(d.FreeBytes), replicas+uint64(d.Replicas)
		}
	}
	w.Info = &hdfspb.DatanodeInfo{
		Id: record.Id, Location: &record.Rack, LastUpdate: new(uint64(now.UnixMilli())), XceiverCount: new(uint32(transfers)),
		Capacity: &capacity, DfsUsed: &used, BlockPoolUsed: &used, Remaining: &free,
		NonDfsUsed: new(capacity - min(capacity, used+free)), NumBlocks: new(uint32(replicas)),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID, r.byAddress = map[string]uint32{}, map[netip.Addr]uint32{}
	}
	if int(record.Number) > len(r.workers) {
		r.workers = append(r.workers, nil)
	}
	r.workers[record.Number-1], r.byID[record.Id.GetDatanodeUuid()], r.byAddress[address] = w, record.Number, record.Number
}

// MarkGone makes a worker stale until it is next heard from.
func (r *Roster) MarkGone(number uint32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	gone := *r.workers[number-1]
	gone.Gone = true
	r.workers[number-1] = &gone
}

// Get returns the worker with a number that has been given out.
func (r *Roster) Get(number uint32) *Worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.workers[number-1]
}

// Find returns the worker with a uuid, or nil.
func (r *Roster) Find(id string) *Worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.numbered(r.byID[id])
}

// At returns a worker on the host with an address, or nil.
func (r *Roster) At(address netip.Addr) *Worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.numbered(r.byAddress[address])
}

func (r *Roster) numbered(number uint32) *Worker {
	if number == 0 {
		return nil
	}
	return r.workers[number-1]
}

// All returns the workers in order of number.
func (r *Roster) All() []*Worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Clone(r.workers)
}

// Health judges a worker by its silence.
func (r *Roster) Health(w *Worker, now time.Time) Health {
	switch silence := now.Sub(w.Heard); {
	case silence > r.DeadAfter:
		return Dead
	case silence > r.StaleAfter || w.Gone:
		return Stale
	}
	return Live
}
