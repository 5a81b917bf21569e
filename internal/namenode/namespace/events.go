package namespace

import (
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// The last million transactions' events are kept, as in Apache, and older ones dropped in steps.
const (
	keptTransactions = 1_000_000
	dropStep         = 100_000
)

func (t *txn) event(kind hdfspb.EventType, contents proto.Message) {
	t.events = append(t.events, &hdfspb.Event{Type: &kind, Contents: marshal(contents)})
}

// created tells of the deepest inode of p.
func (t *txn) created(p *path, overwrite bool) {
	n := p.last()
	e := &hdfspb.CreateEvent{
		Type: hdfspb.INodeType_I_TYPE_DIRECTORY.Enum(), Path: new(p.prefix(len(p.nodes) - 1)),
		Ctime: &t.time, OwnerName: &n.Owner, GroupName: &n.Group, Perms: n.Mode.Proto(),
	}
	if !n.Dir {
		e.Type, e.Replication, e.Overwrite, e.DefaultBlockSize = hdfspb.INodeType_I_TYPE_FILE.Enum(), new(int32(n.Replication)), &overwrite, &n.BlockSize
		e.ErasureCoded = new(false)
	}
	t.event(hdfspb.EventType_EVENT_CREATE, e)
}

func (t *txn) renamed(src, dst *path) {
	t.event(hdfspb.EventType_EVENT_RENAME, &hdfspb.RenameEvent{SrcPath: new(src.String()), DestPath: new(dst.String()), Timestamp: &t.time})
}

func (t *txn) changed(p *path, what hdfspb.MetadataUpdateType, e *hdfspb.MetadataUpdateEvent) {
	e.Path, e.Type = new(p.String()), &what
	t.event(hdfspb.EventType_EVENT_METADATA, e)
}

// logEvents makes the command's events one transaction.
func (t *txn) logEvents() {
	if len(t.events) == 0 {
		return
	}
	t.LastTransaction++
	t.tx.Set(key(eventRow, uint64(t.LastTransaction)), marshal(&hdfspb.EventBatch{Txid: &t.LastTransaction, Events: t.events}))
	if end := t.LastTransaction - keptTransactions; end > 0 && end%dropStep == 0 {
		t.tx.Drop(key(eventRow, uint64(end-dropStep)), key(eventRow, uint64(end)))
	}
}

// Events returns about limit events, from a transaction on or from the oldest that is kept.
func (v View) Events(from int64, limit int) (batches []*hdfspb.EventBatch) {
	for _, value := range v.rows.Scan(key(eventRow, uint64(max(from, 0))), kv.End(key(eventRow))) {
		batch := unmarshal[hdfspb.EventBatch](value)
		batches = append(batches, batch)
		if limit -= len(batch.Events); limit <= 0 {
			break
		}
	}
	return batches
}
