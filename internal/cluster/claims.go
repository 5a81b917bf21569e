package cluster

import (
	"context"
	"sync"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// claims keep a worker from reporting in another's name. HDFS knows a worker by
// the id on its disks, which belongs to one certificate for as long as that stays connected.
type claims struct {
	mu     sync.Mutex
	nodeOf map[string]string // by id
	idOf   map[string]string // by the name on the certificate
}

func newClaims() *claims { return &claims{nodeOf: map[string]string{}, idOf: map[string]string{}} }

func (c *claims) judge(ctx context.Context, _ string, request proto.Message) error {
	switch request := request.(type) {
	case *workerpb.RegisterRequest:
		return c.claim(ctx, request.GetId().GetDatanodeUuid())
	case interface{ GetWorker() string }:
		return c.claim(ctx, request.GetWorker())
	}
	return nil
}

func (c *claims) claim(ctx context.Context, id string) error {
	node := ipc.CallFrom(ctx).Node
	c.mu.Lock()
	defer c.mu.Unlock()
	holder, taken := c.nodeOf[id]
	switch own, hasOne := c.idOf[node]; {
	case holder == node:
		return nil
	case taken:
		return ipc.Errorf(ipc.AccessControlException, "%s has the disks of worker %s, and so has %s, which is connected; if they are copies, empty one's data folders", node, id, holder)
	case hasOne:
		return ipc.Errorf(ipc.AccessControlException, "%s is connected as worker %s, and cannot be %s too; if its folder has been copied, join the copy with a secret of its own", node, own, id)
	}
	c.nodeOf[id], c.idOf[node] = node, id
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.nodeOf, id)
		delete(c.idOf, node)
	})
	return nil
}
