package consensus

import (
	"fmt"
	"runtime/debug"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/kv"
)

// apply commits entries to the store together. It leaves each command's result
// in its proposal, if this member made them.
func (f *folder) apply(entries []*raftpb.Entry, proposals []*Proposal) (err error) {
	defer kv.Catch(&err)
	next := f.position
	for _, entry := range entries {
		next.index, next.term = entry.GetIndex(), entry.GetTerm()
		if isChange(entry) {
			change, err := parseChange(entry)
			if err == nil {
				next.group, err = parseGroup(change.Context)
			}
			if err != nil {
				return err
			}
			f.store.Batch().Set(groupKey, change.Context)
			f.store.Batch().Mark()
			continue
		}
		for id, command := range commands(entry.Data) {
			machine, known := f.Machines[id]
			if !known {
				return fmt.Errorf("change %d is for machine %d, which this Howdah lacks; %w", next.index, id, errNewer)
			}
			if result := f.applyOne(machine, command); len(proposals) > 0 {
				proposals[0].result, proposals = result, proposals[1:]
			}
		}
	}
	f.committing.Lock()
	defer f.committing.Unlock()
	f.position = next
	return f.store.Commit(next.index)
}

func parseChange(entry *raftpb.Entry) (*raftpb.ConfChange, error) {
	change := &raftpb.ConfChange{}
	return change, proto.Unmarshal(entry.Data, change)
}

// applyOne fails a command that trips a bug in its machine. Crashing would not
// do: the command is in the log, and would crash every master at every restart.
func (f *folder) applyOne(machine Machine, command []byte) (result any) {
	batch := f.store.Batch()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case kv.Fault:
			panic(cause)
		default:
			f.Log.Error("a change panicked and was undone", "cause", cause, "stack", string(debug.Stack()))
			result = fmt.Errorf("the change failed in the master, whose log has the details: %v", cause)
		}
		if _, failed := result.(error); failed {
			batch.Rollback()
		}
		batch.Mark()
	}()
	return machine.Apply(batch, command)
}
