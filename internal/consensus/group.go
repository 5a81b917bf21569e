// Package consensus orders commands with Raft and applies them to one store.
//
// A command's result is returned only once the command is on disk. Commands
// that arrive together share one fsync. After a crash the store may be behind
// the log, and [Open] applies the rest again; so a [Machine] must be
// deterministic.
//
// A group has one member so far. It knows nothing of Hadoop.
package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/kv"
)

var (
	// ErrUnavailable means that this member does not lead. A command that gets it may
	// or may not have taken effect.
	ErrUnavailable = errors.New("this master is not serving")
	// ErrBusy means that the queue is full. The command has not taken effect.
	ErrBusy = errors.New("too many changes are waiting for the log")
)

const (
	maxQueuedCommands = 8192
	// MaxCommandBytes is the size of the largest command.
	MaxCommandBytes = 8 << 20
)

// A MachineID names a machine in the log, and so may never change.
type MachineID byte

// A Machine is a deterministic state machine with all its state in the store.
type Machine interface {
	// Apply returns the command's result. If that is an error, the command's
	// writes are undone.
	Apply(tx kv.Tx, command []byte) any
}

// Config says where a group keeps its data and what it runs.
type Config struct {
	FS       vfs.FS // by default the real one
	Dir      string
	Machines map[MachineID]Machine
	Log      *slog.Logger

	trimAfterBytes int64
}

// A Group is this process's member of a Raft group. It is safe for concurrent use.
type Group struct {
	store     *kv.Store
	term      uint64
	proposals chan *proposal
	stop      chan struct{}
	done      chan struct{}
	err       error // why the member stopped; set before done is closed

	readers  sync.RWMutex // held by readers, so that Close waits for them
	stopOnce sync.Once
}

type proposal struct {
	entry  []byte
	result chan any
}

// Open starts the member in config.Dir, which it creates if need be, and
// returns once every command in its log is applied.
func Open(config Config) (*Group, error) {
	if config.FS == nil {
		config.FS = vfs.Default
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.trimAfterBytes = cmp.Or(config.trimAfterBytes, 16<<20)
	m, err := openMember(config)
	if err != nil {
		return nil, err
	}
	g := &Group{
		store:     m.store,
		term:      m.node.BasicStatus().GetTerm(),
		proposals: make(chan *proposal, maxQueuedCommands),
		stop:      make(chan struct{}),
		done:      make(chan struct{}),
	}
	go func() {
		defer close(g.done)
		g.err = m.run(g.proposals, g.stop)
	}()
	return g, nil
}

// Propose logs a command and returns what its machine made of it; a result that
// is an error is returned as the error. If ctx ends first, the command may
// still take effect.
func (g *Group) Propose(ctx context.Context, machine MachineID, command []byte) (any, error) {
	if len(command) > MaxCommandBytes {
		return nil, fmt.Errorf("a change of %d bytes is over the limit of %d", len(command), MaxCommandBytes)
	}
	p := &proposal{entry: newEntry(machine, command), result: make(chan any, 1)}
	select {
	case g.proposals <- p:
	case <-g.done:
		return nil, ErrUnavailable
	default:
		return nil, ErrBusy
	}
	select {
	case result := <-p.result:
		if err, failed := result.(error); failed {
			return nil, err
		}
		return result, nil
	case <-g.done:
		return nil, ErrUnavailable
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Read calls read with a state that holds every command whose result has been
// returned. A sole member cannot be deposed, so it need ask nobody first. Read
// must not be called from inside read.
func (g *Group) Read(_ context.Context, read func(kv.Reader) error) error {
	g.readers.RLock()
	defer g.readers.RUnlock()
	select {
	case <-g.done:
		return ErrUnavailable
	default:
		return g.store.View(read)
	}
}

// Flush writes the store out, so that a restart has nothing to replay.
func (g *Group) Flush(ctx context.Context) error {
	return g.Read(ctx, func(kv.Reader) error { return g.store.Flush() })
}

// Done is closed when the member has stopped, by Close or because its disk failed.
func (g *Group) Done() <-chan struct{} { return g.done }

// Err waits for Done and returns the failure, if there was one.
func (g *Group) Err() error {
	<-g.done
	return g.err
}

// Close stops the member.
func (g *Group) Close() (err error) {
	g.stopOnce.Do(func() {
		close(g.stop)
		if g.Err() == nil {
			err = g.store.Flush()
		}
		g.readers.Lock()
		defer g.readers.Unlock()
		err = errors.Join(err, g.store.Close())
	})
	return err
}
