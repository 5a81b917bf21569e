// Package kv is the ordered store in which a master keeps its state.
//
// The store has no log of its own. It may lose its latest commits in a crash,
// but only whole ones and from the end, and it remembers the index of the last
// one that it has; the caller replays the rest from the Raft log.
//
// A key's first byte is its kind. Caching, filtering and Pebble's files go by kind.
//
// Reads return no errors. A failing disk panics with a [Fault], which
// [Store.View] and [Catch] turn back into an error, so that code on top of the
// store cannot mistake an unreadable row for a missing one.
package kv

import "iter"

// A Reader sees one consistent state.
type Reader interface {
	// Get returns a row's value, which the caller may keep but not change.
	Get(key []byte) (value []byte, found bool)
	// Load is Get for rows that are read too often to be decoded each time. It
	// returns nil for no row. What decode has said to keep is shared, and nobody may change it.
	Load(key []byte, decode Decoder) Decoded
	// Scan yields the rows with from <= key < to, in order. What it yields is
	// valid only until the next row. The caller must not write while it scans.
	Scan(from, to []byte) iter.Seq2[[]byte, []byte]
}

// A Tx is a Reader that sees its own writes.
type Tx interface {
	Reader
	// Set keeps value, which the caller must not change afterwards.
	Set(key, value []byte)
	// Keep is Set for a row that Load is to find decoded. It is encoded once a commit.
	Keep(key []byte, row Decoded)
	Delete(key []byte)
	// Drop discards a range of rows in constant time. They may stay visible
	// until the commit, so it is only for rows that nobody will ask for again.
	Drop(from, to []byte)
}

// Decoded is a row's value as its machine uses it.
type Decoded interface {
	// Encode returns the value, which is not nil.
	Encode() []byte
}

// A Decoder also says whether the row is worth keeping. A key must always have the same one.
type Decoder func(value []byte) (row Decoded, keep bool)

// End returns the first key that is past all keys with the prefix, which must
// not be all 0xff.
func End(prefix []byte) []byte {
	last := len(prefix) - 1
	for prefix[last] == 0xff {
		last--
	}
	return append(prefix[:last:last], prefix[last]+1)
}

// After returns the key that follows key.
func After(key []byte) []byte { return append(key[:len(key):len(key)], 0) }

// Prefix yields the rows whose keys start with prefix.
func Prefix(r Reader, prefix []byte) iter.Seq2[[]byte, []byte] { return r.Scan(prefix, End(prefix)) }

// A Fault is a failure of the disk, or damage to what is on it.
type Fault struct{ Err error }

func (f Fault) Error() string { return "the metadata store cannot be read: " + f.Err.Error() }
func (f Fault) Unwrap() error { return f.Err }

// Catch, when deferred, stores a [Fault] in err. Other panics pass.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case Fault:
		*err = cause
	default:
		panic(cause)
	}
}

func must(err error) {
	if err != nil {
		panic(Fault{err})
	}
}
