package nodemanager

import (
	"maps"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// A Service is what Hadoop calls an auxiliary service: it serves an application
// on this worker for longer than any one container. Its methods must not
// block. Whoever made it closes it, after the NodeManager.
type Service interface {
	// Metadata goes to application masters, and into containers' environment.
	Metadata() []byte
	// StartApplication is called before each container whose service_data names
	// the service. An error refuses that container.
	StartApplication(app Application, data []byte) error
	// StopApplication is called before the files of any application are removed,
	// whether or not it has used the service.
	StopApplication(id yarn.ApplicationID)
}

// An Application is what a [Service] needs to know of one.
type Application struct {
	ID   yarn.ApplicationID
	User string
	// Dir is its containers' LOCAL_DIRS, and may not exist yet. They can put
	// anything there: open its files through an [os.Root], without blocking, and
	// use only plain files that belong to UID.
	Dir string
	UID int
}

// startServices needs nm.mu held.
func (nm *NodeManager) startServices(l *launch) error {
	app := Application{ID: l.id.Attempt.Application, User: l.user, Dir: l.appDir, UID: l.account.uid}
	for _, wanted := range l.spec.ServiceData {
		service := nm.config.Services[wanted.GetKey()]
		if service == nil {
			return ipc.Errorf(yarn.InvalidAuxServiceException, "the container needs the auxiliary service %q, and %v has only %q",
				wanted.GetKey(), nm.id, slices.Sorted(maps.Keys(nm.config.Services)))
		}
		if err := service.StartApplication(app, wanted.Value); err != nil {
			return ipc.Errorf(yarn.InvalidAuxServiceException, "the auxiliary service %q refuses %v: %v", wanted.GetKey(), l.id, err)
		}
	}
	return nil
}

// stopServices needs nm.mu held.
func (nm *NodeManager) stopServices(id yarn.ApplicationID) {
	for _, service := range nm.config.Services {
		service.StopApplication(id)
	}
}

func (nm *NodeManager) serviceMetadata() (all []*yarnpb.StringBytesMap) {
	for name, service := range nm.config.Services {
		all = append(all, &yarnpb.StringBytesMap{Key: &name, Value: service.Metadata()})
	}
	return all
}
