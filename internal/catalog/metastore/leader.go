package metastore

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/kv"
)

// maxRowBytes limits a table, with its columns, properties and query.
const maxRowBytes = 4 << 20

// A leader is the service in one term.
type leader struct {
	*Server
	term *consensus.Term

	writing sync.Mutex      // held from a change's first read until its chores are done
	moving  sync.RWMutex    // keeps readers from a location whose folder has yet to move there
	settled atomic.Bool     // no chores are left, and calls is loaded
	calls   map[string]bool // the ids of the last changes
	tenants *tenants        // read when a folder is first to be deleted
}

func (*leader) Close() error { return nil }

// A call is one of a client's, on the leader. Its methods with the protocol's arguments are in [methods].
type call struct {
	*leader
	*client
	ctx    context.Context
	id     string // the same on every retry; it may be empty
	rows   kv.Reader
	writes []write
	chores chores
	now    int32
}

// Chores are what a change does to folders. They are logged with it, so that a new leader finishes them.
type chores struct {
	User        string   `thrift:"1"`
	From        string   `thrift:"2"` // moves to To
	To          string   `thrift:"3"`
	Undo        []write  `thrift:"4"` // if it cannot
	Remove      []string `thrift:"5"`
	RemoveEmpty []string `thrift:"6"`
}

// errRepeated is the outcome of a change that an earlier attempt has made.
var errRepeated = errors.New("the change was made before")

// read runs a method that changes nothing.
func (c *call) read(method func() error) error {
	if !c.settled.Load() {
		c.writing.Lock()
		err := c.settle()
		if c.writing.Unlock(); err != nil {
			return err
		}
	}
	c.moving.RLock()
	defer c.moving.RUnlock()
	return c.view(method)
}

func (c *call) view(method func() error) error {
	return c.term.Read(c.ctx, func(rows kv.Reader) error {
		c.rows, c.now = rows, int32(time.Now().Unix())
		return method()
	})
}

// change runs a method, and logs what it has put and removed. The method does not see its own writes.
func (c *call) change(method func() error) error {
	if err := c.term.Require(consensus.CatalogFormat, "the catalog of tables"); err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.settle(); err != nil {
		return err
	}
	if c.id != "" && c.calls[c.id] {
		return errRepeated
	}
	var forgotten *callRow
	err := c.view(func() error {
		if err := method(); err != nil || len(c.writes) == 0 {
			return err
		}
		forgotten = c.remember()
		return c.planChores()
	})
	if err != nil || len(c.writes) == 0 {
		return err
	}
	if c.chores.From != "" {
		c.moving.Lock()
		defer c.moving.Unlock()
	}
	if err := c.log(c.writes); err != nil {
		return err
	}
	if c.calls[c.id] = true; forgotten != nil {
		delete(c.calls, forgotten.ID)
	}
	if c.chores.User == "" {
		return nil
	}
	return c.finish(&c.chores, false)
}

func (c *call) put(key string, value any) {
	c.writes = append(c.writes, write{Key: key, Value: string(encode(value))})
}
func (c *call) remove(key string) { c.writes = append(c.writes, write{Key: key}) }

// count adds to the counters, and returns them.
func (c *call) count(tables, calls int64) *counters {
	n := cmp.Or(load[counters](c.rows, countersKey), &counters{})
	for _, w := range c.writes {
		if w.Key == countersKey {
			n = decode[counters]([]byte(w.Value))
		}
	}
	n.Tables, n.Calls = n.Tables+tables, n.Calls+calls
	c.put(countersKey, n)
	return n
}

// remember writes the call's id in the place of the oldest, which it returns.
func (c *call) remember() *callRow {
	if c.id == "" {
		return nil
	}
	key := string(binary.BigEndian.AppendUint16([]byte(callPrefix), uint16(c.count(0, 1).Calls%rememberedCalls)))
	c.put(key, callRow{c.id})
	return load[callRow](c.rows, key)
}

func (c *call) planChores() error {
	for _, w := range c.writes {
		if len(w.Value) > maxRowBytes {
			return catalog.Errorf(catalog.Invalid, "the definition has %d bytes, and the limit is %d", len(w.Value), maxRowBytes)
		}
		if c.chores.From != "" {
			former, _ := c.rows.Get([]byte(w.Key))
			c.chores.Undo = append(c.chores.Undo, write{Key: w.Key, Value: string(former)})
		}
	}
	if c.chores.From != "" || len(c.chores.Remove)+len(c.chores.RemoveEmpty) > 0 {
		c.chores.User = c.caller.User
		c.put(choresKey, c.chores)
	}
	return nil
}

// log waits for as long as the term lasts, since the next change must know what became of this one.
func (l *leader) log(writes []write) error {
	encoded := encode(command{writes})
	if len(encoded) > consensus.MaxCommandBytes {
		return catalog.Errorf(catalog.Invalid, "the change has %d bytes, and the limit is %d; take fewer partitions or tables at a time", len(encoded), consensus.MaxCommandBytes)
	}
	_, err := l.term.Propose(l.term, MachineID, encoded)
	if err != nil {
		l.tenants = nil // it may have taken effect
	}
	for i := 0; l.tenants != nil && i < len(writes); i++ {
		l.tenants.note(writes[i])
	}
	return err
}

// settle finishes what an earlier leader, or an earlier call, has left. The caller holds writing.
func (l *leader) settle() error {
	if l.settled.Load() {
		return nil
	}
	var left *chores
	l.calls = map[string]bool{}
	err := l.term.Read(l.term, func(rows kv.Reader) error {
		for _, value := range kv.Prefix(rows, []byte(callPrefix)) {
			l.calls[decode[callRow](value).ID] = true
		}
		left = load[chores](rows, choresKey)
		return nil
	})
	if err != nil {
		return err
	}
	if left == nil {
		l.settled.Store(true)
		return nil
	}
	err = l.finish(left, true)
	if _, over := errors.AsType[*catalog.Error](err); over {
		l.config.Log.Warn("the folders of a table were not changed with it", "user", left.User, "error", err)
	} else if err != nil {
		return err
	}
	return l.settle()
}

// finish does chores, and may be run again. If it gives a [*catalog.Error] they have failed for good.
func (l *leader) finish(todo *chores, again bool) (outcome error) {
	settled := false
	defer func() {
		if !settled {
			l.settled.Store(false)
		}
	}()
	files, err := l.filesAs(todo.User)
	if err != nil {
		return err
	}
	defer files.Close()
	writes := []write{{Key: choresKey}}
	moved := false
	if again && todo.From != "" { // From may have been made anew since it moved
		_, err := files.Stat(l.term, todo.To)
		moved = err == nil
	}
	if todo.From != "" && !moved {
		if failed := files.MoveAll(l.term, []hdfs.Move{{From: todo.From, To: todo.To}}); failed != nil {
			switch _, err := files.Stat(l.term, todo.From); {
			case errors.Is(err, fs.ErrNotExist): // it has moved, or there was nothing to move
			case err == nil || errors.Is(err, fs.ErrPermission):
				writes, outcome = append(writes, todo.Undo...), catalog.Errorf(catalog.Invalid, "its folder cannot follow: %v", failed)
			default:
				return err
			}
		}
	}
	var removals errgroup.Group
	removals.SetLimit(foldersAtOnce)
	for _, folder := range todo.Remove {
		removals.Go(func() error { return files.RemoveAll(l.term, folder) })
	}
	if err := removals.Wait(); err != nil {
		outcome = catalog.Errorf(catalog.Failed, "the change was made, but files remain: %v", err)
	}
	for _, folder := range todo.RemoveEmpty {
		if info, err := files.Stat(l.term, folder); err == nil && info.IsDir() {
			_ = files.Remove(l.term, folder) // it stays if it holds anything
		}
	}
	if err := context.Cause(l.term); err != nil { // which may be why they failed
		return err
	}
	if err := l.log(writes); err != nil {
		return err
	}
	settled = len(writes) == 1 // else a call's id was undone too
	return outcome
}
