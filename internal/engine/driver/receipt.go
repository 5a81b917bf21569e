package driver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"

	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/plan"
)

const (
	receiptVersion  = 1
	maxReceiptBytes = 1 << 20
)

// A receipt is what a driver that may be started again puts in _SUCCESS. By it the
// next attempt knows an output for its own, and goes on as if it had just made it.
type receipt struct {
	Version     int              `json:"version"`
	Application string           `json:"application"`
	Action      string           `json:"action"`
	Records     int64            `json:"records"`
	Counters    map[string]int64 `json:"counters"`
}

// describeAction is the same only for the same action in the driver's order, on the same plan with the same arguments.
func (d *Driver) describeAction(lineage []plan.Call) string {
	calls, _ := json.Marshal(lineage) // plain data
	return fmt.Sprintf("%d %x", d.actions, sha256.Sum256(calls))
}

func (r *run) writeReceipt(w io.Writer, result Result) error {
	return json.NewEncoder(w).Encode(receipt{receiptVersion, r.Application, r.describeAction(r.lineage), result.Records, result.Counters})
}

// doneBefore returns the result of the action, if an earlier attempt published its output.
func (r *run) doneBefore(ctx context.Context, output string) (Result, bool) {
	if r.Application == "" {
		return Result{}, false
	}
	file, err := r.Files.Open(ctx, output+"/"+commit.SuccessName)
	if err != nil {
		return Result{}, false
	}
	defer file.Close()
	var found receipt
	err = json.NewDecoder(io.LimitReader(file, maxReceiptBytes)).Decode(&found)
	ours := err == nil && found.Version == receiptVersion && found.Application == r.Application && found.Action == r.describeAction(r.lineage)
	return Result{Records: found.Records, Counters: found.Counters}, ours
}

// noteCounted marks the caches that an action which was passed over would have filled.
// Its receipt has their counters, so a later action fills them without counting.
func (d *Driver) noteCounted(node *plan.Node) {
	node.Walk(func(n *plan.Node) bool {
		if d.caches[n] != nil || d.countedCaches[n] {
			return false
		}
		if n.Cached {
			d.countedCaches[n] = true
		}
		return true
	})
}
