package nodemanager

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// A retention removes the logs of ended applications, when they are too old or too many.
type retention struct {
	dir    string
	maxAge time.Duration
	most   int
	remove func(path string)

	mu     sync.Mutex
	ended  []endedLogs // oldest first
	timer  *time.Timer
	closed bool
}

type endedLogs struct {
	application string
	at          time.Time
}

// retain takes charge of dir. The logs already there count as ended when their
// folder last changed, but none is removed before the first expire or release.
func retain(dir string, maxAge time.Duration, most int, remove func(string)) (*retention, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	r := &retention{dir: dir, maxAge: maxAge, most: max(most, 0), remove: remove}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			r.ended = append(r.ended, endedLogs{entry.Name(), info.ModTime()})
		}
	}
	slices.SortFunc(r.ended, func(a, b endedLogs) int { return a.at.Compare(b.at) })
	r.timer = time.AfterFunc(math.MaxInt64, r.expire)
	return r, nil
}

// keep spares the logs of an application that was here before a restart and is
// here again. It waits for any removal that is under way.
func (r *retention) keep(application string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = slices.DeleteFunc(r.ended, func(e endedLogs) bool { return e.application == application })
}

func (r *retention) release(application string) {
	r.mu.Lock()
	r.ended = append(r.ended, endedLogs{application, time.Now()})
	r.mu.Unlock()
	r.expire()
}

func (r *retention) expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; len(r.ended) > 0 && !r.closed; r.ended = r.ended[1:] {
		if left := r.maxAge - time.Since(r.ended[0].at); left > 0 && len(r.ended) <= r.most {
			r.timer.Reset(left)
			return
		}
		r.remove(filepath.Join(r.dir, r.ended[0].application))
	}
}

func (r *retention) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.timer.Stop()
}
