package admin

import (
	"strconv"
	"time"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// valueAndOption reads a command's own value, and that of the one option that must go with it.
func (c *call) valueAndOption(option string) (value, optionValue string, err error) {
	flags, rest, err := toolkit.PickFlags(c.args, option+"=")
	if err != nil {
		return "", "", err
	}
	if len(rest) != 1 || !flags.Has(option) {
		return "", "", toolkit.Misuse("it takes one value, and -%s", option)
	}
	return rest[0], flags[option], nil
}

// numberAndApplication reads "NUMBER -appId ID".
func (c *call) numberAndApplication() (int32, yarn.ApplicationID, error) {
	value, text, err := c.valueAndOption("appId")
	if err != nil {
		return 0, yarn.ApplicationID{}, err
	}
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		return 0, yarn.ApplicationID{}, toolkit.Misuse("%q is not a whole number", value)
	}
	id, err := yarn.ParseApplicationID(text)
	return int32(n), id, err
}

func moveToQueue(c *call, cluster *client.Client) error {
	id, queue, err := c.valueAndOption("queue")
	if err != nil {
		return err
	}
	return move(c, cluster, id, queue)
}

func changeQueue(c *call, cluster *client.Client) error {
	queue, id, err := c.valueAndOption("appId")
	if err != nil {
		return err
	}
	return move(c, cluster, id, queue)
}

func move(c *call, cluster *client.Client, id, queue string) error {
	a, err := findApplication(c, cluster, id, "RM")
	if err != nil {
		return err
	}
	if a.Ended() {
		c.printf("Application %s has already finished \n", id)
		return nil
	}
	c.printf("Moving application %s to queue %s\n", id, queue)
	_, err = cluster.Calls().MoveApplicationAcrossQueues(c.ctx, &yarnpb.MoveApplicationAcrossQueuesRequest{ApplicationId: a.ID.Proto(), TargetQueue: &queue})
	if err == nil {
		c.printf("Successfully completed move.\n")
	}
	return err
}

func updatePriority(c *call, cluster *client.Client) error {
	priority, id, err := c.numberAndApplication()
	if err != nil {
		return err
	}
	c.printf("Updating priority of an application %v\n", id)
	response, err := cluster.Calls().UpdateApplicationPriority(c.ctx, &yarnpb.UpdateApplicationPriorityRequest{
		ApplicationId: id.Proto(), ApplicationPriority: &yarnpb.Priority{Priority: &priority},
	})
	switch {
	case err != nil:
	case response.ApplicationPriority.GetPriority() == priority:
		c.printf("Successfully updated the application %v with priority '%d'\n", id, priority)
	default:
		c.printf("Updated priority of an application  %v to cluster max priority OR keeping old priority as application is in final states\n", id)
	}
	return err
}

func updateLifetime(c *call, cluster *client.Client) error {
	seconds, id, err := c.numberAndApplication()
	if err != nil {
		return err
	}
	asked := time.Now().Add(time.Duration(seconds) * time.Second).Format(yarn.TimeLayout)
	c.printf("Updating timeout for given timeoutType: LIFETIME of an application %v\n", id)
	response, err := cluster.Calls().UpdateApplicationTimeouts(c.ctx, &yarnpb.UpdateApplicationTimeoutsRequest{
		ApplicationId:       id.Proto(),
		ApplicationTimeouts: []*yarnpb.ApplicationUpdateTimeoutMap{{ApplicationTimeoutType: yarnpb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(), ExpireTime: &asked}},
	})
	for _, timeout := range response.GetApplicationTimeouts() {
		if given := timeout.GetExpireTime(); given == asked {
			c.printf("Successfully updated LIFETIME of an application %v. New expiry time is %s\n", id, given)
		} else {
			c.printf("Updated lifetime of an application  %v to queue max/default lifetime. New expiry time is %s\n", id, given)
		}
	}
	return err
}
