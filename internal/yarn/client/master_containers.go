package client

import (
	"context"

	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// MasterContainers lists the containers in which an application's attempts have had their masters.
func (c *Client) MasterContainers(ctx context.Context, id yarn.ApplicationID) (containers []yarn.ContainerID, err error) {
	response, err := c.rpc.GetApplicationAttempts(ctx, &yarnpb.GetApplicationAttemptsRequest{ApplicationId: id.Proto()})
	for _, attempt := range response.GetApplicationAttempts() {
		if attempt.AmContainerId != nil {
			containers = append(containers, yarn.ContainerIDFrom(attempt.AmContainerId))
		}
	}
	return containers, err
}
