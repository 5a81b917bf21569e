package hdfs

import (
	"context"
	"sync"
	"time"
)

// renewInterval leaves room for two failures within the minute after which
// another writer may take a file over.
const renewInterval = 20 * time.Second

// lease keeps the client's right to the files that it is writing.
type lease struct {
	renew func(context.Context) error

	mu      sync.Mutex
	writers map[uint64]int // how many each file has
	timer   *time.Timer    // set while a renewal is due or under way
	closed  bool
}

func (l *lease) acquire(file uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writers == nil {
		l.writers = map[uint64]int{}
	}
	if l.writers[file]++; l.timer == nil && !l.closed {
		l.timer = time.AfterFunc(renewInterval, l.tick)
	}
}

func (l *lease) release(file uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writers[file]--; l.writers[file] == 0 {
		delete(l.writers, file)
	}
}

func (l *lease) isWriting(file uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writers[file] > 0
}

func (l *lease) tick() {
	l.mu.Lock()
	if len(l.writers) == 0 || l.closed {
		l.timer = nil
		l.mu.Unlock()
		return
	}
	l.timer.Reset(renewInterval)
	l.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), renewInterval)
	defer cancel()
	_ = l.renew(ctx) // if the lease is lost, each writer's next call to the NameNode says so
}

func (l *lease) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.timer != nil {
		l.timer.Stop()
	}
}
