package consensus

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/howdah-dev/howdah/internal/kv"
)

const (
	memberID = 1

	// A batch is cut at these sizes, so that its first command does not wait long for its last.
	maxBatchCommands = 512
	maxBatchBytes    = 4 << 20
)

// An entry is a machine's id, a number by which its proposer knows it, and the command.
const entryHeaderBytes = 1 + 8

func newEntry(machine MachineID, command []byte) []byte {
	entry := append(make([]byte, 0, entryHeaderBytes+len(command)), byte(machine))
	return append(binary.BigEndian.AppendUint64(entry, rand.Uint64()), command...)
}

func entryID(entry []byte) uint64 { return binary.BigEndian.Uint64(entry[1:]) }

// A member does Raft's I/O. It belongs to one goroutine.
type member struct {
	Config
	store   *kv.Store
	node    *raft.RawNode
	entries *raft.MemoryStorage // the same as the file holds
	file    *logFile
	waiting map[uint64]*proposal

	applied  uint64
	flushed  chan error // of the flush that precedes a trim; nil if none runs
	trimming uint64     // the index that it makes durable
}

func openMember(config Config) (_ *member, err error) {
	m := &member{Config: config, entries: raft.NewMemoryStorage(), waiting: map[uint64]*proposal{}}
	// The store makes the folders and locks them.
	if m.store, err = kv.Open(m.FS, m.FS.PathJoin(m.Dir, "store"), m.Log); err != nil {
		return nil, err
	}
	if err := m.recover(); err != nil {
		if m.file != nil {
			m.file.file.Close()
		}
		return nil, errors.Join(err, m.store.Close())
	}
	return m, nil
}

func (m *member) logPath() string { return m.FS.PathJoin(m.Dir, "log") }

func (m *member) recover() (err error) {
	if m.applied, err = m.store.Index(); err != nil {
		return err
	}
	contents, err := readLog(m.FS, m.logPath())
	if errors.Is(err, fs.ErrNotExist) && m.applied == 0 {
		contents, err = logContents{start: &raftpb.SnapshotMetadata{ConfState: &raftpb.ConfState{Voters: []uint64{memberID}}}}, nil
	}
	if err != nil {
		return fmt.Errorf("read the master's log: %w", err)
	}
	first := contents.start.GetIndex()
	if last := first + uint64(len(contents.entries)); m.applied < first || m.applied > last {
		return fmt.Errorf("%s is damaged: its store is at change %d but its log runs from %d to %d", m.Dir, m.applied, first, last)
	}
	// The commit index is not worth a sync of its own, so the log's may be behind.
	state := &raftpb.HardState{
		Term:   new(contents.state.GetTerm()),
		Vote:   new(contents.state.GetVote()),
		Commit: new(max(contents.state.GetCommit(), m.applied)),
	}
	err = errors.Join(m.entries.ApplySnapshot(&raftpb.Snapshot{Metadata: contents.start}), m.entries.SetHardState(state), m.entries.Append(contents.entries))
	if err != nil {
		return err
	}
	// Writing the log anew drops a torn tail, and syncs what only the page cache held.
	if err := m.trim(first); err != nil {
		return err
	}
	m.node, err = raft.NewRawNode(&raft.Config{
		ID:              memberID,
		Storage:         m.entries,
		Applied:         m.applied,
		ElectionTick:    10,
		HeartbeatTick:   1,
		MaxSizePerMsg:   maxBatchBytes,
		MaxInflightMsgs: 16,
		Logger:          &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	if err == nil {
		err = m.node.Campaign()
	}
	if err != nil {
		return err
	}
	return m.advance()
}

// run returns nil when it is stopped, and otherwise the disk's failure.
func (m *member) run(proposals <-chan *proposal, stop <-chan struct{}) (err error) {
	for running := true; running && err == nil; {
		select {
		case first := <-proposals:
			if err = m.propose(first, proposals); err == nil {
				err = m.advance()
			}
			m.startTrim()
		case err = <-m.flushed:
			if m.flushed = nil; err == nil {
				err = m.trim(m.trimming)
			}
		case <-stop:
			running = false
		}
	}
	if m.flushed != nil && err == nil {
		err = <-m.flushed
	}
	if err = errors.Join(err, m.file.file.Close()); err != nil {
		return fmt.Errorf("the master's disk at %s failed: %w", m.Dir, err)
	}
	return nil
}

// propose hands Raft p and whatever else is queued, as one message.
func (m *member) propose(p *proposal, queue <-chan *proposal) error {
	runtime.Gosched() // callers that are ready to run get to share this fsync
	message := &raftpb.Message{Type: raftpb.MsgProp.Enum(), From: new(uint64(memberID))}
	for size := 0; ; p = <-queue {
		m.waiting[entryID(p.entry)] = p
		message.Entries = append(message.Entries, &raftpb.Entry{Data: p.entry})
		if size += len(p.entry); len(queue) == 0 || size >= maxBatchBytes || len(message.Entries) == maxBatchCommands {
			return m.node.Step(message)
		}
	}
}

// advance does all that Raft asks for.
func (m *member) advance() error {
	for m.node.HasReady() {
		ready := m.node.Ready()
		if ready.MustSync {
			if err := m.file.append(logContents{state: ready.HardState, entries: ready.Entries}); err != nil {
				return err
			}
		}
		if ready.HardState != nil {
			if err := m.entries.SetHardState(ready.HardState); err != nil {
				return err
			}
		}
		if err := errors.Join(m.entries.Append(ready.Entries), m.apply(ready.CommittedEntries)); err != nil {
			return err
		}
		m.node.Advance(ready)
	}
	return nil
}

// apply commits entries to the store together, and only then tells their proposers.
func (m *member) apply(entries []*raftpb.Entry) (err error) {
	if len(entries) == 0 {
		return nil
	}
	defer kv.Catch(&err)
	results := make([]any, len(entries))
	for i, entry := range entries {
		if len(entry.Data) > 0 { // a new leader's first entry is empty
			machine, known := m.Machines[MachineID(entry.Data[0])]
			if !known {
				return fmt.Errorf("change %d is for machine %d, which this Howdah lacks; run a newer Howdah", entry.GetIndex(), entry.Data[0])
			}
			results[i] = m.applyOne(machine, entry.Data[entryHeaderBytes:])
		}
	}
	m.applied = entries[len(entries)-1].GetIndex()
	if err := m.store.Commit(m.applied); err != nil {
		return err
	}
	for i, entry := range entries {
		if len(entry.Data) == 0 {
			continue
		}
		if p, ours := m.waiting[entryID(entry.Data)]; ours {
			delete(m.waiting, entryID(entry.Data))
			p.result <- results[i]
		}
	}
	return nil
}

// applyOne fails a command that trips a bug in its machine. Crashing would not
// do: the command is in the log, and would crash every restart as well.
func (m *member) applyOne(machine Machine, command []byte) (result any) {
	batch := m.store.Batch()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case kv.Fault:
			panic(cause)
		default:
			m.Log.Error("a change panicked and was undone", "cause", cause, "stack", string(debug.Stack()))
			result = fmt.Errorf("the change failed in the master, whose log has the details: %v", cause)
		}
		if _, failed := result.(error); failed {
			batch.Rollback()
		}
		batch.Mark()
	}()
	return machine.Apply(batch, command)
}

// startTrim has the store flushed once the log is long, which bounds both the
// log's size and the time of a restart.
func (m *member) startTrim() {
	if m.flushed == nil && m.file.end >= m.trimAfterBytes {
		flushed := make(chan error, 1)
		m.flushed, m.trimming = flushed, m.applied
		go func() { flushed <- m.store.Flush() }()
	}
}

// trim drops the entries up to index, which the store must hold durably.
func (m *member) trim(index uint64) error {
	state, members, _ := m.entries.InitialState() // memory does not fail
	last, _ := m.entries.LastIndex()
	term, err := m.entries.Term(index)
	contents := logContents{start: &raftpb.SnapshotMetadata{ConfState: members, Index: &index, Term: &term}, state: state}
	if err == nil && index < last {
		contents.entries, err = m.entries.Entries(index+1, last+1, math.MaxUint64)
	}
	if err != nil {
		return err
	}
	file, err := replaceLog(m.FS, m.logPath(), contents)
	if err != nil {
		return err
	}
	if m.file != nil {
		m.file.file.Close()
	}
	m.file = file
	if err := m.entries.Compact(index); !errors.Is(err, raft.ErrCompacted) {
		return err
	}
	return nil
}
