package cluster

import (
	"path/filepath"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/fsck"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode"
	"github.com/howdah-dev/howdah/internal/webhdfs"
	"github.com/howdah-dev/howdah/internal/yarn/resourcemanager"
)

func (s *Server) startMaster() error {
	dir := filepath.Join(s.Dir, "state")
	if err := s.makeStore(dir); err != nil {
		return err
	}
	group, err := consensus.Open(consensus.Config{
		FS:  s.FS,
		Dir: dir,
		Machines: map[consensus.MachineID]consensus.Machine{
			namenode.MachineID:        namenode.Machine(),
			resourcemanager.MachineID: resourcemanager.Machine(),
		},
		Log: s.Log,
	})
	if err != nil {
		return err
	}
	s.onClose(group.Close)
	s.watch("log", group)

	nameNode, err := namenode.Start(namenode.Config{Conf: s.Conf, Group: group, Dir: s.Dir, Log: s.Log})
	if err != nil {
		return err
	}
	s.onClose(nameNode.Close)
	s.watch("NameNode", nameNode)
	rpc := ipc.NewServer(ipc.ServerConfig{Brief: true, Log: s.Log})
	nameNode.Register(rpc)
	s.onClose(rpc.Close)
	go rpc.Serve(s.Listeners[hdfsPort])
	hdfsAddress := s.Listeners[hdfsPort].Addr().String()
	s.web.Handle("GET /fsck", fsck.Handler{Conf: s.Conf, NameNode: hdfsAddress, LiveWorkers: nameNode.LiveWorkers})
	if err := s.startWebHDFS(webhdfs.Config{Conf: s.Conf, NameNode: hdfsAddress, LiveWorkers: nameNode.LiveWorkers}); err != nil {
		return err
	}
	s.startTrashExpiry()

	resourceManager, err := resourcemanager.Start(resourcemanager.Config{
		Conf:      s.Conf,
		Group:     group,
		Client:    s.Listeners[yarnPort],
		Scheduler: s.Listeners[schedulerPort],
		Log:       s.Log,
	})
	if err != nil {
		return err
	}
	s.onClose(resourceManager.Close)
	s.watch("ResourceManager", resourceManager)
	s.startJobHistory()
	close(s.ready)
	return nil
}
