package cluster

import (
	"context"
	"path"
	"strings"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/tokenpb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
	"github.com/howdah-dev/howdah/internal/yarn/resourcemanager"
)

// workerRights is all that a worker's certificate is good for at a master's HDFS
// port. For anything else it needs a user's token.
type workerRights struct {
	conf  *conf.Conf
	group *consensus.Group
	yarn  atomic.Pointer[resourcemanager.ResourceManager] // nil until that has started
}

func (w *workerRights) grant(rpc *ipc.Server) {
	rpc.AdmitWorkers(workerpb.AccessProtocol, func(ctx context.Context, method string, _ proto.Message) error {
		return allowIf(ctx, method, method == "getBlockKeys" || method == "checkWriter")
	})
	rpc.AdmitWorkers(tokenpb.Protocol, func(ctx context.Context, method string, _ proto.Message) error {
		return allowIf(ctx, method, method == "verify" || method == "renew" && ipc.CallFrom(ctx).User == token.PassRenewer)
	})
	rpc.AdmitWorkers(hdfspb.ClientProtocol, w.judgeFileCall)
	rpc.AdmitWorkers(workerpb.MasterProtocol, newClaims().judge)
}

func allowIf(ctx context.Context, method string, allowed bool) error {
	if call := ipc.CallFrom(ctx); !allowed {
		return ipc.Errorf(ipc.AccessControlException, "%s is a worker, and may not call %s as %s; run this on a master, or with a token", call.Node, method, call.User)
	}
	return nil
}

// judgeFileCall lets a worker fetch the files of its containers, and store their logs.
func (w *workerRights) judgeFileCall(ctx context.Context, method string, request proto.Message) error {
	if format := w.group.Format(); format > 0 && format < consensus.ConfinedFormat {
		return nil // some may still run a program that acts as any user
	}
	call := ipc.CallFrom(ctx)
	switch method {
	case "getServerDefaults", "getDataEncryptionKey", "reportBadBlocks":
		return nil
	case "renewLease", "updateBlockForPipeline", "updatePipeline": // each takes the name of a lease, which cannot be guessed
		return nil
	case "create", "addBlock", "abandonBlock", "getAdditionalDatanode", "fsync", "complete", "rename2", "delete":
		return allowIf(ctx, method, w.concernsLogs(call.User, request))
	case hdfspb.OpenMethod, "getFileInfo", "getLocatedFileInfo", "getListing", "getBlockLocations":
		if method == "getFileInfo" && w.concernsLogs(call.User, request) {
			return nil
		}
		yarn := w.yarn.Load()
		if yarn == nil {
			return ipc.Errorf(ipc.StandbyException, "this master is starting")
		}
		works, err := yarn.WorksFor(call.Node, call.User)
		if err != nil {
			return err
		}
		return allowIf(ctx, method, works)
	}
	return allowIf(ctx, method, false)
}

// concernsLogs reports whether a call names only paths inside a user's folder of logs.
func (w *workerRights) concernsLogs(user string, request proto.Message) bool {
	archive, err := logs.OpenArchive(w.conf, user)
	if err != nil {
		return false
	}
	defer archive.Close()
	folder := archive.Folder(user)
	inside := func(name string) bool {
		return path.Base(folder) == user && name == path.Clean(name) && strings.HasPrefix(name, folder+"/")
	}
	if rename, isRename := request.(*hdfspb.Rename2Request); isRename && !inside(rename.GetDst()) {
		return false
	}
	return inside(request.(interface{ GetSrc() string }).GetSrc())
}
