// Package hdfs is a client for HDFS, whether Howdah or Apache Hadoop serves it.
//
//	client, err := hdfs.New(hdfs.Config{}) // the cluster that the site files name
//	if err != nil { ... }
//	defer client.Close()
//	data, err := fs.ReadFile(client.FS(ctx), "sales/jan.csv")
//
// Names are slash-separated, and relative ones start at [Client.Home]. Errors
// are [*fs.PathError] values that work with [errors.Is], as those of package os
// do. What a server refused also holds a [*RemoteError] with the Java class.
//
// Every byte read has passed its checksum. Reads and writes carry on when a
// worker or a master fails, as long as another can do its work.
//
// A [Client] is safe for concurrent use, as is [File.ReadAt]. Otherwise a
// [File] or a [Writer] belongs to one goroutine.
package hdfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/undeletepb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/transfer"
	"github.com/howdah-dev/howdah/internal/wait"
)

// Config says which cluster to use, and as whom. The zero value means what
// "howdah fs" would do.
type Config struct {
	// Address is a nameservice or a NameNode's host:port, with or without
	// "hdfs://". Empty means that of fs.defaultFS.
	Address string
	// User is the name to act under, which only the cluster's own user and a
	// proxy user may choose. Empty means the owner of a token in
	// HADOOP_TOKEN_FILE_LOCATION or of a Kerberos ticket, or else
	// HADOOP_USER_NAME or the OS user.
	User string
	// Token, as "howdah token print" prints it, is used in place of the process's
	// own credentials. The client then acts as the token's user.
	Token string
	// Settings holds values by Hadoop's key names. If it is nil they are read
	// from HADOOP_CONF_DIR, or else from the local cluster.
	Settings map[string]string
}

// Client is a connection to one HDFS.
type Client struct {
	conf    *conf.Conf
	user    string
	localIP netip.Addr // of this process's worker, if it runs in a container

	connection *ipc.Client
	recycling  *ipc.Client // speaks Howdah's own calls for deleted files
	namenode   hdfspb.ClientNamenodeProtocolClient
	workers    *transfer.Client
	lease      lease
	suspects   suspects
	encryption encryption
	lacksOpen  atomic.Bool // the NameNode does not know [hdfspb.OpenMethod]
}

// New returns a client, which connects on first use and must be closed.
func New(config Config) (*Client, error) {
	load := conf.New
	if config.Settings == nil {
		load = conf.Load
	}
	settings, err := load(config.Settings)
	if err != nil {
		return nil, err
	}
	authority, err := findAuthority(config.Address, settings)
	if err != nil {
		return nil, err
	}
	c := &Client{conf: settings}
	// Workers of a local cluster differ only by loopback address, so that is
	// how the NameNode can tell on which of them a container runs.
	if ip, err := netip.ParseAddr(os.Getenv("NM_HOST")); err == nil && ip.IsLoopback() {
		c.localIP = ip
	}

	link := ipc.ClientConfig{Protocol: hdfspb.ClientProtocol, Conf: settings, User: config.User, Follow: true, Patience: conf.NameNodePatience.Get(settings)}
	if link.Addresses, err = settings.NameNodes(authority); err != nil {
		return nil, err
	}
	if first, _ := netip.ParseAddrPort(link.Addresses[0]); first.Addr().IsLoopback() {
		link.LocalIP = c.localIP
	}
	if c.user, err = (auth.Login{Conf: settings, User: config.User}).Name(link.Addresses[0]); err != nil {
		return nil, err
	}
	if config.Token != "" {
		held, err := token.ParseURLString(config.Token)
		identity, notUsers := token.ParseDelegation(held.Identifier)
		if err = cmp.Or(err, notUsers); err != nil {
			return nil, fmt.Errorf(`Config.Token: %w; give what "howdah token print" prints`, err)
		}
		c.user, link.Token = identity.Owner, func(string) *token.Token { return &held }
	}
	c.connection = ipc.NewClient(link)
	c.namenode = hdfspb.ClientNamenodeProtocolClient{Invoker: c.connection}
	link.Protocol = undeletepb.Protocol
	c.recycling = ipc.NewClient(link)
	c.workers = &transfer.Client{
		Name:         "DFSClient_howdah_" + rand.Text(),
		Timeout:      conf.SocketTimeout.Get(settings),
		UseHostnames: conf.UseHostnames.Get(settings),
		Dial:         c.dialWorker,
		Credentials:  c.workerCredentials,
	}
	c.lease.renew = func(ctx context.Context) error {
		_, err := c.namenode.RenewLease(ctx, &hdfspb.RenewLeaseRequest{ClientName: &c.workers.Name})
		return err
	}
	return c, nil
}

func findAuthority(address string, settings *conf.Conf) (string, error) {
	authority, _, _ := strings.Cut(strings.TrimPrefix(address, "hdfs://"), "/")
	if strings.HasSuffix(authority, ":") {
		return "", fmt.Errorf("%s is not an HDFS address; write it like hdfs://host:port", address)
	}
	return settings.Authority(authority)
}

// Close drops every connection. Files still being written stay open until their lease runs out.
func (c *Client) Close() error {
	c.lease.close()
	c.workers.Close()
	return errors.Join(c.connection.Close(), c.recycling.Close())
}

// Home returns the user's home directory.
func (c *Client) Home() string { return "/user/" + c.user }

// abs makes a name absolute and clean. An empty one stays so, for the server
// to refuse: it must not come to mean the home directory.
func (c *Client) abs(name string) *string {
	switch {
	case path.IsAbs(name):
		name = path.Clean(name)
	case name != "":
		name = path.Join(c.Home(), name)
	}
	return &name
}

// poll calls try, at growing intervals, until it is done or fails. It reports
// false if the client's patience ran out first.
func (c *Client) poll(ctx context.Context, try func() (done bool, err error)) (bool, error) {
	giveUp := time.Now().Add(conf.NameNodePatience.Get(c.conf))
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if done, err := try(); done || err != nil || time.Now().After(giveUp) {
			return done, err
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return false, err
		}
	}
}
