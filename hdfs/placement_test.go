package hdfs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

// offeringMaster places each block on the first of its workers that is not excluded.
type offeringMaster []*hdfspb.DatanodeInfo

func (m offeringMaster) Invoke(_ context.Context, _ string, request, response proto.Message) error {
	r, adds := request.(*hdfspb.AddBlockRequest)
	if !adds {
		return nil
	}
	i := slices.IndexFunc(m, func(worker *hdfspb.DatanodeInfo) bool { return !slices.Contains(r.ExcludeNodes, worker) })
	if i < 0 {
		return ipc.Errorf(ipc.IOException, "all are excluded")
	}
	response.(*hdfspb.AddBlockResponse).Block = &hdfspb.LocatedBlock{Locs: m[i : i+1]}
	return nil
}

func TestWorkerThatFailedAnEarlierBlockIsTheLastResort(t *testing.T) {
	back, dead := &hdfspb.DatanodeInfo{}, &hdfspb.DatanodeInfo{}
	for _, alive := range []*hdfspb.DatanodeInfo{back, nil} {
		client, err := New(Config{Address: "hdfs://unused", Settings: map[string]string{}})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		client.namenode.Invoker = offeringMaster{back, dead}
		w := &Writer{ctx: t.Context(), client: client, info: &FileInfo{}, excluded: []*hdfspb.DatanodeInfo{back}}
		refused := errors.New("refused")
		err = w.placeBlock(func() error {
			if w.block.Locs[0] == alive {
				return nil
			}
			return &transfer.NodeError{Err: refused}
		})
		if alive != nil && err != nil {
			t.Errorf("with a worker that is back: %v", err)
		}
		if alive == nil && (!errors.Is(err, refused) || !strings.Contains(err.Error(), "all are excluded")) {
			t.Errorf("with none, the error must give the worker's reason and the master's: %v", err)
		}
	}
}
