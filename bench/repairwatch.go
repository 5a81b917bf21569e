package main

import (
	"cmp"
	"fmt"
	"log"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

const (
	// repairLimit is how long a system is given.
	repairLimit = 2 * time.Minute
	repairPoll  = 10 * time.Millisecond
)

// A repairWatch sees a repair as a client does: by where the blocks are said to be.
type repairWatch struct {
	*lab
	master  hdfspb.ClientNamenodeProtocolClient
	folders []string
}

type repairOutcome struct {
	lost, restored int
	seconds        float64
}

// locations are blocks, by id.
type locations map[uint64]fileBlock

type fileBlock struct {
	*hdfspb.LocatedBlock
	file string
}

// count returns how many of the blocks are such.
func (ls locations) count(such func(*hdfspb.LocatedBlock) bool) (n int) {
	for _, block := range ls {
		if such(block.LocatedBlock) {
			n++
		}
	}
	return n
}

func isShort(block *hdfspb.LocatedBlock) bool { return len(block.Locs) < harness.Workers }

func isOn(uuid string) func(*hdfspb.LocatedBlock) bool {
	return func(block *hdfspb.LocatedBlock) bool {
		return slices.ContainsFunc(block.GetLocs(), func(node *hdfspb.DatanodeInfo) bool { return node.Id.GetDatanodeUuid() == uuid })
	}
}

func (w *repairWatch) locate(folders ...string) (locations, error) {
	found := locations{}
	for _, folder := range folders {
		listing, err := w.master.GetListing(w.ctx, &hdfspb.GetListingRequest{Src: &folder, StartAfter: []byte{}, NeedLocation: new(true)})
		if err != nil || listing.DirList == nil || listing.DirList.GetRemainingEntries() > 0 {
			return nil, cmp.Or(err, errWrongAnswer)
		}
		for _, file := range listing.DirList.PartialListing {
			for _, block := range file.Locations.GetBlocks() {
				found[block.B.GetBlockId()] = fileBlock{block, path.Join(folder, string(file.Path))}
			}
		}
	}
	return found, nil
}

// awaitNone returns when no block of the folders is such, or at the limit.
func (w *repairWatch) awaitNone(such func(*hdfspb.LocatedBlock) bool, folders []string) error {
	for began := time.Now(); len(folders) > 0 && time.Since(began) < repairLimit; {
		found, err := w.locate(folders[0])
		if err != nil {
			return err
		}
		if found.count(such) == 0 {
			folders = folders[1:]
		} else { // a slow repair is asked about less often
			time.Sleep(max(repairPoll, time.Since(began)/200))
		}
	}
	return nil
}

// awaitDead returns as soon as the master reports a dead worker.
func awaitDead(l *lab, master hdfspb.ClientNamenodeProtocolClient) (uuid string, err error) {
	for ; ; time.Sleep(repairPoll) {
		report, err := master.GetDatanodeReport(l.ctx, &hdfspb.GetDatanodeReportRequest{Type: hdfspb.DatanodeReportType_DEAD.Enum()})
		if err != nil {
			return "", err
		}
		if len(report.Di) > 0 {
			return report.Di[0].Id.GetDatanodeUuid(), nil
		}
	}
}

func (w *repairWatch) killAndTime(pid int) (r repairOutcome, err error) {
	if err := w.awaitNone(isShort, w.folders); err != nil {
		return r, err
	}
	before, err := w.locate(w.folders...)
	if short := before.count(isShort); err != nil || short > 0 {
		return r, cmp.Or(err, fmt.Errorf("%d blocks lack a replica from the start", short))
	}
	if err := kill([]int{pid}); err != nil {
		return r, err
	}
	syscall.Sync() // or a repair would share the disk with the writes before it
	log.Print("waiting until the worker is declared dead")
	dead, err := awaitDead(w.lab, w.master)
	if err != nil {
		return r, err
	}
	// Apache reports a worker dead up to five seconds before it acts on that, and offers its replicas until then.
	if err := w.awaitNone(isOn(dead), w.folders[:1]); err != nil {
		return r, err
	}
	if r.seconds, err = timed(func() error { return w.awaitNone(isShort, w.folders) }); err != nil {
		return r, err
	}
	after, err := w.locate(w.folders...)
	if err != nil {
		return r, err
	}
	r.lost = before.count(isOn(dead))
	if r.restored, err = w.checkCopies(before, after); err != nil {
		return r, err
	}
	if short := after.count(isShort); len(after) != len(before) || r.restored == 0 || r.restored+short != r.lost {
		err = fmt.Errorf("%d of %d blocks lost a replica; %d of %d have a new one, and %d lack one", r.lost, len(before), r.restored, len(after), short)
	}
	return r, err
}

// checkCopies reads each new replica from its worker, compares it with an old one, and returns how many there are.
func (w *repairWatch) checkCopies(before, after locations) (copies int, err error) {
	workers := &transfer.Client{Name: "bench", Timeout: time.Minute}
	defer workers.Close()
	for id, block := range after {
		isNew := func(node *hdfspb.DatanodeInfo) bool { return !isOn(node.Id.GetDatanodeUuid())(before[id].LocatedBlock) }
		copied := slices.IndexFunc(block.Locs, isNew)
		if copied < 0 {
			continue
		}
		if err := w.compare(workers, block, block.Locs[copied], block.Locs[(copied+1)%len(block.Locs)]); err != nil {
			return 0, fmt.Errorf("the new replica of block %d: %w", id, err)
		}
		copies++
	}
	return copies, nil
}

// compare locates the block again, since a listing has no tokens.
func (w *repairWatch) compare(workers *transfer.Client, block fileBlock, one, other *hdfspb.DatanodeInfo) error {
	found, err := w.master.GetBlockLocations(w.ctx, &hdfspb.GetBlockLocationsRequest{Src: &block.file, Offset: block.Offset, Length: new(uint64(1))})
	if err != nil || len(found.Locations.GetBlocks()) != 1 {
		return cmp.Or(err, errWrongAnswer)
	}
	got, err := w.digest(workers, one, found.Locations.Blocks[0])
	want, otherErr := w.digest(workers, other, found.Locations.Blocks[0])
	if err = cmp.Or(err, otherErr); err == nil && got != want {
		return errWrongAnswer
	}
	return err
}

func (w *repairWatch) digest(workers *transfer.Client, node *hdfspb.DatanodeInfo, block *hdfspb.LocatedBlock) (uint64, error) {
	replica, err := workers.Read(w.ctx, node, block, 0, int64(block.B.GetNumBytes()))
	if err != nil {
		return 0, err
	}
	defer replica.Close()
	hash := xxhash.New()
	_, err = replica.WriteTo(hash)
	return hash.Sum64(), err
}
