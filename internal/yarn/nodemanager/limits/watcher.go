package limits

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// secondLook is the pause before a container that seems too large is measured
// again. Between fork and exec, a child seems to double its parent.
const secondLook = 50 * time.Millisecond

// A watcher measures every container in one pass over /proc, for as long as there are any.
type watcher struct {
	Config

	mu      sync.Mutex
	watched map[*tree]bool // true for one that was too large at the last look
	running bool
}

type tree struct {
	watcher    *watcher
	limitBytes int64
	kill       func()
	supervisor int
	fatalBytes int64 // what it was killed for
}

func (w *watcher) Fence(_ string, size yarn.Resource, kill func()) (Fence, error) {
	return &tree{watcher: w, limitBytes: size.MemoryMB << 20, kill: kill}, nil
}

func (t *tree) Cgroup() string { return "" }

func (t *tree) Started(supervisor int) {
	w := t.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	t.supervisor, w.watched[t] = supervisor, false
	if w.Memory && !w.running {
		w.running = true
		time.AfterFunc(w.Interval, w.look)
	}
}

func (t *tree) Close() (usedBytes int64, overMemory bool) {
	t.watcher.mu.Lock()
	defer t.watcher.mu.Unlock()
	delete(t.watcher.watched, t)
	return t.fatalBytes, t.fatalBytes > 0
}

func (w *watcher) look() {
	w.mu.Lock()
	trees := maps.Clone(w.watched)
	w.running = len(trees) > 0
	w.mu.Unlock()
	if len(trees) == 0 {
		return
	}
	children, pause := processesByParent(), w.Interval
	for t, suspect := range trees {
		used := t.measure(children)
		w.mu.Lock()
		if _, alive := w.watched[t]; alive && suspect && used > t.limitBytes {
			t.fatalBytes = used
			delete(w.watched, t)
			t.kill()
		} else if alive {
			if w.watched[t] = used > t.limitBytes; w.watched[t] {
				pause = secondLook
			}
		}
		w.mu.Unlock()
	}
	time.AfterFunc(pause, w.look)
}

type process struct {
	pid           int
	residentBytes int64
}

func processesByParent() map[int][]process {
	all, _ := procfs.AllProcs() // only Linux has them
	children := map[int][]process{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil { // it may have ended
			children[stat.PPID] = append(children[stat.PPID], process{stat.PID, int64(stat.ResidentMemory())})
		}
	}
	return children
}

// measure gives an upper bound if that is within the limit. Else it counts as a
// cgroup would: shared pages once, and files' pages, which can be dropped, not at all.
func (t *tree) measure(children map[int][]process) (usedBytes int64) {
	family := children[t.supervisor]
	delete(children, t.supervisor) // the list was not read in one instant, so it could hold a cycle
	for i := 0; i < len(family); i++ {
		family, usedBytes = append(family, children[family[i].pid]...), usedBytes+family[i].residentBytes
		delete(children, family[i].pid)
	}
	if usedBytes <= t.limitBytes {
		return usedBytes
	}
	for _, p := range family {
		if kB, err := numbers(fmt.Sprintf("/proc/%d/smaps_rollup", p.pid)); err == nil {
			usedBytes += (kB["Pss"]-kB["Pss_File"])<<10 - p.residentBytes
		}
	}
	return usedBytes
}
