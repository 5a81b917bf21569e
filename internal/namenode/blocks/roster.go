// Package blocks decides where replicas go: which workers a new block is
// written to, which replica a reader tries first, what is repaired in which
// order, and what the balancer moves.
//
// It does no I/O, and time and randomness are passed in. What it decides never
// takes a block's last replica, and removes one only on fresh word from those
// that stay. Its memory grows with the number of workers, not of blocks.
package blocks

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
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
	*pb.Worker
	Info   *hdfspb.DatanodeInfo // as clients are told
	Report []*workerpb.Disk     // nil until it has reported to this master
	Heard  time.Time
	Gone   bool // its connection has closed since
}

func newWorker(record *pb.Worker, report []*workerpb.Disk, transfers uint32, heard time.Time) *Worker {
	var capacity, used, free, replicas uint64
	for _, d := range report {
		if !d.Failed {
			capacity, used, free, replicas = capacity+uint64(d.CapacityBytes), used+uint64(d.UsedBytes), free+uint64(d.FreeBytes), replicas+uint64(d.Replicas)
		}
	}
	w := &Worker{Worker: record, Report: report, Heard: heard, Info: &hdfspb.DatanodeInfo{
		Id: record.Id, Location: &record.Rack, LastUpdate: new(uint64(heard.UnixMilli())), XceiverCount: &transfers,
		Capacity: &capacity, DfsUsed: &used, BlockPoolUsed: &used, Remaining: &free,
		NonDfsUsed: new(capacity - min(capacity, used+free)), NumBlocks: new(uint32(replicas)),
	}}
	if !w.InService() {
		w.Info.AdminState = new(hdfspb.DatanodeInfo_AdminState(record.Service))
	}
	return w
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

// LostDisks counts the disks that the worker once had and no longer has.
func (w *Worker) LostDisks() (lost int) {
	for disk := range uint32(len(w.Disks)) {
		if w.Lost(disk + 1) {
			lost++
		}
	}
	return lost
}

// InService reports whether the worker may be given new replicas.
func (w *Worker) InService() bool { return w.Service == pb.Worker_IN_SERVICE }

func (w *Worker) inMaintenance() bool {
	return w.Service == pb.Worker_ENTERING_MAINTENANCE || w.Service == pb.Worker_IN_MAINTENANCE
}

// draining reports whether the worker is waiting for its blocks to be safe without it.
func (w *Worker) draining() bool {
	return w.Service == pb.Worker_DECOMMISSIONING || w.Service == pb.Worker_ENTERING_MAINTENANCE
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
	byRack    map[string][]uint32
}

// Put adds a worker, which must have the next number, or replaces one. Without
// a report it is believed alive, unless its record says that it is dead.
func (r *Roster) Put(record *pb.Worker, report []*workerpb.Disk, transfers int32, now time.Time) {
	if report == nil && record.DeadSinceMs != 0 {
		now = time.UnixMilli(min(record.DeadSinceMs, now.Add(-r.DeadAfter-time.Millisecond).UnixMilli()))
	}
	w, number := newWorker(record, report, uint32(transfers), now), record.Number
	address, _ := netip.ParseAddr(record.Id.GetIpAddr())
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID, r.byAddress, r.byRack = map[string]uint32{}, map[netip.Addr]uint32{}, map[string][]uint32{}
	}
	if int(number) > len(r.workers) {
		r.workers = append(r.workers, nil)
	} else {
		rack := r.workers[number-1].Rack
		if r.byRack[rack] = slices.DeleteFunc(r.byRack[rack], func(n uint32) bool { return n == number }); len(r.byRack[rack]) == 0 {
			delete(r.byRack, rack)
		}
	}
	r.workers[number-1], r.byID[record.Id.GetDatanodeUuid()], r.byAddress[address] = w, number, number
	r.byRack[record.Rack] = append(r.byRack[record.Rack], number)
}

func (r *Roster) replace(number uint32, with func(*Worker) *Worker) *Worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.workers[number-1] = with(r.workers[number-1])
	return r.workers[number-1]
}

// Hear records a heartbeat, and returns the worker as it is after it.
func (r *Roster) Hear(number uint32, report []*workerpb.Disk, transfers int32, now time.Time) *Worker {
	return r.replace(number, func(w *Worker) *Worker { return newWorker(w.Worker, report, uint32(transfers), now) })
}

// Amend replaces a worker's record with one of the same address and rack.
func (r *Roster) Amend(record *pb.Worker) {
	r.replace(record.Number, func(w *Worker) *Worker {
		amended := newWorker(record, w.Report, w.Info.GetXceiverCount(), w.Heard)
		amended.Gone = w.Gone
		return amended
	})
}

// MarkGone makes a worker stale until it is next heard from.
func (r *Roster) MarkGone(number uint32) {
	r.replace(number, func(w *Worker) *Worker {
		gone := *w
		gone.Gone = true
		return &gone
	})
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

// silent reports whether a worker has missed its heartbeats. One that has only
// hung up may be restarting, which is no reason to copy anything.
func (r *Roster) silent(w *Worker, now time.Time) bool { return now.Sub(w.Heard) > r.StaleAfter }

// Present reports whether a worker is live, and has said so to this master.
func (r *Roster) Present(w *Worker, now time.Time) bool {
	return w.Report != nil && r.Health(w, now) == Live
}

// Doubtful reports whether a block that was just finished on these replicas may
// need repair, even if they are as many as it should have.
func (r *Roster) Doubtful(replicas []*pb.Replica) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	oneRack := len(replicas) > 1 && len(r.byRack) > 1
	for _, replica := range replicas {
		w := r.workers[replica.Worker-1]
		if !w.InService() {
			return true
		}
		oneRack = oneRack && w.Rack == r.workers[replicas[0].Worker-1].Rack
	}
	return oneRack
}
