package executor

import (
	"context"
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// Frames are sent together until they amount to sendBytes, since many are small.
const sendBytes = 256 << 10

// A fetchError means that the fault lies with the executor that holds the input.
type fetchError struct {
	fetch wire.Fetch
	cause error
}

func (e *fetchError) Error() string {
	return fmt.Sprintf("fetch shuffle data from executor %d: %v", e.fetch.Executor, e.cause)
}

// ReadShuffle calls visit for each record of the task's input, in the order of the
// tasks that wrote them. The records' bytes never change.
func (t *Task) ReadShuffle(visit func(key, value []byte)) error {
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	peers := map[int]*wire.Conn{}
	visitFrame := func(frame shuffle.Frame) error {
		t.bytesRead.Add(int64(len(frame)))
		for len(frame) > 0 {
			var key, value []byte
			key, value, frame = frame.Next()
			visit(key, value)
		}
		return ctx.Err()
	}
	for _, fetch := range t.spec.Fetches {
		var err error
		if fetch.Executor == t.executor.ID {
			err = t.executor.shuffle.Read(fetch.Output, fetch.Buckets, visitFrame)
		} else {
			err = t.executor.fetch(ctx, peers, fetch, visitFrame)
		}
		if err != nil {
			return &fetchError{fetch, err}
		}
	}
	return nil
}

// fetch reads from another executor, over a connection that lasts as long as ctx.
func (e *executor) fetch(ctx context.Context, peers map[int]*wire.Conn, fetch wire.Fetch, visit func(shuffle.Frame) error) (err error) {
	peer := peers[fetch.Executor]
	if peer == nil {
		if peer, err = e.Secret.Dial(ctx, fetch.Address); err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { peer.Close() })
		peers[fetch.Executor] = peer
	}
	if err := wire.Send(peer, fetch); err != nil {
		return err
	}
	for patience := conf.JobSilence.Get(e.conf); ; {
		if err := peer.SetReadDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		frame, err := peer.ReceiveBytes()
		if err != nil || len(frame) == 0 {
			return err
		}
		if err := visit(frame); err != nil {
			return err
		}
	}
}

// serveShuffle answers another executor's fetches. It hangs up on any error,
// which makes the driver have the output made again.
func (e *executor) serveShuffle(peer *wire.Conn) {
	defer peer.Close()
	for {
		fetch, err := wire.Receive[wire.Fetch](peer)
		if err != nil {
			return
		}
		var batch [][]byte
		var batchBytes int
		err = e.shuffle.Read(fetch.Output, fetch.Buckets, func(frame shuffle.Frame) (err error) {
			batch = append(batch, frame)
			if batchBytes += len(frame); batchBytes >= sendBytes {
				err = peer.SendBytes(batch...)
				batch, batchBytes = nil, 0
			}
			return err
		})
		if err != nil || peer.SendBytes(append(batch, nil)...) != nil {
			return
		}
	}
}
