package simulation

import (
	"iter"
	"math/rand/v2"
	"slices"
)

// A scheduler runs processes one at a time, in an order that the seed decides.
// Each is a coroutine, so that it can be written as straight-line code.
type scheduler struct {
	random    *rand.Rand
	tick      int
	processes []*process
	running   *process
}

type process struct {
	ready  func() bool // nil once it has ended
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// stopped unwinds a process that is waiting when the simulation ends.
type stopped struct{}

func (s *scheduler) spawn(run func()) {
	p := &process{ready: func() bool { return true }}
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			p.ready = nil
			if cause := recover(); cause != nil && cause != (stopped{}) {
				panic(cause)
			}
		}()
		p.yield = yield
		run()
	})
	s.processes = append(s.processes, p)
}

// runReady gives a turn to each process that can go on.
func (s *scheduler) runReady() {
	for _, i := range s.random.Perm(len(s.processes)) {
		if s.running = s.processes[i]; s.running.ready() {
			s.running.resume()
		}
	}
	s.processes = slices.DeleteFunc(s.processes, func(p *process) bool { return p.ready == nil })
}

// until suspends the running process while ready is false.
func (s *scheduler) until(ready func() bool) {
	if p := s.running; !ready() {
		if p.ready = ready; !p.yield(struct{}{}) {
			panic(stopped{})
		}
	}
}

// within is until for a limited time, and reports whether ready came true.
func (s *scheduler) within(ticks int, ready func() bool) bool {
	deadline := s.tick + ticks
	s.until(func() bool { return ready() || s.tick >= deadline })
	return ready()
}

func (s *scheduler) sleep(ticks int) { s.within(ticks, func() bool { return false }) }

func (s *scheduler) stopAll() {
	for _, p := range s.processes {
		p.stop()
	}
}
