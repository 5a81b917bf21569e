package resourcemanager

import (
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// A container holds its room from the grant until its worker reports its end,
// or is lost. Stopping one only sends the order.
type container struct {
	id       yarn.ContainerID
	attempt  *attempt // nil for an orphan, which a worker brought along when it joined
	node     *node
	size     yarn.Resource
	stopping bool
	alarm    *alarm
	status   *yarnpb.ContainerStatus // once it has ended
}

// place turns the scheduler's grants into containers.
func (rm *ResourceManager) place() {
	for _, grant := range rm.scheduler.Place() {
		a := rm.applications[grant.Attempt.Application].attempt
		a.lastSerial++
		id := yarn.ContainerID{Attempt: a.id, Epoch: rm.cluster.GetEpoch(), Serial: a.lastSerial}
		c := rm.nodes[grant.Node].addContainer(id, a, grant.Kind.Size)
		if a.app.unmanaged() || a.app.row.MasterContainer != nil {
			rm.offer(c, grant.Kind)
		} else {
			rm.launchMaster(c)
		}
	}
}

func (n *node) addContainer(id yarn.ContainerID, a *attempt, size yarn.Resource) *container {
	c := &container{id: id, attempt: a, node: n, size: size}
	n.containers[id] = c
	if a != nil {
		a.containers[id] = c
		a.app.nodes[n.ID] = true
	}
	return c
}

// offer queues a container for its application master, who will start it.
func (rm *ResourceManager) offer(c *container, kind scheduler.Kind) {
	expiry := conf.ContainerExpiry.Get(rm.conf)
	c.alarm = rm.alarm(expiry, func() {
		c.node.order(stopOrder(c.id, yarn.ExitAborted, fmt.Sprintf("it was not started within %v of its grant", expiry), true))
	})
	a := c.attempt
	a.granted = append(a.granted, &yarnpb.Container{
		Id:                  c.id.Proto(),
		NodeId:              c.node.ID.Proto(),
		NodeHttpAddress:     &c.node.httpAddress,
		Resource:            c.size.Proto(),
		Priority:            &yarnpb.Priority{Priority: &kind.Priority},
		AllocationRequestId: &kind.RequestID,
		ContainerToken:      rm.containerToken(c).Proto(),
	})
	rm.stirred = append(rm.stirred, a)
}

// launchMaster starts an attempt's master, once the log says which container
// that is. Otherwise a restart could lead to two.
func (rm *ResourceManager) launchMaster(c *container) {
	a, app := c.attempt, c.attempt.app
	a.master, app.row.MasterContainer = c, c.id.Proto()
	rm.journal.save(app, func() {
		if app.attempt != a {
			return
		}
		spec := proto.CloneOf(app.row.Submission.AmContainerSpec)
		credentials, err := token.ParseCredentials(spec.Tokens)
		if err != nil {
			rm.failAttempt(a, err.Error(), true)
			return
		}
		credentials.Add("", rm.masterToken(a.id))
		spec.Tokens = credentials.Marshal()
		spec.Environment = append(spec.Environment,
			&yarnpb.StringStringMap{Key: new("APP_SUBMIT_TIME_ENV"), Value: new(strconv.FormatInt(app.row.GetSubmittedMs(), 10))},
			&yarnpb.StringStringMap{Key: new("APPLICATION_WEB_PROXY_BASE"), Value: new("/proxy/" + app.id.String())})
		c.node.order(&nodepb.Order{Kind: &nodepb.Order_Start{Start: &yarnpb.StartContainerRequest{
			ContainerLaunchContext: spec, ContainerToken: rm.containerToken(c).Proto(),
		}}})
		rm.expectMaster(a)
	})
}

func (c *container) stop(exitStatus int32, reason string) {
	if !c.stopping {
		c.stopping = true
		c.node.order(stopOrder(c.id, exitStatus, reason, false))
	}
}

func stopOrder(id yarn.ContainerID, exitStatus int32, reason string, onlyIfUnstarted bool) *nodepb.Order {
	return &nodepb.Order{Kind: &nodepb.Order_Stop{Stop: &nodepb.Stop{
		Container: id.Proto(), ExitStatus: &exitStatus, Diagnostics: &reason, OnlyIfUnstarted: &onlyIfUnstarted,
	}}}
}

// complete frees a container's room and tells whoever must know.
func (rm *ResourceManager) complete(c *container, status *yarnpb.ContainerStatus) {
	c.status = status
	c.alarm.cancel()
	delete(c.node.containers, c.id)
	a := c.attempt
	if a == nil {
		rm.scheduler.Free(yarn.AttemptID{}, c.node.ID, c.size)
		c.node.delivered(c.id)
		return
	}
	rm.scheduler.Free(a.id, c.node.ID, c.size)
	delete(a.containers, c.id)
	switch {
	case a.app.attempt != a:
	case c != a.master:
		a.completed = append(a.completed, c)
		rm.stirred = append(rm.stirred, a)
		return
	case status.GetExitStatus() == 0:
		rm.failAttempt(a, "its master exited with code 0 but had not unregistered", true)
	default:
		rm.failAttempt(a, status.GetDiagnostics(), status.GetExitStatus() != yarn.ExitAborted)
	}
	rm.journal.whenSaved(func() { c.node.delivered(c.id) })
}

// adopt takes on a container that a joining worker lists. Only one from before
// a restart can still be wanted: any other has been reported lost.
func (rm *ResourceManager) adopt(n *node, status *yarnpb.ContainerStatus, wasLost bool) {
	id, size := yarn.ContainerIDFrom(status.ContainerId), yarn.ResourceFrom(status.Capability)
	app := rm.applications[id.Attempt.Application]
	if wasLost || id.Epoch == rm.cluster.GetEpoch() || app == nil || app.attempt == nil || app.attempt.id != id.Attempt {
		rm.scheduler.Occupy(yarn.AttemptID{}, n.ID, size)
		n.addContainer(id, nil, size).stop(yarn.ExitStoppedByCluster, "its application no longer counts on it")
		return
	}
	a := app.attempt
	rm.scheduler.Occupy(a.id, n.ID, size)
	c := n.addContainer(id, a, size)
	if id == yarn.ContainerIDFrom(app.row.MasterContainer) {
		a.master = c
		a.missing.cancel()
		rm.expectMaster(a)
	} else if a.releasedEarly[id] {
		c.stop(yarn.ExitAborted, releasedReason)
	}
}

func sign(key token.Key, kind, service string, identifier proto.Message) token.Token {
	data, err := proto.Marshal(identifier)
	if err != nil {
		panic(err) // identifiers have no required fields
	}
	return token.Token{Identifier: data, Password: key.Password(data), Kind: kind, Service: service}
}

// masterToken has no service; its holder fills that in.
func (rm *ResourceManager) masterToken(id yarn.AttemptID) token.Token {
	return sign(rm.cluster.MasterKey, yarn.MasterTokenKind, "", &yarnpb.AMRMTokenIdentifier{AppAttemptId: id.Proto()})
}

func (rm *ResourceManager) nodeToken(a *attempt, id yarn.NodeID) token.Token {
	return sign(rm.cluster.NodeKey, yarn.NodeTokenKind, id.String(),
		&yarnpb.NMTokenIdentifier{AppAttemptId: a.id.Proto(), NodeId: id.Proto(), AppSubmitter: a.app.row.User})
}

func (rm *ResourceManager) containerToken(c *container) token.Token {
	address, row := c.node.ID.String(), c.attempt.app.row
	return sign(c.node.containerKey, yarn.ContainerTokenKind, address, &nodepb.Grant{
		Container: c.id.Proto(),
		Node:      &address,
		User:      row.User,
		OsUser:    row.OsUser,
		Size:      c.size.Proto(),
		ExpiryMs:  new(time.Now().Add(conf.ContainerExpiry.Get(rm.conf)).UnixMilli()),
	})
}
