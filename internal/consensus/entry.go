package consensus

import (
	"encoding/binary"
	"errors"
	"iter"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
)

// An entry's data is one of:
//
//	nothing                                     a leader's first entry
//	machine | 8 unused bytes | command          in the first format
//	0 | (machine | length uvarint | command)... since then
//	a ConfChange whose context is a [pb.Group]  if that is the entry's type
const (
	singleHeaderBytes = 1 + 8
	packed            = 0

	// An entry is applied and answered as a whole. It is cut at these sizes, so
	// that its first command does not wait long for its last.
	maxEntryCommands = 32
	maxEntryBytes    = 256 << 10
)

// pack makes an entry of the first n proposals.
func pack(proposals []*Proposal, format uint32) (entry *raftpb.Entry, n int) {
	if first := proposals[0]; format == firstFormat {
		data := make([]byte, singleHeaderBytes, singleHeaderBytes+len(first.Command))
		data[0] = byte(first.Machine)
		return &raftpb.Entry{Data: append(data, first.Command...)}, 1
	}
	size := 1
	for ; n < min(len(proposals), maxEntryCommands) && size < maxEntryBytes; n++ {
		size += 1 + binary.MaxVarintLen32 + len(proposals[n].Command)
	}
	data := append(make([]byte, 0, size), packed)
	for _, p := range proposals[:n] {
		data = append(binary.AppendUvarint(append(data, byte(p.Machine)), uint64(len(p.Command))), p.Command...)
	}
	return &raftpb.Entry{Data: data}, n
}

var errShortEntry = kv.Fault{Err: errors.New("an entry of the log is cut short")}

// commands yields those of an entry's data.
func commands(data []byte) iter.Seq2[MachineID, []byte] {
	return func(yield func(MachineID, []byte) bool) {
		if len(data) == 0 {
			return
		}
		if data[0] != packed {
			if len(data) < singleHeaderBytes {
				panic(errShortEntry)
			}
			yield(MachineID(data[0]), data[singleHeaderBytes:])
			return
		}
		for rest := data[1:]; len(rest) > 0; {
			length, n := binary.Uvarint(rest[1:])
			if n <= 0 || length > uint64(len(rest)-1-n) {
				panic(errShortEntry)
			}
			end := 1 + n + int(length)
			if !yield(MachineID(rest[0]), rest[1+n:end:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// changeEntry makes the entry after which the group is as given. Kind and id tell Raft the difference.
func changeEntry(kind raftpb.ConfChangeType, id uint64, group *pb.Group) *raftpb.Entry {
	return &raftpb.Entry{Type: raftpb.EntryConfChange.Enum(), Data: marshal(&raftpb.ConfChange{Type: &kind, NodeId: &id, Context: marshal(group)})}
}

func isChange(entry *raftpb.Entry) bool { return entry.GetType() == raftpb.EntryConfChange }

func marshal(m proto.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		panic(err) // only text that is not UTF-8 can fail, and names are checked
	}
	return data
}

// membersOf describes a group to Raft.
func membersOf(group *pb.Group) *raftpb.ConfState {
	members := &raftpb.ConfState{Voters: group.Voters(), AutoLeave: new(false)}
	for _, m := range group.GetMembers() {
		if m.Learner {
			members.Learners = append(members.Learners, m.Id)
		}
	}
	return members
}
