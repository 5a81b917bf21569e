package webhdfs

import (
	"context"
	"io/fs"
	"slices"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/xattr"
)

func (r *request) checkAccess() (any, error) {
	entries, err := hdfs.ParseACL("other::"+r.Get("fsaction"), true)
	if err != nil || len(entries) != 1 {
		return nil, invalidParameter("fsaction", "%q is not of the form rwx, r-x or the like", r.Get("fsaction"))
	}
	return nil, r.client.Access(r.ctx, r.path, entries[0].Perm)
}

func (r *request) aclStatus() (any, error) {
	response, err := r.nameNode.GetAclStatus(r.ctx, &hdfspb.GetAclStatusRequest{Src: &r.path})
	acl := response.GetResult()
	return object{"AclStatus": object{
		"owner": acl.GetOwner(), "group": acl.GetGroup(), "stickyBit": acl.GetSticky(), "permission": octal(acl.GetPermission()),
		"entries": each(acl.GetEntries(), func(e *hdfspb.AclEntry) string {
			return hdfs.ACLEntry{
				Default: e.GetScope() == hdfspb.AclEntry_DEFAULT, Kind: hdfs.ACLKind(e.GetType()), Name: e.GetName(), Perm: fs.FileMode(e.GetPermissions()),
			}.String()
		}),
	}}, err
}

func (r *request) changeACL(change func(context.Context, string, []hdfs.ACLEntry) error, withPermissions bool) (any, error) {
	entries, err := hdfs.ParseACL(r.Get("aclspec"), withPermissions)
	if err != nil {
		return nil, invalidParameter("aclspec", "%v", err)
	}
	return nil, change(r.ctx, r.path, entries)
}

func (r *request) setACL() (any, error)    { return r.changeACL(r.client.SetACL, true) }
func (r *request) modifyACL() (any, error) { return r.changeACL(r.client.ModifyACL, true) }
func (r *request) removeACLEntries() (any, error) {
	return r.changeACL(r.client.RemoveACLEntries, false)
}
func (r *request) removeDefaultACL() (any, error) {
	return nil, r.client.RemoveDefaultACL(r.ctx, r.path)
}
func (r *request) removeACL() (any, error) { return nil, r.client.RemoveACL(r.ctx, r.path) }

func (r *request) xattrs() (any, error) {
	call := &hdfspb.GetXAttrsRequest{Src: &r.path}
	for _, name := range r.Values["xattr.name"] {
		if name == "" {
			continue
		}
		wanted, err := xattr.New(name, nil)
		if err != nil {
			return nil, err
		}
		call.XAttrs = append(call.XAttrs, wanted)
	}
	encode := xattr.Encoders["TEXT"]
	if len(r.encoding) > 0 {
		encode = xattr.Encoders[r.encoding[0]]
	}
	response, err := r.nameNode.GetXAttrs(r.ctx, call)
	return object{"XAttrs": each(response.GetXAttrs(), func(x *hdfspb.XAttr) object {
		if x.Value == nil {
			return object{"name": xattr.Name(x), "value": nil}
		}
		return object{"name": xattr.Name(x), "value": encode(x.Value)}
	})}, err
}

// listXAttrs gives a JSON array inside a JSON string, as Apache does.
func (r *request) listXAttrs() (any, error) {
	response, err := r.nameNode.ListXAttrs(r.ctx, &hdfspb.ListXAttrsRequest{Src: &r.path})
	return object{"XAttrNames": string(marshal(each(response.GetXAttrs(), xattr.Name)))}, err
}

func (r *request) setXAttr() (any, error) {
	attribute, err := xattr.New(r.Get("xattr.name"), nil)
	if err != nil {
		return nil, err
	}
	if text := r.optional("xattr.value"); text != nil {
		if attribute.Value, err = xattr.Decode(*text); err != nil {
			return nil, invalidParameter("xattr.value", "%v", err)
		}
	}
	var flag hdfspb.XAttrSetFlag
	if slices.Contains(r.xattrFlags, "CREATE") {
		flag |= hdfspb.XAttrSetFlag_XATTR_CREATE
	}
	if slices.Contains(r.xattrFlags, "REPLACE") {
		flag |= hdfspb.XAttrSetFlag_XATTR_REPLACE
	}
	return done(r.nameNode.SetXAttr(r.ctx, &hdfspb.SetXAttrRequest{Src: &r.path, XAttr: attribute, Flag: new(uint32(flag))}))
}

func (r *request) removeXAttr() (any, error) {
	return nil, r.client.RemoveXAttr(r.ctx, r.path, r.Get("xattr.name"))
}
