package ha

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
)

func start(t *testing.T) (*consensus.Group, *Service[io.Closer]) {
	group, err := consensus.Open(consensus.Config{FS: vfs.NewMem(), Dir: "/state"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { group.Close() })
	s, err := Run(group, func(*consensus.Term) (io.Closer, error) { return io.NopCloser(nil), nil })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return group, s
}

func TestMethodsAreMatchedByName(t *testing.T) {
	_, s := start(t)
	names := []string{"a", "b"}
	methods := s.Methods(func(io.Closer) (list []proto.Method) {
		slices.Reverse(names)
		for _, name := range names {
			list = append(list, proto.Method{Name: name, Call: func(context.Context, proto.Message) (proto.Message, error) { return nil, errors.New(name) }})
		}
		return list
	})
	for _, method := range methods {
		if _, err := method.Call(t.Context(), nil); err.Error() != method.Name {
			t.Errorf("a call of %s reached %v", method.Name, err)
		}
	}
}

func TestCallsThatAStopCutsShortAreRetried(t *testing.T) {
	group, s := start(t)
	connection, hangUp := context.WithCancel(t.Context())
	if err := s.Do(connection, func(io.Closer) error { hangUp(); return connection.Err() }); !ipc.Is(err, ipc.StandbyException) {
		t.Errorf("when the server stopped, a call got %v", err)
	}
	if err := s.Do(t.Context(), func(io.Closer) error { group.Close(); return io.ErrClosedPipe }); !ipc.Is(err, ipc.StandbyException) {
		t.Errorf("when the term ended, a call got %v", err)
	}
}
