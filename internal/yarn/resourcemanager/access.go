package resourcemanager

import (
	"cmp"
	"context"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// A caller is who makes a client's or an administrator's call.
type caller struct {
	scheduler.User
	osUser string // empty for the cluster's owner
	admin  bool
	listed bool // access lists may give it rights over others' applications
}

// callerOf may ask the OS for groups, so it comes before the lock.
func (rm *manager) callerOf(ctx context.Context) caller {
	call := ipc.CallFrom(ctx)
	c := caller{User: scheduler.User{Name: call.User}, osUser: osUser(call), listed: conf.YARNACLs.Get(rm.conf)}
	if c.listed && c.osUser != "" {
		c.Groups = auth.Groups(rm.conf, c.Name)
	}
	c.admin = c.osUser == "" || c.listed && c.isIn(conf.YARNAdmins.Get(rm.conf))
	return c
}

// submitterOf is callerOf for a call that chooses a queue, where groups count for everyone.
func (rm *manager) submitterOf(ctx context.Context) caller {
	c := rm.callerOf(ctx)
	if c.Groups == nil {
		c.Groups = auth.Groups(rm.conf, c.Name)
	}
	return c
}

// osUser is the caller's OS user as rows and grants give it.
func osUser(call *ipc.Call) string {
	if call.Admin() {
		return ""
	}
	return cmp.Or(call.OSUser, call.User) // a caller with a token has no OS user, and is not the owner
}

func (c caller) isIn(acl string) bool { return auth.ParseACL(acl).Lists(c.Name, c.Groups) }

// submitted goes by OS users, not names: the owner may submit under any name,
// and such an application runs with the owner's rights.
func (c caller) submitted(app *application) bool {
	return c.osUser == "" || c.osUser == app.row.GetOsUser()
}

const (
	view   = yarnpb.ApplicationAccessType_APPACCESS_VIEW_APP
	modify = yarnpb.ApplicationAccessType_APPACCESS_MODIFY_APP
)

// may reports whether the caller may view an application, or modify it.
func (rm *manager) may(c caller, access yarnpb.ApplicationAccessType, app *application) bool {
	if c.admin || c.submitted(app) {
		return true
	}
	if !c.listed {
		return false
	}
	for _, entry := range app.row.Acls {
		if entry.GetAccessType() == access && c.isIn(entry.GetAcl()) {
			return true
		}
	}
	queue, err := rm.scheduler.Queues().Find(app.queue())
	return err == nil && queue.MayAdminister(c.User)
}

func (c caller) maySubmitTo(q *scheduler.Queue) bool {
	return q.MaySubmit(c.User) || c.listed && q.MayAdminister(c.User)
}

func (rm *manager) find(wire *yarnpb.ApplicationId) (*application, error) {
	id := yarn.ApplicationIDFrom(wire)
	if app := rm.applications[id]; app != nil {
		return app, nil
	}
	return nil, ipc.Errorf(yarn.ApplicationNotFoundException, "there is no %v: it was never submitted, or ended too long ago", id)
}

// findFor returns an application on which the caller has a right. The verb names what it means to do.
func (rm *manager) findFor(c caller, access yarnpb.ApplicationAccessType, verb string, wire *yarnpb.ApplicationId) (*application, error) {
	app, err := rm.find(wire)
	if err == nil && !rm.may(c, access, app) {
		return nil, denied("%s may not %s %v: only its submitter, administrators and those on its access lists may", c.Name, verb, app.id)
	}
	return app, err
}

func denied(format string, args ...any) error {
	return ipc.Errorf(yarn.Exception, yarn.Denied+format, args...)
}
