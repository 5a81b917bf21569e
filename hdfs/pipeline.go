package hdfs

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

const (
	// maxPlacements bounds the pipelines tried for one new block. Each failure excludes a worker.
	maxPlacements = 10
	// maxExcluded bounds the workers that a writer avoids; the oldest are forgiven.
	maxExcluded = 32
)

// stream sends the held bytes and then p, which fits the block, down a pipeline.
func (w *Writer) stream(p []byte) error {
	if w.pipeline == nil {
		err := w.placeBlock(func() error {
			w.dropPipeline()
			w.pipeline = w.client.workers.NewWriter(w.scheme)
			return w.pipeline.Connect(w.ctx, w.forWorkers(), 0)
		})
		if err != nil {
			return err
		}
		held := w.held
		w.held = w.held[:0]
		if err := w.stream(held); err != nil {
			return err
		}
	}
	return w.recovering(true, func() error {
		n, err := w.pipeline.Write(p)
		p = p[n:]
		return err
	})
}

// finishBlock returns once the workers have finalized the current block, if there is one.
func (w *Writer) finishBlock() (err error) {
	length := w.blockLength()
	switch {
	case w.pipeline != nil:
		err = w.recovering(false, w.pipeline.Finish)
	case length > 0:
		err = w.placeBlock(func() error { return w.client.workers.WriteWhole(w.ctx, w.forWorkers(), w.scheme, w.held) })
	default:
		return nil
	}
	if err != nil {
		return err
	}
	w.dropPipeline()
	w.previous, w.held, w.flushed = withLength(w.block.B, length), w.held[:0], false
	return nil
}

func (w *Writer) dropPipeline() {
	if w.pipeline != nil {
		w.pipeline.Close()
		w.pipeline = nil
	}
}

// placeBlock gets a new block and starts it. When a worker fails at that, it
// gives the block back and asks for one elsewhere.
func (w *Writer) placeBlock(start func() error) error {
	var failure error
	for failed := range maxPlacements {
		err := w.addBlock()
		if earlier := len(w.excluded) - failed; ipc.Is(err, ipc.IOException) && earlier > 0 {
			w.excluded = w.excluded[earlier:] // those that failed on earlier blocks may be back, and are all there is
			err = w.addBlock()
		}
		if ipc.Is(err, ipc.IOException) && failure != nil {
			return fmt.Errorf("no worker could take a new block; the last was %w; the master offers no other: %v", failure, err) //nolint:errorlint // the worker's failure is the cause
		}
		if err != nil {
			return err
		}
		failure = start()
		bad, ok := errors.AsType[*transfer.NodeError](failure)
		if !ok {
			return failure
		}
		w.exclude(w.block.Locs[bad.Index])
		_, err = w.client.namenode.AbandonBlock(w.ctx, &hdfspb.AbandonBlockRequest{B: w.block.B, Src: &w.info.Path, Holder: &w.client.workers.Name, FileId: &w.info.ID})
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("no worker could take a new block; the last was %w", failure)
}

func (w *Writer) addBlock() error {
	request := &hdfspb.AddBlockRequest{Src: &w.info.Path, ClientName: &w.client.workers.Name, Previous: w.previous, ExcludeNodes: w.excluded, FileId: &w.info.ID}
	var refusal error
	_, err := w.client.poll(w.ctx, func() (bool, error) {
		var response *hdfspb.AddBlockResponse
		response, refusal = w.client.namenode.AddBlock(w.ctx, request)
		w.block = response.GetBlock()
		return !ipc.Is(refusal, hdfspb.NotReplicatedYetException), nil
	})
	if err != nil {
		return err
	}
	return refusal
}

func (w *Writer) exclude(node *hdfspb.DatanodeInfo) {
	w.excluded = append(w.excluded[max(0, len(w.excluded)+1-maxExcluded):], node)
	w.client.suspects.add(node)
}

// forWorkers is the current block as a write op names it: with the size that it may reach.
func (w *Writer) forWorkers() *hdfspb.LocatedBlock {
	b := w.block
	return &hdfspb.LocatedBlock{B: withLength(b.B, w.info.BlockSize), Locs: b.Locs, BlockToken: b.BlockToken, StorageTypes: b.StorageTypes, StorageIDs: b.StorageIDs}
}

// reopen builds a pipeline through the replicas of a file's last block.
func (w *Writer) reopen(last *hdfspb.LocatedBlock) error {
	if len(last.Locs) == 0 {
		return blockMissing(last, nil)
	}
	w.block, w.pipeline = last, w.client.workers.NewAppender(w.scheme, blockLength(last))
	return w.repair(true, w.restamp())
}

// recovering runs a step on the pipeline, and again after each repair. A block
// that is being finished needs no replacement: the NameNode will copy it.
func (w *Writer) recovering(replace bool, step func() error) error {
	for {
		failure := step()
		if failure == nil {
			return nil
		}
		if err := w.repair(replace, failure); err != nil {
			return err
		}
	}
}

// repair rebuilds the pipeline without the worker that a failure names, for as
// long as failures name one and others remain.
func (w *Writer) repair(replace bool, failure error) error {
	for replacements := 0; ; replacements++ {
		bad, ok := errors.AsType[*transfer.NodeError](failure)
		if !ok {
			return failure
		}
		lost := w.block.Locs[bad.Index]
		w.exclude(lost)
		w.block = keepNodes(w.block, func(node *hdfspb.DatanodeInfo) bool { return node != lost })
		if len(w.block.Locs) == 0 {
			return fmt.Errorf("every worker writing %s has failed; the last was %w", blockName(w.block), failure)
		}
		if replace && replacements < maxPlacements {
			w.addWorker()
		}
		failure = w.restamp()
	}
}

// addWorker has a survivor copy what it has to a spare worker, which joins the
// pipeline. If there is none or that fails, the write goes on with fewer replicas.
func (w *Writer) addWorker() {
	survivors := w.block.Locs
	response, err := w.client.namenode.GetAdditionalDatanode(w.ctx, &hdfspb.GetAdditionalDatanodeRequest{
		Src: &w.info.Path, FileId: &w.info.ID, ClientName: &w.client.workers.Name, Blk: withLength(w.block.B, w.pipeline.Acked()),
		Existings: survivors, ExistingStorageUuids: w.block.StorageIDs, Excludes: w.excluded, NumAdditionalNodes: new(uint32(1)),
	})
	if err != nil {
		return
	}
	wider := response.Block
	spare := slices.IndexFunc(wider.Locs, func(node *hdfspb.DatanodeInfo) bool { return !containsNode(survivors, node) })
	if spare < 0 {
		return
	}
	wider.B = withLength(w.block.B, w.pipeline.Acked())
	if w.client.workers.Transfer(w.ctx, survivors[0], wider, spare) == nil {
		w.block = wider
	}
}

// restamp connects to the current workers under a new generation stamp, which
// makes stale every replica that is not among them.
func (w *Writer) restamp() error {
	holder, old := &w.client.workers.Name, withLength(w.block.B, w.pipeline.Acked())
	response, err := w.client.namenode.UpdateBlockForPipeline(w.ctx, &hdfspb.UpdateBlockForPipelineRequest{Block: old, ClientName: holder})
	if err != nil {
		return err
	}
	stamp := response.Block.B.GetGenerationStamp()
	w.block.BlockToken = response.Block.BlockToken
	if err := w.pipeline.Connect(w.ctx, w.forWorkers(), stamp); err != nil {
		return err
	}
	w.block.B = proto.CloneOf(old)
	w.block.B.GenerationStamp = &stamp
	request := &hdfspb.UpdatePipelineRequest{ClientName: holder, OldBlock: old, NewBlock: w.block.B, StorageIDs: w.block.StorageIDs}
	for _, node := range w.block.Locs {
		request.NewNodes = append(request.NewNodes, node.Id)
	}
	_, err = w.client.namenode.UpdatePipeline(w.ctx, request)
	return err
}

func withLength(block *hdfspb.ExtendedBlock, length int64) *hdfspb.ExtendedBlock {
	return &hdfspb.ExtendedBlock{PoolId: block.PoolId, BlockId: block.BlockId, GenerationStamp: block.GenerationStamp, NumBytes: new(uint64(length))}
}

func containsNode(nodes []*hdfspb.DatanodeInfo, node *hdfspb.DatanodeInfo) bool {
	return slices.ContainsFunc(nodes, func(other *hdfspb.DatanodeInfo) bool { return nodeID(other) == nodeID(node) })
}

// keepNodes returns a block with only some of its replicas.
func keepNodes(block *hdfspb.LocatedBlock, keep func(*hdfspb.DatanodeInfo) bool) *hdfspb.LocatedBlock {
	kept := &hdfspb.LocatedBlock{B: block.B, Offset: block.Offset, Corrupt: block.Corrupt, BlockToken: block.BlockToken}
	for i, node := range block.Locs {
		if !keep(node) {
			continue
		}
		kept.Locs = append(kept.Locs, node)
		if i < len(block.StorageTypes) {
			kept.StorageTypes = append(kept.StorageTypes, block.StorageTypes[i])
		}
		if i < len(block.StorageIDs) {
			kept.StorageIDs = append(kept.StorageIDs, block.StorageIDs[i])
		}
	}
	return kept
}
