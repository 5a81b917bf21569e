package ha

import (
	"context"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
)

func TestCallsThatAStopCutsShortAreRetried(t *testing.T) {
	group, err := consensus.Open(consensus.Config{FS: vfs.NewMem(), Dir: "/state"})
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	s, err := Run(group, func(*consensus.Term) (io.Closer, error) { return io.NopCloser(nil), nil })
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	connection, hangUp := context.WithCancel(t.Context())
	if err := s.Do(connection, func(io.Closer) error { hangUp(); return connection.Err() }); !ipc.Is(err, ipc.StandbyException) {
		t.Errorf("when the server stopped, a call got %v", err)
	}
	if err := s.Do(t.Context(), func(io.Closer) error { group.Close(); return io.ErrClosedPipe }); !ipc.Is(err, ipc.StandbyException) {
		t.Errorf("when the term ended, a call got %v", err)
	}
}
