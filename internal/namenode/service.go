package namenode

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ha"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/compactpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/movepb"
	"github.com/howdah-dev/howdah/internal/proto/undeletepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// A Service is HDFS on one master. It has a new [NameNode] for each term in
// which that master leads, and sends callers on at other times.
type Service struct {
	*ha.Service[*NameNode]
	group *consensus.Group
	users *users
	audit *auditLog
}

// Start starts the service. A sole master serves when it returns.
func Start(config Config) (s *Service, err error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s = &Service{group: config.Group, users: newUsers(config.Conf)}
	if config.Dir != "" && conf.AuditLog.Get(config.Conf) {
		s.audit = newAuditLog(config.Dir)
	}
	s.Service, err = ha.Run(config.Group, func(term *consensus.Term) (*NameNode, error) { return takeOver(config, term, s.audit) })
	if err != nil {
		return nil, err
	}
	config.Group.BeforeUpgrade(func() error {
		return s.Do(context.Background(), func(n *NameNode) error { return n.checkWorkersKnow(consensus.Format) })
	})
	return s, nil
}

// Register serves the NameNode's protocols on server.
func (s *Service) Register(server *ipc.Server) {
	methods := s.Methods(func(n *NameNode) []proto.Method {
		methods := append(hdfspb.ClientNamenodeProtocolMethods(n), proto.NewMethod(hdfspb.OpenMethod, n.open))
		methods = append(methods, proto.NewMethod(movepb.MoveAllMethod, n.moveAll), proto.NewMethod(compactpb.ReplaceFilesMethod, n.replaceFiles))
		return s.audit.wrap(append(methods, absentFeatures()...))
	})
	server.Register(hdfspb.ClientProtocol, ha.Forward(s.group, hdfspb.ClientProtocol, methods, "setSafeMode", "saveNamespace", "refreshNodes", "setBalancerBandwidth"))
	ha.Register(server, s.group, func(ctx context.Context) error {
		return namespace.NewView(nil, s.users.get(ipc.CallFrom(ctx).User)).CheckSuperuser()
	})
	server.Register(workerpb.AdminProtocol, s.Methods(func(n *NameNode) []proto.Method { return workerpb.AdminMethods(adminService{n}) }))
	server.Register(undeletepb.Protocol, s.Methods(func(n *NameNode) []proto.Method { return s.audit.wrap(undeletepb.UndeleteMethods(n)) }))
	server.Register(workerpb.AccessProtocol, s.Methods(func(n *NameNode) []proto.Method { return workerpb.AccessMethods(accessService{n}) }))
	server.RegisterInternal(workerpb.MasterProtocol, s.Methods(func(n *NameNode) []proto.Method { return workerpb.MasterMethods(fencedService{masterService{n}}) }))
}

// LiveWorkers describes the workers that are alive. Only the leader knows of any.
func (s *Service) LiveWorkers() []*hdfspb.DatanodeInfo {
	if n, leads := s.Current(); leads {
		return n.LiveWorkers()
	}
	return nil
}

// Close stops the service. Close the RPC server first, and the group after.
func (s *Service) Close() error { return errors.Join(s.Service.Close(), s.audit.close()) }
