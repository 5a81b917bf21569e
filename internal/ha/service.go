// Package ha is what Hadoop calls high availability: a service that runs on
// whichever master leads, and that the other masters send their callers on from.
//
// A service is made anew for each term, so nothing in its memory can be left
// from before another master led. It need not know that there are others.
package ha

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
)

// electionWait is how long a call is held while no master is known to lead.
// Clients sleep between their tries, so holding answers them sooner.
const electionWait = time.Second

// errStandby begins as Apache's message does, which some clients look for.
var errStandby = ipc.Errorf(ipc.StandbyException, "Operation category READ is not supported in state standby: this master does not lead")

// A Service has a T while this master leads. It is safe for concurrent use.
type Service[T io.Closer] struct {
	group   *consensus.Group
	current atomic.Pointer[tenure[T]]
	stop    context.CancelFunc
	done    chan struct{}
	err     error // set before done is closed
}

// A tenure is the service in one term or, with no term, the time between two.
type tenure[T any] struct {
	term    *consensus.Term
	service T
	over    chan struct{} // closed when the next has taken its place

	calls  sync.RWMutex // held by calls, so that the service is closed after them
	tables sync.Map     // its methods, by the address of the function that lists them
}

// Run calls start at the beginning of each term, and closes its result when the
// term is over and its calls have returned. If start fails in a term that goes
// on, the service stops: see [Service.Done]. A sole master's service has started
// when Run returns.
func Run[T io.Closer](group *consensus.Group, start func(*consensus.Term) (T, error)) (*Service[T], error) {
	ctx, stop := context.WithCancel(context.Background())
	s := &Service[T]{group: group, stop: stop, done: make(chan struct{})}
	before := &tenure[T]{over: make(chan struct{})}
	s.current.Store(before)
	go func() {
		defer close(s.done)
		group.Lead(ctx, func(term *consensus.Term) {
			if s.err = s.serve(term, start); s.err != nil {
				stop()
			}
		})
	}()
	if group.Alone() {
		select {
		case <-before.over:
		case <-s.done:
			return nil, errors.Join(s.err, consensus.ErrUnavailable)
		}
	}
	return s, nil
}

func (s *Service[T]) serve(term *consensus.Term, start func(*consensus.Term) (T, error)) error {
	service, err := start(term)
	if err != nil {
		if term.Err() != nil || ipc.Is(err, ipc.StandbyException) {
			return nil
		}
		return err
	}
	t := &tenure[T]{term: term, service: service, over: make(chan struct{})}
	close(s.current.Swap(t).over)
	<-term.Done()
	close(s.current.Swap(&tenure[T]{over: make(chan struct{})}).over)
	t.calls.Lock()
	defer t.calls.Unlock()
	return service.Close()
}

// Current returns the service if this master leads.
func (s *Service[T]) Current() (service T, leads bool) {
	t := s.current.Load()
	return t.service, t.term != nil && t.term.Err() == nil
}

// Do calls use with the service, once any election is over. It fails with a
// StandbyException if another master leads, or if use fails as the term ends.
// The term's end waits for use, which must therefore not outlast it for long.
func (s *Service[T]) Do(ctx context.Context, use func(T) error) error {
	t, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer t.calls.RUnlock()
	return t.verdict(ctx, use(t.service))
}

// Methods serves a protocol from the service of the moment, as Do does. List is
// called once for each term, and once with a zero T to learn the methods' names.
func (s *Service[T]) Methods(list func(T) []proto.Method) []proto.Method {
	var none T
	methods := list(none)
	position := map[string]int{}
	for i, method := range methods {
		position[method.Name] = i
	}
	// A list need not have the same order each time.
	listInOrder := func(service T) []proto.Method {
		ordered := make([]proto.Method, len(methods))
		for _, method := range list(service) {
			ordered[position[method.Name]] = method
		}
		return ordered
	}
	for i := range methods {
		methods[i].Call = func(ctx context.Context, request proto.Message) (proto.Message, error) {
			t, err := s.enter(ctx)
			if err != nil {
				return nil, err
			}
			defer t.calls.RUnlock()
			table, listed := t.tables.Load(&list)
			if !listed {
				table, _ = t.tables.LoadOrStore(&list, listInOrder(t.service))
			}
			response, err := table.([]proto.Method)[i].Call(ctx, request)
			return response, t.verdict(ctx, err)
		}
	}
	return methods
}

// enter returns a tenure that has a term, with its calls held.
func (s *Service[T]) enter(ctx context.Context) (*tenure[T], error) {
	var patience <-chan time.Time
	for {
		t := s.current.Load()
		if t.term != nil && t.calls.TryRLock() {
			if t.term.Err() == nil {
				return t, nil
			}
			t.calls.RUnlock()
		}
		following, changed := s.group.Following()
		if following {
			return nil, errStandby
		}
		if patience == nil {
			patience = time.After(electionWait)
		}
		select {
		case <-t.over:
		case <-changed:
		case <-patience:
			return nil, errStandby
		case <-s.done:
			return nil, errStandby
		case <-ctx.Done():
			return nil, errStandby
		}
	}
}

// verdict blames a failure on the term's end if it has ended: the next leader may do
// better. So too if the call's context has ended, as it does when the server stops.
func (t *tenure[T]) verdict(ctx context.Context, err error) error {
	if err != nil && (t.term.Err() != nil || ctx.Err() != nil) {
		return errStandby
	}
	return err
}

// Done is closed when the service has stopped for good.
func (s *Service[T]) Done() <-chan struct{} { return s.done }

// Err waits for Done and returns the failure of the service or its group, if there was one.
func (s *Service[T]) Err() error {
	<-s.done
	select {
	case <-s.group.Done():
		return errors.Join(s.err, s.group.Err())
	default:
		return s.err
	}
}

// Close stops the service. Close the RPC server first, and the group after.
func (s *Service[T]) Close() error {
	s.stop()
	<-s.done
	return s.err
}
