package resourcemanager

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// The ResourceManager's rows:
//
//	'Y'                           appstorepb.Cluster
//	'y' timestamp(8) id(4)        appstorepb.Application
//	'Y' 'y' timestamp(8) id(4)    appstorepb.Record
//
// Every value, and every command, is a version byte and then the message.
const (
	clusterKey        = "Y"
	applicationPrefix = 'y'
	formatVersion     = 1
)

// MachineID is the ResourceManager's place in the consensus log.
const MachineID consensus.MachineID = 2

// Machine returns the state machine that keeps the ResourceManager's rows.
func Machine() consensus.Machine { return store{} }

type store struct{}

var errSuperseded = errors.New("another ResourceManager has taken over")

// Apply returns an error, or the Cluster after a takeover, or nil.
func (store) Apply(tx kv.Tx, data []byte) any {
	var command appstorepb.Command
	if err := records.Decode(data, &command); err != nil {
		return err
	}
	var cluster *appstorepb.Cluster
	if value, found := tx.Get([]byte(clusterKey)); found {
		cluster = &appstorepb.Cluster{}
		if err := records.Decode(value, cluster); err != nil {
			return err
		}
	}
	switch command := command.Kind.(type) {
	case *appstorepb.Command_TakeOver:
		if cluster == nil {
			cluster = command.TakeOver
		} else {
			// Application ids must not repeat, even if the clock has gone back.
			cluster.Epoch, cluster.Timestamp = new(cluster.GetEpoch()+1), new(max(cluster.GetTimestamp()+1, command.TakeOver.GetTimestamp()))
		}
		tx.Set([]byte(clusterKey), records.Encode(cluster))
		return cluster
	case *appstorepb.Command_Update:
		if cluster == nil || command.Update.GetEpoch() != cluster.GetEpoch() {
			return errSuperseded
		}
		if changed := command.Update.Cluster; changed != nil {
			changed.Epoch, changed.Timestamp = cluster.Epoch, cluster.Timestamp
			tx.Set([]byte(clusterKey), records.Encode(changed))
		}
		for _, row := range command.Update.Save {
			tx.Set(applicationKey(row.Submission.GetApplicationId()), records.Encode(row))
		}
		for _, record := range command.Update.Records {
			tx.Set(recordKey(record.Application), records.Encode(record))
		}
		for _, id := range command.Update.Forget {
			tx.Delete(applicationKey(id))
			tx.Delete(recordKey(id))
		}
		return nil
	}
	return errors.New("the log holds a ResourceManager command of an unknown kind")
}

func applicationKey(id *yarnpb.ApplicationId) []byte {
	key := binary.BigEndian.AppendUint64([]byte{applicationPrefix}, uint64(id.GetClusterTimestamp()))
	return binary.BigEndian.AppendUint32(key, uint32(id.GetId()))
}

// recordKey lies apart from the applications' rows, all of which a takeover reads.
func recordKey(id *yarnpb.ApplicationId) []byte {
	return append([]byte(clusterKey), applicationKey(id)...)
}

var records = proto.Versioned{What: "a ResourceManager record", Version: formatVersion, Partial: true}

// propose waits its turn if the log's queue is full of others' commands.
func propose(term *consensus.Term, command *appstorepb.Command) (any, error) {
	for data := records.Encode(command); ; time.Sleep(time.Millisecond) {
		if result, err := term.Propose(term, MachineID, data); !errors.Is(err, consensus.ErrBusy) || term.Err() != nil {
			return result, err
		}
	}
}

// takeOver raises the epoch, which shuts out any earlier ResourceManager, and
// reads the applications.
func takeOver(term *consensus.Term, now time.Time) (*appstorepb.Cluster, []*appstorepb.Application, error) {
	result, err := propose(term, &appstorepb.Command{Kind: &appstorepb.Command_TakeOver{TakeOver: &appstorepb.Cluster{
		Timestamp: new(now.UnixMilli()), MasterKey: token.NewKey(), NodeKey: token.NewKey(),
	}}})
	if err != nil {
		return nil, nil, err
	}
	var rows []*appstorepb.Application
	err = term.Read(term, func(r kv.Reader) error {
		for _, value := range kv.Prefix(r, []byte{applicationPrefix}) {
			row := &appstorepb.Application{}
			if err := records.Decode(value, row); err != nil {
				return err
			}
			rows = append(rows, row)
		}
		return nil
	})
	return result.(*appstorepb.Cluster), rows, err
}
