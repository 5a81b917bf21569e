package namespace

import "encoding/binary"

// The result of an at-most-once call is written with its change, so that a retry
// gets the first answer even from another master. Results are remembered for
// one to two generations.
const generationMs = 10 * 60 * 1000

// clientKey has the user in it, so that nobody is given another's answer.
func (t *txn) clientKey(generation uint64) []byte {
	k := append(key(resultRow, generation), byte(len(t.command.Call.Client)))
	return append(append(append(k, t.command.Call.Client...), t.user.Name...), 0)
}

func (t *txn) resultKey(generation uint64) []byte {
	return binary.BigEndian.AppendUint32(t.clientKey(generation), t.command.Call.Id)
}

// recent returns a row of this generation, or else of the one before.
func (t *txn) recent(keyIn func(generation uint64) []byte) (value []byte, found bool) {
	if value, found = t.tx.Get(keyIn(t.generation)); found || t.generation == 0 {
		return value, found
	}
	return t.tx.Get(keyIn(t.generation - 1))
}

// usedCalls is a client's row of call ids. It is hot, so it spares nearly every
// call the search for a result that is not there. The threads of a Java client
// draw their ids from one counter and overtake each other, hence the window.
type usedCalls struct {
	next   uint64               // above all that are remembered
	unused [callWindow / 8]byte // a ring of bits for the ids just below next
}

const callWindow = 512

func (t *txn) usedCalls() (u usedCalls) {
	value, _ := t.recent(t.clientKey)
	next, n := binary.Uvarint(value)
	u.next = next
	copy(u.unused[:], value[n:])
	return u
}

func (u *usedCalls) bit(id uint64) (*byte, byte) { return &u.unused[id%callWindow/8], 1 << (id % 8) }

func (u *usedCalls) mayHave(id uint64) bool {
	b, mask := u.bit(id)
	return id < u.next && (u.next-id > callWindow || *b&mask == 0)
}

func (u *usedCalls) add(id uint64) {
	for skipped := max(u.next, id-min(id, callWindow)); skipped < id; skipped++ {
		b, mask := u.bit(skipped)
		*b |= mask
	}
	if u.next = max(u.next, id+1); u.next-id <= callWindow {
		b, mask := u.bit(id)
		*b &^= mask
	}
}

func (u *usedCalls) encode() []byte {
	return append(binary.AppendUvarint(make([]byte, 0, binary.MaxVarintLen64+len(u.unused)), u.next), u.unused[:]...)
}

func (t *txn) rememberedResult() (*Result, bool) {
	if t.command.Call == nil {
		return nil, false
	}
	if t.calls = t.usedCalls(); !t.calls.mayHave(uint64(t.command.Call.Id)) {
		return nil, false
	}
	value, found := t.recent(t.resultKey)
	if !found {
		return nil, false
	}
	return decode[Result](value), true
}

func (t *txn) remember() {
	if t.command.Call == nil {
		return
	}
	// A clock that was set back must not make a generation last for ever.
	if age := t.time - t.generationStartedMs; age >= generationMs || age <= -generationMs {
		if t.generation > 0 {
			t.tx.Drop(key(resultRow, t.generation-1), key(resultRow, t.generation))
		}
		t.generation, t.generationStartedMs = t.generation+1, t.time
	}
	t.calls.add(uint64(t.command.Call.Id))
	t.tx.Set(t.clientKey(t.generation), t.calls.encode())
	t.tx.Set(t.resultKey(t.generation), encode(&t.result))
}
