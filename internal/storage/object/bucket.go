// Package object makes a [storage.ObjectStore] of a flat bucket of keys.
//
// A directory is a prefix that some key has. An empty one is kept by a marker, as
// Hadoop's connectors keep it. A read gives the bytes of one version of an object
// or fails; a write appears whole or not at all. A request that fails for a passing
// reason is made again, and one whose reply was lost is not taken for a failure.
//
// The packages below this one speak each vendor's protocol, through one [Client].
package object

import (
	"context"
	"io"
	"time"
)

// A Bucket is the calls that every vendor has. Errors match [fs.ErrNotExist],
// [fs.ErrExist], [fs.ErrPermission] and [storage.ErrChanged].
type Bucket interface {
	Head(ctx context.Context, key string) (Object, error)
	// Get reads a range, which is not empty, of one version.
	Get(ctx context.Context, o Object, offset, length int64) (io.ReadCloser, error)
	// List returns one page, which may be empty and yet not the last.
	List(ctx context.Context, query Query) (Page, error)
	Put(ctx context.Context, to Target, data []byte) error
	// Mark writes the marker of a directory, whose key has no final slash.
	Mark(ctx context.Context, key string) error
	// Upload starts an object that is sent in parts.
	Upload(ctx context.Context, to Target) (Upload, error)
	// Copy copies one version, with its metadata.
	Copy(ctx context.Context, from Object, to Target) error
	// Delete removes an object; if it has a Version, only that one.
	Delete(ctx context.Context, o Object) error
}

// A Sweeper is a [Bucket] that would keep a killed writer's parts for ever.
type Sweeper interface {
	// Sweep aborts the unfinished uploads to a key and below it.
	Sweep(ctx context.Context, key string) error
}

// An Object is one version of what a key holds.
type Object struct {
	Key      string
	Version  string
	Size     int64
	ModTime  time.Time
	Marker   bool              // it stands for a directory
	Metadata map[string]string // only from Head
	MD5      []byte            // only from Head, and only if known
}

// A Query asks for keys in order.
type Query struct {
	Prefix  string
	Shallow bool // keys with a further slash are given as their prefixes
	Limit   int
	Token   string // the Next of the page before
}

// A Page is part of a listing.
type Page struct {
	Objects  []Object
	Prefixes []string // each ends with a slash
	Next     string   // empty on the last page
}

// A Target is an object to be made.
type Target struct {
	Key       string
	Overwrite bool
	Metadata  map[string]string
}

// An Upload is invisible until it is finished.
type Upload interface {
	// Send stores a part that is not the last.
	Send(ctx context.Context, part Part) error
	// Finish stores the last part, once all others have been, and makes the object.
	Finish(ctx context.Context, last Part) error
	Abort(ctx context.Context) error
}

// A Part is a piece of an upload. It is never empty.
type Part struct {
	Number int // from 1
	Offset int64
	Data   []byte
}
