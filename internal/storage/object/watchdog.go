package object

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"sync"
	"time"
)

// A watchdog ends a request that makes no progress. Time in which nobody is reading its reply does not count.
type watchdog struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration

	mu   sync.Mutex
	sent io.Reader // the request's body, until the request has ended
}

func newWatchdog(ctx context.Context, patience time.Duration) *watchdog {
	d := &watchdog{patience: cmp.Or(max(patience, 0), math.MaxInt64)}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	d.timer = time.AfterFunc(d.patience, func() { d.cancel(fmt.Errorf("the store was silent for %s", patience)) })
	return d
}

func (d *watchdog) explain(err error) error { return cmp.Or(context.Cause(d.ctx), err) }

// end also takes the request's body back. A transport may go on reading one after
// an early reply, when its buffer is already being filled with something else.
func (d *watchdog) end() {
	d.cancel(nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sent = nil
	d.timer.Stop()
}

func (d *watchdog) watchRequest(body io.Reader) io.ReadCloser {
	d.sent = body
	return io.NopCloser(requestBody{d})
}

type requestBody struct{ *watchdog }

func (b requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent == nil {
		return 0, io.ErrClosedPipe
	}
	b.timer.Reset(b.patience)
	return b.sent.Read(p)
}

func (d *watchdog) watchReply(body io.ReadCloser) io.ReadCloser {
	d.timer.Stop()
	return replyBody{d, body}
}

type replyBody struct {
	*watchdog
	body io.ReadCloser
}

func (b replyBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.patience)
	defer b.timer.Stop()
	n, err := b.body.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // as io.Reader defines it
		err = b.explain(err)
	}
	return n, err
}

func (b replyBody) Close() error {
	defer b.end()
	return b.body.Close()
}
