package tools

import (
	"bytes"
	"context"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/storage"
)

// Keep is a set of attributes, each a letter as in distcp's -p.
type Keep string

// The letters.
const (
	KeepReplication = "r"
	KeepBlockSize   = "b"
	KeepOwner       = "u"
	KeepGroup       = "g"
	KeepMode        = "p"
	KeepACL         = "a"
	KeepXAttrs      = "x"
	KeepTimes       = "t"
)

// Has reports whether the set holds any of some letters.
func (k Keep) Has(letters string) bool { return strings.ContainsAny(string(k), letters) }

// Without returns the set less some letters.
func (k Keep) Without(letters string) Keep {
	return Keep(slices.DeleteFunc([]byte(k), func(letter byte) bool { return strings.IndexByte(letters, letter) >= 0 }))
}

// Attributes are all that a file has but its bytes.
type Attributes struct {
	storage.Info
	ACL    []hdfs.ACLEntry // nil if the mode says all
	XAttrs map[string][]byte
}

// ReadAttributes fetches those of the set that a listing leaves out.
func ReadAttributes(ctx context.Context, fsys storage.FileSystem, info storage.Info, keep Keep) (a Attributes, err error) {
	a.Info = info
	client := storage.HDFS(fsys)
	if client != nil && keep.Has(KeepACL) && info.HasACL {
		a.ACL, err = client.ACL(ctx, info.Path.Name)
	}
	if client != nil && keep.Has(KeepXAttrs) && err == nil {
		a.XAttrs, err = client.XAttrs(ctx, info.Path.Name)
	}
	return a, err
}

const ownerWrites fs.FileMode = 0o200

// Apply gives a file those of the set that it lacks. The file system must be able to hold
// them. Attributes and times need the right to write, so mode and owner come last.
func (a Attributes) Apply(ctx context.Context, fsys storage.FileSystem, to Attributes, keep Keep) (err error) {
	editor, _ := fsys.(storage.Editor)
	client, name := storage.HDFS(fsys), to.Path.Name
	var steps []func() error
	add := func(needed bool, step func() error) {
		if needed {
			steps = append(steps, step)
		}
	}
	for key, value := range a.XAttrs {
		old, has := to.XAttrs[key]
		add(!has || !bytes.Equal(old, value), func() error { return client.SetXAttr(ctx, name, key, value) })
	}
	for key := range to.XAttrs {
		_, wanted := a.XAttrs[key]
		add(!wanted, func() error { return client.RemoveXAttr(ctx, name, key) })
	}
	add(keep.Has(KeepReplication) && !a.IsDir() && !a.ErasureCoded && to.Replication != a.Replication, func() error { return client.SetReplication(ctx, name, a.Replication) })
	add(keep.Has(KeepTimes) && (!sameTime(a.ModTime, to.ModTime) || !sameTime(a.AccessTime, to.AccessTime)), func() error {
		return editor.Chtimes(ctx, name, a.AccessTime, a.ModTime)
	})
	mode, has := to.Mode, to.Mode
	if len(steps) > 0 && has&ownerWrites == 0 {
		has |= ownerWrites
		steps = slices.Insert(steps, 0, func() error { return editor.Chmod(ctx, name, to.Mode|ownerWrites) })
	}
	if keep.Has(KeepMode + KeepACL) {
		mode = a.Mode
	}
	newACL := keep.Has(KeepACL) && (to.HasACL != a.HasACL || !slices.Equal(a.ACL, to.ACL))
	add(newACL && to.HasACL, func() error { return client.RemoveACL(ctx, name) })
	add(newACL && a.HasACL, func() error { return client.SetACL(ctx, name, a.ACL) })
	add(has != mode || newACL && to.HasACL, func() error { return editor.Chmod(ctx, name, mode) })

	var owner, group string
	if keep.Has(KeepOwner) && a.Owner != to.Owner {
		owner = a.Owner
	}
	if keep.Has(KeepGroup) && a.Group != to.Group {
		group = a.Group
	}
	add(owner+group != "", func() error { return editor.Chown(ctx, name, owner, group) })
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i]()
	}
	return err
}

func sameTime(a, b time.Time) bool { return a.UnixMilli() == b.UnixMilli() }
