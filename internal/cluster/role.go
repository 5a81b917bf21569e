package cluster

import (
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
)

// Role is what a node does.
type Role string

const (
	Master Role = "master" // NameNode and ResourceManager
	Worker Role = "worker" // DataNode and NodeManager
)

// port is one of the addresses on which a node listens.
type port struct {
	name    string
	setting conf.Key[string]
}

// The names of the ports. They are stored in a [Layout].
const (
	hdfsPort      = "hdfs"
	yarnPort      = "yarn"
	schedulerPort = "scheduler"
	yarnAdminPort = "yarn-admin"
	yarnWebPort   = "yarn-web"
	proxyPort     = "proxy"
	blocksPort    = "blocks"
	datanodePort  = "datanode"
	containerPort = "containers"
	historyPort   = "history"
	metastorePort = "metastore"
	shufflePort   = "shuffle"
	webPort       = "web"
)

func (r Role) ports() []port {
	if r == Master {
		return []port{
			{hdfsPort, conf.NameNodeAddress},
			{yarnPort, conf.ResourceManagerAddress},
			{schedulerPort, conf.SchedulerAddress},
			{yarnAdminPort, conf.AdminAddress},
			{yarnWebPort, conf.YARNWebAddress},
			{proxyPort, conf.ProxyAddress},
			{historyPort, conf.HistoryAddress},
			{webPort, conf.NameNodeHTTPAddress},
			{metastorePort, conf.MetastoreAddress},
		}
	}
	return []port{
		{blocksPort, conf.DataNodeAddress},
		{datanodePort, conf.DataNodeRPCAddress},
		{containerPort, conf.NodeManagerAddress},
		{shufflePort, conf.ShuffleAddress},
		{webPort, conf.DataNodeHTTPAddress},
	}
}

// PortSettings returns the keys that say where a node of this role listens.
func (r Role) PortSettings() (keys []string) {
	for _, port := range r.ports() {
		keys = append(keys, port.setting.Name)
	}
	return keys
}

func (r Role) dirMode() fs.FileMode {
	if r == Master {
		return private
	}
	return passable
}

// listen opens the role's ports where the settings say.
func (r Role) listen(c *conf.Conf) (Listeners, error) {
	listeners := Listeners{}
	for _, port := range r.ports() {
		address, err := port.address(c)
		var listener net.Listener
		if err == nil {
			listener, err = auth.Listen(address)
		}
		if err != nil {
			listeners.Close()
			return nil, fmt.Errorf("%s: %w", port.setting.Name, err)
		}
		listeners[port.name] = listener
	}
	return listeners, nil
}

// address is where the settings put a port. As in Hadoop, a NameNode that has no
// address of its own takes that of the default file system.
func (p port) address(c *conf.Conf) (string, error) {
	if own := p.ownAddress(c); own != "" {
		return own, nil
	}
	if p.name != hdfsPort || p.setting.IsSet(c) || !strings.HasPrefix(conf.DefaultFS.Get(c), "hdfs://") {
		return p.setting.Get(c), nil
	}
	addresses, err := c.NameNodes("")
	if err != nil {
		return "", err
	}
	if len(addresses) > 1 {
		return "", fmt.Errorf("%s has %d NameNodes; say which this is with -D %s=NAME", conf.DefaultFS.Get(c), len(addresses), conf.MasterName.Name)
	}
	return addresses[0], nil
}

// Listeners are a node's open ports, by name.
type Listeners map[string]net.Listener

// Close closes them all.
func (l Listeners) Close() {
	for _, listener := range l {
		listener.Close()
	}
}

func (l Listeners) port(name string) int { return l[name].Addr().(*net.TCPAddr).Port }
