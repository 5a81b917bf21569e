package executor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// Frames are sent together until they amount to sendBytes, since many are small.
const sendBytes = 256 << 10

// A fetchError means that the fault lies with the executor that holds the input.
type fetchError struct {
	output wire.Output
	cause  error
}

func (e *fetchError) Error() string {
	return fmt.Sprintf("fetch data from executor %d: %v", e.output.Executor, e.cause)
}

// An Input reads the output of earlier tasks a bucket at a time, and each bucket in
// the order of those tasks. Frames never change. A failure ends the task.
type Input struct {
	*wire.Input
	task  *Task
	next  int
	peers map[int]*peer
}

// A peer is another executor, which is sending its share of an input.
type peer struct {
	conn  *wire.Conn
	fetch wire.Fetch
}

// Input starts reading one of the inputs of the task's root.
func (t *Task) Input(side int) *Input { return t.open(&t.spec.Inputs[side]) }

// ReadInput passes visit all the frames of an input. Unlike the rest of a task, it
// may be used on any goroutine; its error must become the task's.
func (t *Task) ReadInput(spec *wire.Input, visit func(shuffle.Frame) error) error {
	in, err := t.connect(spec)
	for err == nil && in.More() {
		err = in.readBucket(visit)
	}
	return err
}

func (t *Task) open(spec *wire.Input) *Input {
	in, err := t.connect(spec)
	t.Check(err)
	return in
}

func (t *Task) connect(spec *wire.Input) (*Input, error) {
	in := &Input{Input: spec, task: t, next: spec.Buckets.First, peers: map[int]*peer{}}
	for _, output := range spec.Outputs {
		if output.Executor == t.executor.ID {
			continue
		}
		if in.peers[output.Executor] == nil {
			in.peers[output.Executor] = &peer{fetch: wire.Fetch{Buckets: spec.Buckets}}
		}
		fetch := &in.peers[output.Executor].fetch
		fetch.Attempts = append(fetch.Attempts, output.Attempt)
	}
	for id, p := range in.peers {
		if err := t.ask(p, spec.Peers[id]); err != nil {
			return nil, &fetchError{wire.Output{Executor: id, Attempt: p.fetch.Attempts[0]}, err}
		}
	}
	return in, nil
}

// ask sends a fetch, over a connection that lasts as long as the task.
func (t *Task) ask(p *peer, address string) (err error) {
	if p.conn, err = t.executor.Secret.Dial(t.ctx, address); err != nil {
		return err
	}
	context.AfterFunc(t.ctx, func() { p.conn.Close() })
	p.fetch.Packed = t.executor.shuffle.Compression.Wanted(crossesNetwork(p.conn))
	return wire.Send(p.conn, p.fetch)
}

func crossesNetwork(conn net.Conn) bool {
	here, _ := conn.LocalAddr().(*net.TCPAddr)
	there, _ := conn.RemoteAddr().(*net.TCPAddr)
	return here != nil && there != nil && !there.IP.IsLoopback() && !there.IP.Equal(here.IP)
}

// More reports whether a bucket is left.
func (in *Input) More() bool { return in.next < in.Buckets.End }

// ReadBucket passes visit the frames of the next bucket.
func (in *Input) ReadBucket(visit func(shuffle.Frame)) {
	in.task.Check(in.readBucket(func(frame shuffle.Frame) error {
		visit(frame)
		return nil
	}))
}

func (in *Input) readBucket(visit func(shuffle.Frame) error) (stopped error) {
	t := in.task
	visitFrame := func(frame shuffle.Frame) error {
		t.noteRead(len(frame))
		if stopped = t.ctx.Err(); stopped == nil {
			stopped = visit(frame)
		}
		return stopped
	}
	for _, output := range in.Outputs {
		var err error
		if p := in.peers[output.Executor]; p != nil {
			err = p.receive(conf.JobSilence.Get(t.executor.conf), visitFrame)
		} else {
			err = t.executor.shuffle.Read(output.Attempt, in.next, visitFrame)
		}
		if err != nil {
			return cmp.Or[error](stopped, &fetchError{output, err})
		}
	}
	in.next++
	return nil
}

// ReadAll passes visit the frames of all the buckets that are left.
func (in *Input) ReadAll(visit func(shuffle.Frame)) {
	for in.More() {
		in.ReadBucket(visit)
	}
}

// receive reads one bucket of one output.
func (p *peer) receive(patience time.Duration, visit func(shuffle.Frame) error) error {
	for {
		if err := p.conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		frame, err := p.conn.ReceiveBytes()
		if err != nil || len(frame) == 0 {
			return err
		}
		if last := len(frame) - 1; p.fetch.Packed && frame[last] == 0 {
			frame = frame[:last]
		} else if p.fetch.Packed {
			frame, err = shuffle.Unpack(frame[:last])
		}
		if err == nil {
			err = visit(frame)
		}
		if err != nil {
			return err
		}
	}
}

// serveShuffle answers another executor's fetch. It hangs up on any error, which
// makes the driver have the output made again.
func (e *executor) serveShuffle(conn *wire.Conn) {
	defer conn.Close()
	fetch, err := wire.Receive[wire.Fetch](conn)
	if err != nil {
		return
	}
	out := sender{conn: conn, packed: fetch.Packed}
	defer out.flush() // if this fails, the reader finds its input cut short, at the output that is to blame
	for bucket := fetch.Buckets.First; bucket < fetch.Buckets.End; bucket++ {
		for _, attempt := range fetch.Attempts {
			if e.shuffle.Read(attempt, bucket, out.add) != nil || out.add(nil) != nil {
				return
			}
		}
	}
}

type sender struct {
	conn   *wire.Conn
	packed bool
	packer shuffle.Packer
	batch  [][]byte
	bytes  int
}

func (s *sender) add(frame shuffle.Frame) error {
	if s.packed && frame != nil {
		data, packed := s.packer.Pack(frame)
		frame = append(append(make([]byte, 0, len(data)+1), data...), 0)
		if packed {
			frame[len(data)] = 1
		}
	}
	s.batch = append(s.batch, frame)
	const messageBytes = 256 // counted for each, to bound a batch of empty ones
	if s.bytes += len(frame) + messageBytes; s.bytes < sendBytes {
		return nil
	}
	return s.flush()
}

func (s *sender) flush() error {
	batch := s.batch
	s.batch, s.bytes = nil, 0
	return s.conn.SendBytes(batch...)
}
