// Package supervisor runs programs so that none of their processes is left behind.
//
// Each program is the child of a supervisor: this same binary, started again
// under another name. Importing the package is all that a binary needs for
// that. When the program ends or is stopped, the supervisor kills what remains
// of its process group and, on Linux, every descendant that left the group. It
// does the same when its pipe from this process closes, so kill -9 here takes
// the programs along. A supervisor with no descendants left is used again.
package supervisor

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A supervisor takes a few megabytes, and a few milliseconds to start.
const (
	maxIdle  = 16
	idleLife = 30 * time.Second
)

// A Program is a process to start, in a session of its own, with nothing on its
// standard input and its output discarded.
type Program struct {
	Args      []string // the first is the executable's path
	Env       []string
	Dir       string
	User      *syscall.Credential // nil for this process's own
	Cgroup    string              // the folder of a cgroup v2 to start it in, if any
	KillDelay time.Duration       // between SIGTERM and SIGKILL
}

// The two ends exchange these. A start is answered by a pid and later an exit
// code, or by an error. A stop that comes too late is ignored.
type (
	order struct {
		Start  *Program
		Stop   bool
		Signal syscall.Signal
	}
	answer struct {
		Error    string
		PID      int
		ExitCode int
	}
)

// A Pool keeps supervisors between programs. The zero value is ready, and safe
// for concurrent use.
type Pool struct {
	mu   sync.Mutex
	idle []*handle
}

type handle struct {
	process *exec.Cmd
	pipe    io.Closer
	orders  *gob.Encoder
	answers *gob.Decoder
	retire  *time.Timer
}

// Run runs a program until it ends, stopping it if ctx ends first and passing
// signals on to its process group. OnStart is told the pid of its parent. When Run
// returns, all of its processes are gone. Death by a signal gives 128 plus the
// signal's number, as in a shell.
func (p *Pool) Run(ctx context.Context, program Program, signals <-chan syscall.Signal, onStart func(supervisor int)) (exitCode int, err error) {
	h, err := p.order(program)
	if err != nil {
		return 0, fmt.Errorf("start a supervisor: %w", err)
	}
	var started, ended answer
	if err := h.answers.Decode(&started); err != nil {
		return 0, h.lost()
	}
	if started.Error != "" {
		p.put(h)
		return 0, errors.New(started.Error)
	}
	onStart(h.process.Process.Pid)
	over := make(chan struct{})
	var relay sync.WaitGroup
	relay.Go(func() { h.relay(ctx, signals, over) })
	err = h.answers.Decode(&ended)
	close(over)
	relay.Wait() // or an order could reach the next program
	if err != nil {
		signalGroup(started.PID, syscall.SIGKILL)
		return 0, h.lost()
	}
	p.put(h)
	return ended.ExitCode, nil
}

// relay leaves it to Run to notice a dead supervisor.
func (h *handle) relay(ctx context.Context, signals <-chan syscall.Signal, over <-chan struct{}) {
	for {
		select {
		case signal := <-signals:
			_ = h.orders.Encode(order{Signal: signal})
		case <-ctx.Done():
			_ = h.orders.Encode(order{Stop: true})
			return
		case <-over:
			return
		}
	}
}

// order hands a program to an idle supervisor that is still alive, or to a new one.
func (p *Pool) order(program Program) (*handle, error) {
	for h := p.take(); h != nil; h = p.take() {
		if h.orders.Encode(order{Start: &program}) == nil {
			return h, nil
		}
		h.close()
	}
	h, err := spawn()
	if err != nil {
		return nil, err
	}
	if h.orders.Encode(order{Start: &program}) != nil {
		return nil, h.lost()
	}
	return h, nil
}

func spawn() (*handle, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	process := &exec.Cmd{
		Path: path, Args: []string{processName}, Env: []string{"GOMAXPROCS=1"}, Dir: "/", Stderr: os.Stderr,
		// A signal to the worker's whole group must not reach the one process that cleans up after it.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	in, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	return &handle{process: process, pipe: in, orders: gob.NewEncoder(in), answers: gob.NewDecoder(out)}, nil
}

func (h *handle) close() {
	h.pipe.Close()
	_ = h.process.Wait() // how it ended is in ProcessState
}

func (h *handle) lost() error {
	h.close()
	return fmt.Errorf("its supervisor process ended: %v", h.process.ProcessState)
}

func (p *Pool) take() *handle {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	h := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	h.retire.Stop()
	return h
}

func (p *Pool) put(h *handle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdle {
		h.close()
		return
	}
	p.idle = append(p.idle, h)
	h.retire = time.AfterFunc(idleLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, h); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			h.close()
		}
	})
}

// Close ends the idle supervisors. Call it once every Run has returned.
func (p *Pool) Close() {
	for h := p.take(); h != nil; h = p.take() {
		h.close()
	}
}
