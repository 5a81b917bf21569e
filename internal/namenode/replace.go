package namenode

import (
	"context"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/compactpb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// replaceFiles serves [compactpb.ReplaceFilesMethod].
func (n *NameNode) replaceFiles(ctx context.Context, r *compactpb.ReplaceFilesRequest) (*compactpb.ReplaceFilesResponse, error) {
	err := n.term.Require(consensus.CatalogFormat, "howdah compact")
	switch {
	case err != nil || r.Merged == nil:
	case len(r.Old) > compactpb.MaxReplaced:
		err = ipc.Errorf(ipc.IllegalArgumentException, "%d files cannot be replaced at once; the limit is %d", len(r.Old), compactpb.MaxReplaced)
	default:
		_, err = n.changeOnce(ctx, &pb.Command{Change: &pb.Command_ReplaceFiles{ReplaceFiles: r}})
	}
	return &compactpb.ReplaceFilesResponse{}, err
}
