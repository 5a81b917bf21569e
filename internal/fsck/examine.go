package fsck

import (
	"fmt"
	"strings"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

// Progress is shown as Apache shows it.
const (
	filesPerDot    = 100
	entriesPerLine = 1000
)

// A tally counts blocks or files, and their bytes.
type tally struct{ count, bytes uint64 }

func (t *tally) add(bytes uint64) { t.count, t.bytes = t.count+1, t.bytes+bytes }

// findings are what is wrong with one file.
type findings struct {
	missing, corrupt tally
	underReplicated  bool
	misplaced        bool
}

func (c *check) examine(name string, status *hdfspb.HdfsFileStatus) error {
	if (c.totals.directories+c.totals.files.count)%entriesPerLine == 0 {
		c.printf("\n")
		if err := c.flush(); err != nil {
			return err
		}
	}
	if !isDir(status) {
		c.examineFile(name, status)
		return nil
	}
	if c.totals.directories++; c.files {
		c.printf("%s <dir>\n", name)
	}
	return nil
}

func (c *check) examineFile(name string, file *hdfspb.HdfsFileStatus) {
	t, located := &c.totals, file.Locations
	open, blockCount := located.GetUnderConstruction(), uint64(len(located.GetBlocks()))
	if open && !c.openForWrite {
		t.openFiles.add(file.GetLength())
		t.openBlocks += blockCount
		return
	}
	t.files.add(file.GetLength())
	t.blocks += blockCount
	if open || c.files {
		c.printf("%s %d bytes, replicated: replication=%d, %d block(s)", name, file.GetLength(), file.GetBlockReplication(), blockCount)
		if open {
			c.printf(", OPENFORWRITE")
		}
		c.printf(": ")
	} else if t.files.count%filesPerDot == 0 {
		c.printf(".")
	}

	var found findings
	for _, block := range finishedBlocks(located) {
		c.examineBlock(name, block, uint64(file.GetBlockReplication()), &found)
	}
	c.printFindings(name, found)
	if c.files && c.blocks {
		c.printBlocks(located)
	}
	if found.missing.count+found.corrupt.count > 0 {
		if t.damagedFiles++; !open {
			c.dispose(name, file)
		}
	}
}

func (c *check) examineBlock(name string, block *hdfspb.LocatedBlock, wanted uint64, found *findings) {
	t, live, bytes := &c.totals, uint64(liveReplicas(block)), block.B.GetNumBytes()
	resting := countIn(block, hdfspb.DatanodeInfo_ENTERING_MAINTENANCE) + countIn(block, hdfspb.DatanodeInfo_IN_MAINTENANCE)
	t.replicas, t.wantedReplicas = t.replicas+live, t.wantedReplicas+wanted
	switch {
	case block.GetCorrupt():
		t.corrupt.add(bytes)
		found.corrupt.add(bytes)
		c.printf("\n%s: CORRUPT blockpool %s block %s\n", name, block.B.GetPoolId(), blockName(block))
	case len(block.Locs) == 0:
		t.missing.add(bytes)
		found.missing.add(bytes)
	case live > wanted:
		t.overReplicated++
	case live+resting < wanted:
		t.underReplicated, t.missingReplicas = t.underReplicated+1, t.missingReplicas+wanted-live-resting
		if found.underReplicated = true; !c.files {
			c.printf("\n%s: ", name)
		}
		c.printf(" Under replicated %s. Target Replicas is %d but found %d live replica(s), %d decommissioned replica(s), %d decommissioning replica(s).\n",
			fullBlockName(block), wanted, live, countIn(block, hdfspb.DatanodeInfo_DECOMMISSIONED), countIn(block, hdfspb.DatanodeInfo_DECOMMISSION_INPROGRESS))
	}
	if isLost(block) {
		return
	}
	t.readable++
	if short := min(2, int(wanted), c.clusterRacks) - countRacks(block.Locs); short > 0 {
		t.misplaced++
		if found.misplaced = true; !c.files {
			if !found.underReplicated {
				c.printf("\n")
			}
			c.printf("%s: ", name)
		}
		c.printf(" Replica placement policy is violated for %s. Block should be additionally replicated on %d more rack(s). Total number of racks in the cluster: %d\n",
			fullBlockName(block), short, c.clusterRacks)
	}
}

func (c *check) printFindings(name string, found findings) {
	report := func(kind string, blocks tally) {
		switch {
		case blocks.count == 0:
		case c.files:
			c.printf(" %s %d blocks of total size %d B\n", kind, blocks.count, blocks.bytes)
		default:
			c.printf("\n%s: %s %d blocks of total size %d B.", name, kind, blocks.count, blocks.bytes)
		}
	}
	report("MISSING", found.missing)
	report("CORRUPT", found.corrupt)
	if c.files && found == (findings{}) {
		c.printf(" OK\n")
	}
}

func (c *check) printBlocks(located *hdfspb.LocatedBlocks) {
	finished := len(finishedBlocks(located))
	for i, block := range located.GetBlocks() {
		line := fmt.Sprintf("%d. %s len=%d", i, fullBlockName(block), block.B.GetNumBytes())
		switch {
		case i == finished:
			c.printf("\nUnder Construction Block:\n%s Expected_repl=%d%s", line, len(block.Locs), c.replicas(block))
		case len(block.Locs) == 0:
			c.printf("%s MISSING!\n", line)
		default:
			c.printf("%s Live_repl=%d%s\n", line, liveReplicas(block), c.replicas(block))
		}
	}
	c.printf("\n")
}

func (c *check) replicas(block *hdfspb.LocatedBlock) string {
	if !c.locations && !c.racks {
		return ""
	}
	places := make([]string, len(block.Locs))
	for i, node := range block.Locs {
		address := transfer.HostPort(node.Id.GetIpAddr(), node.Id.GetXferPort())
		if c.racks {
			places[i] = node.GetLocation() + "/" + address
		} else {
			places[i] = fmt.Sprintf("DatanodeInfoWithStorage[%s,%s,%s]", address, block.StorageIDs[i], block.StorageTypes[i])
		}
	}
	return "  [" + strings.Join(places, ", ") + "]"
}

// finishedBlocks leaves out one that is being written.
func finishedBlocks(located *hdfspb.LocatedBlocks) []*hdfspb.LocatedBlock {
	blocks := located.GetBlocks()
	if len(blocks) > 0 && !located.GetIsLastBlockComplete() {
		return blocks[:len(blocks)-1]
	}
	return blocks
}

// isLost reports whether no worker has a good replica, not even one that is going out of service.
func isLost(block *hdfspb.LocatedBlock) bool { return block.GetCorrupt() || len(block.Locs) == 0 }

// liveReplicas relies on the NameNode listing corrupt replicas only if there are no others.
func liveReplicas(block *hdfspb.LocatedBlock) int {
	if block.GetCorrupt() {
		return 0
	}
	return int(countIn(block, hdfspb.DatanodeInfo_NORMAL))
}

func countIn(block *hdfspb.LocatedBlock, state hdfspb.DatanodeInfo_AdminState) (replicas uint64) {
	for _, node := range block.Locs {
		if node.GetAdminState() == state {
			replicas++
		}
	}
	return replicas
}

func countRacks(nodes []*hdfspb.DatanodeInfo) int {
	racks := map[string]bool{}
	for _, node := range nodes {
		racks[node.GetLocation()] = true
	}
	return len(racks)
}

func blockName(block *hdfspb.LocatedBlock) string {
	return fmt.Sprint("blk_", int64(block.B.GetBlockId()))
}

func fullBlockName(block *hdfspb.LocatedBlock) string {
	return fmt.Sprintf("%s:%s_%d", block.B.GetPoolId(), blockName(block), block.B.GetGenerationStamp())
}
