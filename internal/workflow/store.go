package workflow

import (
	"encoding/binary"
	"iter"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto"
	pb "github.com/howdah-dev/howdah/internal/proto/workflowpb"
)

// The rows, each a version byte and a message of workflowpb:
//
//	"Fw" name                 Workflow
//	"Fd" name                 Definition
//	"Fr" name 0 number(8)     Run
//	"Fs" name 0 path          Match: it has been seen, and has had its run
//	"Fa" request              Receipt: the answer to one of the latest changes
//	"Fo" slot(4)              the same, in a ring that says which is the oldest
//	"Fc"                      Counter: the slot that is next
//
// A command is a version byte and a Command.
const (
	workflowPrefix   = "Fw"
	definitionPrefix = "Fd"
	runPrefix        = "Fr"
	seenPrefix       = "Fs"
	answerPrefix     = "Fa"
	slotPrefix       = "Fo"
	counterKey       = "Fc"
	formatVersion    = 1
)

func runKey(workflow string, number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(runPrefix+workflow+"\x00"), number)
}

func seenKey(workflow, path string) []byte { return []byte(seenPrefix + workflow + "\x00" + path) }

type message[T any] interface {
	*T
	proto.Message
}

// load returns nil if there is no such row.
func load[T any, M message[T]](rows kv.Reader, key []byte) M {
	if value, found := rows.Get(key); found {
		return decodeRow[T, M](value)
	}
	return nil
}

// scan yields the rows whose keys have a prefix.
func scan[T any, M message[T]](rows kv.Reader, prefix []byte) iter.Seq[M] {
	return func(yield func(M) bool) {
		for _, value := range kv.Prefix(rows, prefix) {
			if !yield(decodeRow[T, M](value)) {
				return
			}
		}
	}
}

func workflows(rows kv.Reader) iter.Seq[*pb.Workflow] {
	return scan[pb.Workflow](rows, []byte(workflowPrefix))
}

func loadWorkflow(rows kv.Reader, name string) *pb.Workflow {
	return load[pb.Workflow](rows, []byte(workflowPrefix+name))
}

func loadDefinition(rows kv.Reader, workflow string) *pb.Definition {
	return load[pb.Definition](rows, []byte(definitionPrefix+workflow))
}

func loadReceipt(rows kv.Reader, request []byte) *pb.Receipt {
	return load[pb.Receipt](rows, append([]byte(answerPrefix), request...))
}

// saveReceipt keeps an answer for a retry of its call, in place of the oldest.
func saveReceipt(tx kv.Tx, receipt *pb.Receipt) {
	next := load[pb.Counter](tx, []byte(counterKey)).GetValue()
	slot := binary.BigEndian.AppendUint32([]byte(slotPrefix), next)
	if oldest := load[pb.Receipt](tx, slot); oldest != nil {
		tx.Delete(append([]byte(answerPrefix), oldest.Request...))
	}
	tx.Set(slot, records.Encode(receipt))
	tx.Set(append([]byte(answerPrefix), receipt.Request...), records.Encode(receipt))
	tx.Set([]byte(counterKey), records.Encode(&pb.Counter{Value: (next + 1) % keptReceipts}))
}

// mayUse goes by OS users, not names: the cluster's user may submit under any
// name, and such a workflow runs with that user's rights. Nil is the leader itself.
func mayUse(u *pb.User, w *pb.Workflow) bool {
	return u.GetOsUser() == "" || u.OsUser == w.Owner.OsUser
}

func findWorkflow(rows kv.Reader, name string, u *pb.User) (*pb.Workflow, error) {
	w := loadWorkflow(rows, name)
	switch {
	case w == nil:
		return nil, ipc.Errorf(NotFoundException, `there is no workflow %.100q; see "howdah workflow list"`, name)
	case !mayUse(u, w):
		return nil, ipc.Errorf(ipc.AccessControlException, "the workflow %s is another user's", name)
	}
	return w, nil
}

func findRun(rows kv.Reader, w *pb.Workflow, number uint64) (*pb.Run, error) {
	if run := load[pb.Run](rows, runKey(w.Name, number)); run != nil {
		return run, nil
	}
	return nil, ipc.Errorf(NotFoundException, `%s has no run %d, or none any more; see "howdah workflow status %[1]s"`, w.Name, number)
}

func decodeRow[T any, M message[T]](value []byte) M {
	row := M(new(T))
	if err := records.Decode(value, row); err != nil {
		panic(kv.Fault{Err: err})
	}
	return row
}

var records = proto.Versioned{What: "a workflow's record", Version: formatVersion}
