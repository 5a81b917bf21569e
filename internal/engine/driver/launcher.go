package driver

import (
	"context"
	"runtime"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// A Launcher starts executors somewhere, and tells the [Pool] what becomes of
// them. Launch and Stop must not block, nor call the pool before they return.
type Launcher interface {
	// Open is called before the first Launch, until it succeeds.
	Open(context.Context, *Pool) (Capacity, error)
	Launch(executor int, near Place)
	// Stop ends an executor that has stopped answering.
	Stop(executor int)
	// Close is called once, if Open succeeded.
	Close(Outcome) error
}

// Capacity is what a launcher can offer.
type Capacity struct {
	// Even a small input is spread over MinExecutors, and no input over more than MaxExecutors.
	MinExecutors, MaxExecutors int
	Slots                      int // of each executor
	SlotMemoryBytes            int64
}

// A Place is a machine that holds some of the input. The zero value is anywhere.
type Place struct{ Host, Rack string }

// An Outcome is how a job ended.
type Outcome struct {
	Err                 error
	TasksDoneByExecutor map[int]int
}

// InProcess returns the launcher that runs one executor inside the driver's process.
func InProcess(c *conf.Conf) Launcher { return &inProcess{conf: c} }

type inProcess struct {
	conf *conf.Conf
	pool *Pool
}

func (l *inProcess) Open(_ context.Context, pool *Pool) (Capacity, error) {
	l.pool = pool
	slots := conf.JobSlots.Get(l.conf)
	if slots <= 0 {
		slots = runtime.GOMAXPROCS(0)
	}
	return Capacity{MinExecutors: 1, MaxExecutors: 1, Slots: slots, SlotMemoryBytes: conf.JobSlotMemory.Get(l.conf)}, nil
}

func (l *inProcess) Launch(id int, _ Place) {
	ours, theirs := wire.Pipe()
	go l.pool.Connected(ours)
	go func() {
		if err := executor.Serve(theirs, executor.Config{ID: id}); err != nil {
			l.pool.Exited(id, err.Error())
		}
	}()
}

func (l *inProcess) Stop(int)            {}
func (l *inProcess) Close(Outcome) error { return nil }
