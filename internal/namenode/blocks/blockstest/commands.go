package blockstest

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// Superuser is who all commands are from.
var Superuser = &pb.User{Name: "hadoop", Super: true}

// Encode stamps a command as a leader does.
func Encode(command *pb.Command, now time.Time) []byte {
	command.Version, command.TimeMs, command.User = namespace.FormatVersion, now.UnixMilli(), Superuser
	encoded, err := proto.Marshal(command)
	if err != nil {
		panic(err) // a required field is missing
	}
	return encoded
}

// Format makes a namespace whose blocks are numbered from 1.
func Format() *pb.Command {
	return &pb.Command{Change: &pb.Command_Format{Format: &pb.Cluster{Id: "test", Supergroup: "supergroup"}}}
}

// Register logs a worker's record.
func Register(record *pb.Worker) *pb.Command {
	return &pb.Command{Change: &pb.Command_Register{Register: record}}
}

// Create opens a new file.
func Create(client, path string, replication uint32) *pb.Command {
	return &pb.Command{Change: &pb.Command_Create{Create: &hdfspb.CreateRequest{
		Src: &path, ClientName: &client, Masked: namespace.Mode(0o644).Proto(), CreateFlag: new(uint32(hdfspb.CreateFlag_CREATE)),
		CreateParent: new(true), Replication: &replication, BlockSize: new(uint64(128 << 20)),
	}}}
}

// Extended names a block as a client does.
func Extended(id, stamp uint64, length int64) *hdfspb.ExtendedBlock {
	return &hdfspb.ExtendedBlock{PoolId: new(""), BlockId: &id, GenerationStamp: &stamp, NumBytes: new(uint64(length))}
}

// AddBlock finishes the previous block, if there is one, on replicas, and starts the next on pipeline.
func AddBlock(client, path string, previous *hdfspb.ExtendedBlock, replicas []*pb.Replica, pipeline []uint32) *pb.Command {
	request := &hdfspb.AddBlockRequest{Src: &path, ClientName: &client, Previous: previous}
	return &pb.Command{Change: &pb.Command_AddBlock{AddBlock: request}, Replicas: replicas, Pipeline: pipeline}
}

// Complete closes a file whose last block, if it has one, is on replicas.
func Complete(client, path string, last *hdfspb.ExtendedBlock, replicas []*pb.Replica) *pb.Command {
	return &pb.Command{Change: &pb.Command_Complete{Complete: &hdfspb.CompleteRequest{Src: &path, ClientName: &client, Last: last}}, Replicas: replicas}
}

// SetReplication changes how many replicas a file's blocks should have.
func SetReplication(path string, replication uint32) *pb.Command {
	return &pb.Command{Change: &pb.Command_SetReplication{SetReplication: &hdfspb.SetReplicationRequest{Src: &path, Replication: &replication}}}
}

// ChangeReplicas logs changes as one command.
func ChangeReplicas(changes []*pb.ReplicaChange) *pb.Command {
	return &pb.Command{Change: &pb.Command_ChangeReplicas{ChangeReplicas: &pb.ReplicaChanges{Changes: changes}}}
}

// ForgetTombstones logs that a worker has been sent some.
func ForgetTombstones(forget *pb.ForgetTombstones) *pb.Command {
	return &pb.Command{Change: &pb.Command_ForgetTombstones{ForgetTombstones: forget}}
}

// Differences returns the blocks of which a worker holds other than the record says, as a comparison of digests would.
func (w *Worker) Differences(v namespace.View) (ids []uint64) {
	agreed := map[uint64]bool{}
	for i, disk := range w.Record.Disks {
		if slices.Contains(w.failed, disk) {
			continue
		}
		for held := range v.HeldOn(w.Record.Number, uint32(i+1), 0) {
			r := w.Replicas[held.Block]
			if agreed[held.Block] = r != nil && r.Disk == disk && !r.Known && r.Stamp == held.Stamp && r.Length == held.Length; r == nil {
				ids = append(ids, held.Block)
			}
		}
	}
	return append(ids, slices.DeleteFunc(w.Blocks(), func(id uint64) bool { return agreed[id] })...)
}
