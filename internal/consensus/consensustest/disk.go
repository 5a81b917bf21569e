package consensustest

import (
	"errors"
	"math/rand/v2"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrPowerCut is what a [Disk] answers once its fuse has burnt down.
var ErrPowerCut = errors.New("the power is cut")

// A Disk is in memory, and can lose power in the middle of a write. Unlike
// Pebble's own partial crashes, which follow map order, it replays from a seed.
type Disk struct {
	vfs.FS
	random *rand.Rand
	fuse   int // changes until the cut; 0 is never, and below that it is cut
}

// NewDisk returns an empty disk.
func NewDisk(random *rand.Rand) *Disk { return &Disk{FS: vfs.NewCrashableMem(), random: random} }

// CutAfter has the power fail during the n-th change from now.
func (d *Disk) CutAfter(n int) {
	if d.fuse == 0 {
		d.fuse = n
	}
}

// Restart returns what is left after a loss of power: what was synced, and perhaps the rest.
func (d *Disk) Restart() *Disk {
	kept := vfs.CrashCloneCfg{UnsyncedDataPercent: 100 * d.random.IntN(2), RNG: rand.New(rand.NewPCG(0, 0))}
	return &Disk{FS: d.FS.(*vfs.MemFS).CrashClone(kept), random: d.random}
}

func (d *Disk) change(do func() error) error {
	if d.fuse == 1 || d.fuse < 0 {
		d.fuse = -1
		return ErrPowerCut
	}
	d.fuse = max(d.fuse-1, 0)
	return do()
}

// Rename implements [vfs.FS].
func (d *Disk) Rename(from, to string) error {
	return d.change(func() error { return d.FS.Rename(from, to) })
}

// RemoveAll implements [vfs.FS].
func (d *Disk) RemoveAll(name string) error {
	return d.change(func() error { return d.FS.RemoveAll(name) })
}

// Create implements [vfs.FS].
func (d *Disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.Create(name, category)
	return file{f, d}, err
}

// OpenDir implements [vfs.FS].
func (d *Disk) OpenDir(name string) (vfs.File, error) {
	f, err := d.FS.OpenDir(name)
	return file{f, d}, err
}

type file struct {
	vfs.File
	disk *Disk
}

func (f file) Sync() error     { return f.disk.change(f.File.Sync) }
func (f file) SyncData() error { return f.disk.change(f.File.SyncData) }

// WriteAt tears the write during which the power fails: some part of it lands.
func (f file) WriteAt(p []byte, offset int64) (n int, err error) {
	if f.disk.fuse == 1 {
		from := f.disk.random.IntN(len(p)+1) * f.disk.random.IntN(2)
		to := from + f.disk.random.IntN(len(p)-from+1)
		_, _ = f.File.WriteAt(p[from:to], offset+int64(from)) // memory does not fail
	}
	return len(p), f.disk.change(func() error { _, err := f.File.WriteAt(p, offset); return err })
}
