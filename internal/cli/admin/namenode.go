package admin

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/storage"
)

// failoverPatience is how long a command waits for a master to take over.
const failoverPatience = 30 * time.Second

// nameNode makes the calls about a cluster as a whole, which package hdfs leaves out.
type nameNode struct {
	hdfspb.ClientNamenodeProtocolClient
	conf        *conf.Conf
	addresses   []string
	nameservice bool // it was named by a nameservice, not by an address
}

func (nn nameNode) use(run func(*nameNode) error) error {
	rpc := ipc.NewClient(ipc.ClientConfig{Conf: nn.conf, Addresses: nn.addresses, Protocol: hdfspb.ClientProtocol, Patience: failoverPatience})
	defer rpc.Close()
	nn.Invoker = rpc
	return run(&nn)
}

// each runs a command that concerns every NameNode, leader or not. Under a
// nameservice, where says which one, after the preposition and as Java prints it.
func (nn *nameNode) each(preposition string, run func(server *nameNode, where string) error) error {
	if !nn.nameservice {
		return run(nn, "")
	}
	for _, address := range nn.addresses {
		resolved, err := net.ResolveTCPAddr("tcp", address)
		if err != nil {
			return err
		}
		host, _, _ := net.SplitHostPort(address)
		if net.ParseIP(host) != nil {
			if names, _ := net.LookupAddr(host); len(names) > 0 {
				host = strings.TrimSuffix(names[0], ".")
			}
		}
		where := fmt.Sprintf("%s%s/%s", preposition, host, resolved)
		if err := (nameNode{conf: nn.conf, addresses: []string{address}}).use(func(server *nameNode) error { return run(server, where) }); err != nil {
			return err
		}
	}
	return nil
}

// withHDFS runs a command on the default file system.
func withHDFS(run func(*call, *nameNode) error) func(*call) error {
	return func(c *call) error {
		authority, addresses, err := c.defaultNameNodes()
		if err != nil {
			return err
		}
		_, nameservice := c.conf.Lookup("dfs.ha.namenodes." + authority)
		return nameNode{conf: c.conf, addresses: addresses, nameservice: nameservice}.use(func(nn *nameNode) error { return run(c, nn) })
	}
}

// defaultNameNodes finds the servers of the default file system, which must be an HDFS.
func (c *call) defaultNameNodes() (authority string, addresses []string, err error) {
	_, root, err := c.resolve("/")
	if err != nil {
		return "", nil, err
	}
	addresses, err = c.conf.NameNodes(root.Authority)
	return root.Authority, addresses, err
}

// resolve finds the HDFS that holds a path.
func (c *call) resolve(text string) (*hdfs.Client, storage.Path, error) {
	fileSystem, path, err := c.store.Resolve(text)
	if err != nil {
		return nil, path, err
	}
	client := storage.HDFS(fileSystem)
	if client == nil {
		return nil, path, fmt.Errorf(`FileSystem %s is not an HDFS file system; start one with "howdah up", or set %s`, path.Root(), conf.DefaultFS.Name)
	}
	return client, path, nil
}

// glob returns the paths that match; or, for the server to refuse, the pattern itself.
func (c *call) glob(pattern string) (paths []string, err error) {
	matches, err := c.store.Glob(c.ctx, pattern)
	if len(matches) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return []string{pattern}, nil
	}
	for _, match := range matches {
		paths = append(paths, match.Path.String())
	}
	return paths, err
}
