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

// unusedCalls returns the id above all of the client's remembered calls. That
// row is hot, so it spares most calls the search for a result that is not there.
func (t *txn) unusedCalls() uint64 {
	value, _ := t.recent(t.clientKey)
	first, _ := binary.Uvarint(value)
	return first
}

func (t *txn) rememberedResult() (*Result, bool) {
	if t.command.Call == nil || uint64(t.command.Call.Id) >= t.unusedCalls() {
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
	t.tx.Set(t.clientKey(t.generation), binary.AppendUvarint(nil, max(t.unusedCalls(), uint64(t.command.Call.Id)+1)))
	t.tx.Set(t.resultKey(t.generation), encode(&t.result))
}
