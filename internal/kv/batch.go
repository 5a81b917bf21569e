package kv

import (
	"bytes"
	"iter"
	"unsafe"

	"github.com/RaduBerinde/btreemap"
)

// A Batch is a Tx that holds its writes in memory until they are committed. A
// row written many times, such as a busy folder's, reaches the store once.
//
// It belongs to one goroutine.
type Batch struct {
	base    Reader
	writes  map[string]*write
	ordered *btreemap.BTreeMap[[]byte, *write]
	drops   [][2][]byte

	undo      []undoStep // since the last Mark
	undoDrops int
}

// A write is a row's latest state. With neither field set it is deleted.
type write struct {
	key     []byte
	value   []byte // nil until it is needed, if the row is decoded
	decoded Decoded
}

func (w *write) bytes() []byte {
	if w.value == nil && w.decoded != nil {
		w.value = w.decoded.Encode()
	}
	return w.value
}

type undoStep struct {
	row    *write
	before write // without a key if the row was not in the batch
}

// NewMemory returns a Batch over nothing: a store for tests and simulations.
func NewMemory() *Batch {
	return &Batch{base: empty{}, writes: map[string]*write{}, ordered: btreemap.New[[]byte, *write](16, bytes.Compare)}
}

// Get implements [Reader].
func (b *Batch) Get(key []byte) ([]byte, bool) {
	if w := b.writes[string(key)]; w != nil {
		value := w.bytes()
		return value, value != nil
	}
	return b.base.Get(key)
}

// Load implements [Reader].
func (b *Batch) Load(key []byte, decode Decoder) Decoded {
	w := b.writes[string(key)]
	switch {
	case w == nil:
		return b.base.Load(key, decode)
	case w.decoded != nil || w.value == nil:
		return w.decoded
	}
	row, _ := decode(w.value)
	return row
}

// Scan implements [Reader].
func (b *Batch) Scan(from, to []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		end := btreemap.LT(to)
		first := func(start btreemap.LowerBound[[]byte]) (key, value []byte, found bool) {
			b.ordered.AscendFunc(start, end, func(k []byte, w *write) bool {
				key, value, found = k, w.bytes(), true
				return false
			})
			return key, value, found
		}
		key, value, pending := first(btreemap.GE(from))
		yieldWritten := func() bool {
			more := value == nil || yield(key, value)
			key, value, pending = first(btreemap.GT(key))
			return more
		}
		for storedKey, storedValue := range b.base.Scan(from, to) {
			replaced := false
			for pending && bytes.Compare(key, storedKey) <= 0 {
				replaced = bytes.Equal(key, storedKey)
				if !yieldWritten() {
					return
				}
			}
			if !replaced && !yield(storedKey, storedValue) {
				return
			}
		}
		for pending && yieldWritten() {
		}
	}
}

// Set implements [Tx].
func (b *Batch) Set(key, value []byte) {
	if value == nil {
		value = []byte{}
	}
	b.write(key, value, nil)
}

// Keep implements [Tx].
func (b *Batch) Keep(key []byte, row Decoded) { b.write(key, nil, row) }

// Delete implements [Tx].
func (b *Batch) Delete(key []byte) { b.write(key, nil, nil) }

func (b *Batch) write(key, value []byte, decoded Decoded) {
	w := b.writes[string(key)]
	if w != nil {
		b.undo = append(b.undo, undoStep{w, *w})
	} else {
		w = &write{key: append(make([]byte, 0, len(key)), key...)} // so that appending to one from a scan makes a copy
		b.writes[unchanging(w.key)] = w
		b.ordered.ReplaceOrInsert(w.key, w)
		b.undo = append(b.undo, undoStep{row: w})
	}
	w.value, w.decoded = value, decoded
}

// unchanging returns bytes that nobody will change as a string, without a copy.
func unchanging(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Drop implements [Tx].
func (b *Batch) Drop(from, to []byte) { b.drops = append(b.drops, [2][]byte{from, to}) }

// Mark makes the writes so far safe from Rollback.
func (b *Batch) Mark() {
	clear(b.undo)
	b.undo, b.undoDrops = b.undo[:0], len(b.drops)
}

// Rollback undoes the writes since the last Mark.
func (b *Batch) Rollback() {
	for i := len(b.undo) - 1; i >= 0; i-- {
		if step := b.undo[i]; step.before.key != nil {
			*step.row = step.before
		} else {
			delete(b.writes, string(step.row.key))
			b.ordered.Delete(step.row.key)
		}
	}
	b.drops = b.drops[:b.undoDrops]
	b.Mark()
}

// reset forgets the writes, once they are committed.
func (b *Batch) reset() {
	const usualRows = 1024
	if len(b.writes) > usualRows { // clearing a map takes as long as it has ever been large
		b.writes = map[string]*write{}
	}
	clear(b.writes)
	b.ordered.Clear(true)
	b.drops = nil
	b.Mark()
}

type empty struct{}

func (empty) Get([]byte) ([]byte, bool)    { return nil, false }
func (empty) Load([]byte, Decoder) Decoded { return nil }
func (empty) Scan(_, _ []byte) iter.Seq2[[]byte, []byte] {
	return func(func(_, _ []byte) bool) {}
}
