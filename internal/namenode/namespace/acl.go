package namespace

import (
	"cmp"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// maxACLEntries may be in each scope, as in Apache.
const maxACLEntries = 32

const (
	accessScope  = hdfspb.AclEntry_ACCESS
	defaultScope = hdfspb.AclEntry_DEFAULT

	userEntry  = hdfspb.AclEntry_USER
	groupEntry = hdfspb.AclEntry_GROUP
	maskEntry  = hdfspb.AclEntry_MASK
	otherEntry = hdfspb.AclEntry_OTHER
)

// An ACLEntry without a name is about the inode's owner, group, mask or others.
type ACLEntry struct {
	Scope  hdfspb.AclEntry_AclEntryScope
	Type   hdfspb.AclEntry_AclEntryType
	Name   string
	Access Access
}

func (e *ACLEntry) fields(c *codec) {
	number(c, &e.Scope)
	number(c, &e.Type)
	c.text(&e.Name)
	number(c, &e.Access)
}

func compareEntries(a, b ACLEntry) int {
	return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name))
}

// An ACL is a POSIX access control list, sorted.
type ACL []ACLEntry

// Proto converts a to its wire form.
func (a ACL) Proto() (entries []*hdfspb.AclEntry) {
	for _, e := range a {
		entry := &hdfspb.AclEntry{Scope: &e.Scope, Type: &e.Type, Permissions: hdfspb.AclEntry_FsAction(e.Access).Enum()}
		if e.Name != "" {
			entry.Name = &e.Name
		}
		entries = append(entries, entry)
	}
	return entries
}

func (a ACL) scope(scope hdfspb.AclEntry_AclEntryScope) ACL {
	defaults := slices.IndexFunc(a, func(e ACLEntry) bool { return e.Scope == defaultScope })
	if defaults < 0 {
		defaults = len(a)
	}
	if scope == accessScope {
		return a[:defaults:defaults]
	}
	return a[defaults:]
}

// has reports whether a has an entry about the same thing as e.
func (a ACL) has(e ACLEntry) bool {
	return slices.ContainsFunc(a, func(other ACLEntry) bool { return compareEntries(e, other) == 0 })
}

// base returns the access of the unnamed entry of a type, in an ACL of one scope.
func (a ACL) base(kind hdfspb.AclEntry_AclEntryType) (Access, bool) {
	for _, e := range a {
		if e.Type == kind && e.Name == "" {
			return e.Access, true
		}
	}
	return 0, false
}

func (a ACL) filter(keep func(ACLEntry) bool) ACL {
	return slices.DeleteFunc(slices.Clone(a), func(e ACLEntry) bool { return !keep(e) })
}

// wholeACL adds the entries that the mode stands for to the stored ones.
func (n *Inode) wholeACL() ACL {
	groupClass := ACLEntry{Type: groupEntry, Access: n.Mode.group()}
	if len(n.ACL.scope(accessScope)) > 0 {
		groupClass.Type = maskEntry
	}
	whole := append(ACL{{Type: userEntry, Access: n.Mode.owner()}, groupClass, {Type: otherEntry, Access: n.Mode.other()}}, n.ACL...)
	slices.SortFunc(whole, compareEntries)
	return whole
}

// setWholeACL is the reverse of wholeACL.
func (n *Inode) setWholeACL(whole ACL) {
	access := whole.scope(accessScope)
	owner, _ := access.base(userEntry)
	other, _ := access.base(otherEntry)
	group, masked := access.base(maskEntry)
	if !masked {
		group, _ = access.base(groupEntry)
	}
	n.Mode = n.Mode.with(owner, group, other)
	n.ACL = whole.filter(func(e ACLEntry) bool {
		return e.Scope == defaultScope || e.Name != "" || e.Type == groupEntry && masked
	})
}

// inherit gives a new inode its folder's default ACL, cut down to the mode that was asked for.
func (n *Inode) inherit(defaults ACL, mode Mode) {
	whole := slices.Clone(defaults)
	for i := range whole {
		whole[i].Scope = accessScope
	}
	if n.Dir {
		whole = append(whole, defaults...)
	}
	n.setWholeACL(whole)
	n.Mode = n.Mode&mode&0o777 | mode&Sticky
}

// The edits of a whole ACL. Each returns the entries that remain; settle then
// fills in what follows from them.

func (a ACL) without(spec ACL) ACL { return a.filter(func(e ACLEntry) bool { return !spec.has(e) }) }

func (a ACL) withoutDefaults(ACL) ACL { return a.scope(accessScope) }

func (a ACL) merge(spec ACL) ACL { return append(a.without(spec), spec...) }

// replace replaces the scopes that spec has entries in. An empty spec leaves only the mode.
func (a ACL) replace(spec ACL) ACL {
	if len(spec) == 0 {
		return a.scope(accessScope).filter(func(e ACLEntry) bool { return e.Name == "" && e.Type != maskEntry })
	}
	return append(a.filter(func(e ACLEntry) bool { return len(spec.scope(e.Scope)) == 0 }), spec...)
}

func errACL(reason string) error { return ipc.Errorf(hdfspb.AclException, "Invalid ACL: %s.", reason) }

// settle completes and checks the ACL that an edit by spec has made of before.
func (a ACL) settle(before, spec ACL) (ACL, error) {
	slices.SortFunc(a, compareEntries)
	access, defaults := a.scope(accessScope), a.scope(defaultScope)
	if len(defaults) == 1 && defaults[0].Type == maskEntry { // it has nothing to mask
		defaults = nil
	}
	for _, e := range access {
		if e.Scope = defaultScope; len(defaults) > 0 && e.Name == "" && e.Type != maskEntry && !defaults.has(e) {
			defaults = append(defaults, e)
		}
	}
	var settled ACL
	for scope, entries := range []ACL{accessScope: access, defaultScope: defaults} {
		mask := ACLEntry{Scope: hdfspb.AclEntry_AclEntryScope(scope), Type: maskEntry}
		touched := slices.ContainsFunc(spec.scope(mask.Scope), func(e ACLEntry) bool { return before.has(e) || a.has(e) })
		named := false
		for _, e := range entries {
			if named = named || e.Name != ""; e.Name != "" || e.Type == groupEntry {
				mask.Access |= e.Access
			}
		}
		switch kept := entries.filter(func(e ACLEntry) bool { return compareEntries(e, mask) != 0 }); {
		case spec.has(mask) && !entries.has(mask) && named:
			return nil, errACL("mask is required and cannot be deleted")
		case touched && !spec.has(mask) && (named || entries.has(mask)):
			entries = append(kept, mask)
		}
		slices.SortFunc(entries, compareEntries)
		if err := entries.validate(mask.Scope); err != nil {
			return nil, err
		}
		settled = append(settled, entries...)
	}
	return settled, nil
}

// validate checks the entries of one scope.
func (a ACL) validate(scope hdfspb.AclEntry_AclEntryScope) error {
	if len(a) > maxACLEntries {
		return ipc.Errorf(hdfspb.AclException, "Invalid ACL: it has %d entries in one scope, which exceeds maximum of %d.", len(a), maxACLEntries)
	}
	for i, e := range a {
		switch {
		case i > 0 && compareEntries(a[i-1], e) == 0:
			return errACL("multiple entries with same scope, type and name")
		case e.Name != "" && e.Type != userEntry && e.Type != groupEntry:
			return errACL("this entry type must not have a name: " + e.Name)
		}
	}
	for _, kind := range []hdfspb.AclEntry_AclEntryType{userEntry, groupEntry, otherEntry} {
		if _, found := a.base(kind); !found && (scope == accessScope || len(a) > 0) {
			return errACL("the user, group and other entries are required")
		}
	}
	return nil
}

func parseSpec(entries []*hdfspb.AclEntry) (spec ACL, err error) {
	for _, e := range entries {
		if uint32(e.GetScope()) > uint32(defaultScope) || uint32(e.GetType()) > uint32(otherEntry) || len(e.GetName()) > maxNameBytes {
			return nil, errACL("an entry has an unknown scope or type, or too long a name")
		}
		spec = append(spec, ACLEntry{e.GetScope(), e.GetType(), e.GetName(), Access(e.GetPermissions()) & all})
	}
	if len(spec) > 2*maxACLEntries {
		return nil, errACL("it has too many entries")
	}
	slices.SortFunc(spec, compareEntries)
	return spec, nil
}

// setACL with no entries removes the ACL, and its event lists none.
func (t *txn) setACL(text string, entries []*hdfspb.AclEntry) error {
	return t.editACL(text, entries, ACL.replace, len(entries) == 0)
}

func (t *txn) changeACL(text string, entries []*hdfspb.AclEntry, edit func(whole, spec ACL) ACL) error {
	return t.editACL(text, entries, edit, false)
}

func (t *txn) editACL(text string, entries []*hdfspb.AclEntry, edit func(whole, spec ACL) ACL, removal bool) error {
	p, err := t.owned(text)
	if err != nil {
		return err
	}
	spec, err := parseSpec(entries)
	if err != nil {
		return err
	}
	before := p.last().wholeACL()
	after, err := edit(before, spec).settle(before, spec)
	if err != nil {
		return err
	}
	if len(after.scope(defaultScope)) > 0 && !p.last().Dir {
		return ipc.Errorf(hdfspb.AclException, "Invalid ACL: only directories may have a default ACL. Path: %s", p)
	}
	t.update(p, func(n *Inode) { n.setWholeACL(after) })
	if removal {
		after = nil
	}
	t.changed(p, hdfspb.MetadataUpdateType_META_TYPE_ACLS, &hdfspb.MetadataUpdateEvent{Acls: after.Proto()})
	return nil
}
