package hdfs

import (
	"context"

	"github.com/howdah-dev/howdah/internal/proto/movepb"
)

// A Move is one rename of [Client.MoveAll].
type Move struct {
	From, To string
	// Entries moves what is in the directory From, which may be missing, into the
	// directory To. Names that start with "_" or "." stay, as jobs and queries ignore them.
	Entries bool
}

// MoveAll makes renames in order and in one step: all of them, or none. It makes
// missing directories, never overwrites, and moves up to 100,000 entries, whose
// old and new paths may take 64 MiB. Apache Hadoop gives [errors.ErrUnsupported].
func (c *Client) MoveAll(ctx context.Context, moves []Move) error {
	if len(moves) == 0 {
		return nil
	}
	request := &movepb.MoveAllRequest{}
	for _, m := range moves {
		request.Moves = append(request.Moves, &movepb.Move{Src: *c.abs(m.From), Dst: *c.abs(m.To), Entries: m.Entries})
	}
	return pathError("move files, starting with", moves[0].From, c.connection.Invoke(ctx, movepb.MoveAllMethod, request, &movepb.MoveAllResponse{}))
}
