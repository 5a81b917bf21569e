package admin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ha"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
)

// HAAdmin is "hdfs haadmin". Those after -transitionToStandby are Howdah's own.
var HAAdmin = Tool{name: "haadmin", failure: 255, commands: []command{
	{"-getAllServiceState", "", 0, 0, allServiceStates},
	{"-getServiceState", "MASTER", 1, 1, serviceState},
	{"-checkHealth", "MASTER", 1, 1, checkHealth},
	{"-failover", "[FROM] TO", 1, 2, failover},
	{"-transitionToActive", "MASTER", 1, 2, transitionToActive},
	{"-transitionToStandby", "MASTER", 1, 2, transitionToStandby},
	{"-status", "", 0, 0, mastersStatus},
	{"-removeMaster", "MASTER", 1, 1, removeMaster},
	{"-upgrade", "", 0, 0, upgrade},
	{"-backup", "FILE", 1, 1, backUp},
	{"-inspect", "FILE | FOLDER", 1, 1, inspectMetadata},
	{"-restore", "FILE FOLDER", 2, 2, restoreBackup},
	{"-recover", "FOLDER", 1, 1, recoverMaster},
}}

// askTimeout bounds a question to one master.
const askTimeout = 15 * time.Second

// masters returns the names and addresses of the default file system's NameNodes.
func (c *call) masters() (names, addresses []string, err error) {
	nameservice, err := c.conf.Authority("")
	if err != nil {
		return nil, nil, err
	}
	listed, _ := c.conf.Lookup("dfs.ha.namenodes." + nameservice)
	addresses, err = c.conf.NameNodes("")
	return conf.SplitList(listed), addresses, err
}

func (c *call) askState(address string, ask func(commonpb.HAServiceProtocolServiceClient) error) error {
	rpc := ipc.NewClient(ipc.ClientConfig{Conf: c.conf, Addresses: []string{address}, Protocol: ha.Protocol, Timeout: askTimeout})
	defer rpc.Close()
	return ask(commonpb.HAServiceProtocolServiceClient{Invoker: rpc})
}

// askNamed asks the master that the last argument names. Hadoop's flags that
// override its own safeguards are accepted, since a move is always safe here.
func (c *call) askNamed(ask func(commonpb.HAServiceProtocolServiceClient) error) error {
	names, addresses, err := c.masters()
	if err != nil {
		return err
	}
	i := -1
	for _, arg := range c.args {
		if slices.Contains([]string{"forcemanual", "forceactive"}, strings.TrimLeft(arg, "-")) {
			continue
		}
		if i = slices.Index(names, arg); i < 0 {
			return fmt.Errorf("the settings name no master %q; they name %s", arg, strings.Join(names, ", "))
		}
	}
	if i < 0 {
		return toolkit.Misuse("name a master")
	}
	return c.askState(addresses[i], ask)
}

func (c *call) stateOf(master commonpb.HAServiceProtocolServiceClient) (string, error) {
	status, err := master.GetServiceStatus(c.ctx, &commonpb.GetServiceStatusRequest{})
	return strings.ToLower(status.GetState().String()), err
}

func serviceState(c *call) error {
	return c.askNamed(func(master commonpb.HAServiceProtocolServiceClient) error {
		state, err := c.stateOf(master)
		if err == nil {
			c.printf("%s\n", state)
		}
		return err
	})
}

func allServiceStates(c *call) error {
	_, addresses, err := c.masters()
	for _, address := range addresses {
		var state string
		if err := c.askState(address, func(master commonpb.HAServiceProtocolServiceClient) (err error) {
			state, err = c.stateOf(master)
			return err
		}); err != nil {
			state = "Failed to connect: " + err.Error()
		}
		c.printf("%-50s %-10s\n", address, state)
	}
	return err
}

func checkHealth(c *call) error {
	return c.askNamed(func(master commonpb.HAServiceProtocolServiceClient) error {
		_, err := master.MonitorHealth(c.ctx, &commonpb.MonitorHealthRequest{})
		return err
	})
}

var byUser = &commonpb.HAStateChangeRequestInfo{ReqSource: commonpb.HARequestSource_REQUEST_BY_USER.Enum()}

func transitionToActive(c *call) error {
	return c.askNamed(func(master commonpb.HAServiceProtocolServiceClient) error {
		// Apache's servers would both be active after this; only ours serve the masters' protocol.
		if _, err := c.greetMasters(); err != nil {
			return errors.Join(errors.New("leadership can be moved only on a Howdah cluster, by its operator"), err)
		}
		_, err := master.TransitionToActive(c.ctx, &commonpb.TransitionToActiveRequest{ReqInfo: byUser})
		return err
	})
}

func transitionToStandby(c *call) error {
	return c.askNamed(func(master commonpb.HAServiceProtocolServiceClient) error {
		_, err := master.TransitionToStandby(c.ctx, &commonpb.TransitionToStandbyRequest{ReqInfo: byUser})
		return err
	})
}

func failover(c *call) error {
	err := transitionToActive(c)
	if err == nil && len(c.args) == 2 {
		c.printf("Failover from %s to %s successful\n", c.args[0], c.args[1])
	} else if err == nil {
		c.printf("Failover to %s successful\n", c.args[0])
	}
	return err
}
