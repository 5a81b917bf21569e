package resourcemanager

import (
	"errors"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

func takeOverAt(timestamp int64, key string) []byte {
	return records.Encode(&appstorepb.Command{Kind: &appstorepb.Command_TakeOver{TakeOver: &appstorepb.Cluster{Timestamp: &timestamp, MasterKey: []byte(key)}}})
}

func saveIn(epoch int64) []byte {
	row := &appstorepb.Application{Submission: &yarnpb.ApplicationSubmissionContext{ApplicationId: yarn.ApplicationID{Cluster: 1, Serial: 1}.Proto()}}
	return records.Encode(&appstorepb.Command{Kind: &appstorepb.Command_Update{Update: &appstorepb.Update{Epoch: &epoch, Save: []*appstorepb.Application{row}}}})
}

func TestTakeOverShutsOutThePredecessor(t *testing.T) {
	tx := kv.NewMemory()
	Machine().Apply(tx, takeOverAt(100, "first"))
	second := Machine().Apply(tx, takeOverAt(50, "second")).(*appstorepb.Cluster)
	if second.GetEpoch() != 1 || second.GetTimestamp() != 101 || string(second.MasterKey) != "first" {
		t.Errorf("after a takeover with a slow clock: %v", second)
	}
	if err, _ := Machine().Apply(tx, saveIn(0)).(error); !errors.Is(err, errSuperseded) {
		t.Errorf("a write of the old epoch gave %v", err)
	}
	if result := Machine().Apply(tx, saveIn(1)); result != nil {
		t.Errorf("a write of the new epoch gave %v", result)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	tx := kv.NewMemory()
	tx.Set([]byte(clusterKey), []byte{formatVersion + 1})
	if err, _ := Machine().Apply(tx, takeOverAt(1, "")).(error); err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("got %v", err)
	}
}

// No command may panic, or leave the cluster's row unreadable.
func FuzzApply(f *testing.F) {
	f.Add(takeOverAt(1, "key"))
	f.Add(saveIn(0))
	f.Fuzz(func(t *testing.T, command []byte) {
		tx := kv.NewMemory()
		Machine().Apply(tx, takeOverAt(1, "key"))
		Machine().Apply(tx, command)
		if cluster, ok := Machine().Apply(tx, takeOverAt(2, "")).(*appstorepb.Cluster); !ok || cluster.GetEpoch() < 1 {
			t.Errorf("the cluster's row is now %v", cluster)
		}
	})
}
