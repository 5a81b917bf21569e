package namenode

import (
	"context"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/movepb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// moveAll serves [movepb.MoveAllMethod].
func (n *NameNode) moveAll(ctx context.Context, r *movepb.MoveAllRequest) (*movepb.MoveAllResponse, error) {
	if err := n.term.Require(consensus.CatalogFormat, "moving files in one step"); err != nil {
		return nil, ipc.Errorf(ipc.UnsupportedOperationException, "%v", err)
	}
	_, err := n.changeOnce(ctx, &pb.Command{Change: &pb.Command_MoveAll{MoveAll: r}})
	return &movepb.MoveAllResponse{}, err
}
