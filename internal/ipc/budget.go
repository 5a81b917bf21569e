package ipc

import (
	"bufio"
	"container/list"
	"context"
	"encoding/binary"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxLogins are under way at once. Each holds a read buffer and a login
	// frame at most, so callers that we do not know yet hold 80 MiB.
	maxLogins = 1024
	// loginGrace is how long a login is safe from being dropped for a newer one.
	loginGrace = 2 * time.Second

	// maxLargeCallBytes is for users' calls that do not fit a read buffer, from
	// their first byte to their answer. Further ones wait unread.
	maxLargeCallBytes = 2 * MaxFrameBytes
	// largeFrameTimeout is how long such a call may take to arrive.
	largeFrameTimeout = time.Minute
)

// A lobby holds the connections that have not logged in, oldest first.
type lobby struct {
	mu      sync.Mutex
	waiting list.List
}

type arrival struct {
	conn net.Conn
	at   time.Time
}

// enter waits for room, which it makes by closing a connection that has had its time.
func (l *lobby) enter(conn net.Conn) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.waiting.Len() >= maxLogins {
		if oldest := l.waiting.Front(); time.Since(oldest.Value.(arrival).at) > loginGrace {
			go l.waiting.Remove(oldest).(arrival).conn.Close() // TLS may block in Close
			continue
		}
		l.mu.Unlock()
		time.Sleep(time.Millisecond)
		l.mu.Lock()
	}
	place := l.waiting.PushBack(arrival{conn, time.Now()})
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting.Remove(place)
	}
}

func nothingHeld() {}

// readBudgeted reads a frame. If it is large its bytes are taken from budget
// until release is called. The cluster's own processes never wait.
func (c *serverConn) readBudgeted(ctx context.Context, in *bufio.Reader, budget *semaphore.Weighted) (f frame, release func(), err error) {
	prefix, err := in.Peek(4)
	if err != nil {
		return nil, nothingHeld, err
	}
	size := int64(binary.BigEndian.Uint32(prefix))
	if size <= readBufferBytes || size > MaxFrameBytes || c.caller.Owner {
		f, err = readFrame(in, MaxFrameBytes)
		return f, nothingHeld, err
	}
	if err := budget.Acquire(ctx, size); err != nil {
		return nil, nothingHeld, err
	}
	giveBack := sync.OnceFunc(func() { budget.Release(size) })
	stop := context.AfterFunc(ctx, giveBack) // whichever way the connection ends
	slow := time.AfterFunc(largeFrameTimeout, func() { c.conn.Close() })
	defer slow.Stop()
	f, err = readFrame(in, MaxFrameBytes)
	return f, func() { stop(); giveBack() }, err
}

// wrappedFrames reads the frames that carry a protected connection. They have a
// budget of their own, since the call inside one also waits for its share.
func (c *serverConn) wrappedFrames(ctx context.Context) func() (frame, error) {
	in, release := c.in, nothingHeld
	return func() (f frame, err error) {
		release()
		f, release, err = c.readBudgeted(ctx, in, c.wrappedBytes)
		return f, err
	}
}
