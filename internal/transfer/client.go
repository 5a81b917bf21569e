package transfer

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const (
	// idleLife is below the four seconds for which Apache's DataNode waits for another op.
	idleLife       = 3 * time.Second
	maxIdlePerNode = 128
)

// A Client calls DataNodes and keeps its idle connections for a few seconds.
// It is safe for concurrent use. The zero value works; set fields before use.
type Client struct {
	// Name is the lease holder's name.
	Name string
	// Timeout is how long a node may be silent: DefaultTimeout if zero.
	Timeout time.Duration
	// UseHostnames dials nodes by name, not by IP address.
	UseHostnames bool
	// Dial replaces the plain TCP dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Credentials, if set, returns what a new connection logs in with, or nil for
	// no login. Refused says that the node did not know the key that it last gave.
	Credentials func(ctx context.Context, grant *commonpb.Token, refused bool) (*Credentials, error)

	mu      sync.Mutex
	idle    map[string][]*Conn // by address, oldest first
	sweeper *time.Timer        // set while any is idle
	closed  bool
}

// Close closes the idle connections, and the others when their ops end.
func (c *Client) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.sweep()
}

// Connect returns a connection to the first of the nodes of a pipeline, which
// is closed when ctx ends. A new one may log in with a block's token. Pass it to Release or Discard.
func (c *Client) Connect(ctx context.Context, grant *commonpb.Token, pipeline ...*hdfspb.DatanodeInfo) (*Conn, error) {
	address := c.address(pipeline[0])
	conn := c.takeIdle(address)
	if conn == nil {
		var err error
		if conn, err = c.open(ctx, address, grant, false); errors.Is(err, ErrUnknownKey) {
			conn, err = c.open(ctx, address, grant, true)
		}
		if err != nil {
			return nil, err
		}
	}
	// A node nearer the end gives up sooner, so the neighbour of a silent node
	// is the first to speak, and the right node is blamed.
	conn.timeout = c.timeout() + c.timeout()/12*time.Duration(len(pipeline)-1)
	conn.unwatch = context.AfterFunc(ctx, func() { conn.Close() })
	return conn, nil
}

// Discard closes a connection that is in the middle of an op.
func (c *Client) Discard(conn *Conn) {
	conn.unwatch()
	conn.Free()
}

// Release keeps a connection whose op has ended, for another op.
func (c *Client) Release(conn *Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || conn.HasUnread() || len(c.idle[conn.address]) >= maxIdlePerNode || !conn.unwatch() {
		c.Discard(conn)
		return
	}
	if c.sweeper == nil {
		c.idle, c.sweeper = map[string][]*Conn{}, time.AfterFunc(idleLife, c.sweep)
	}
	conn.Shrink()
	conn.idleSince = time.Now()
	c.idle[conn.address] = append(c.idle[conn.address], conn)
}

func (c *Client) takeIdle(address string) *Conn {
	for {
		c.mu.Lock()
		idle := c.idle[address]
		if len(idle) == 0 {
			c.mu.Unlock()
			return nil
		}
		last := len(idle) - 1
		conn := idle[last]
		c.idle[address] = slices.Delete(idle, last, last+1)
		c.mu.Unlock()
		if time.Since(conn.idleSince) < idleLife && isQuiet(conn.socket) {
			return conn
		}
		conn.Close()
	}
}

func (c *Client) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for address, idle := range c.idle {
		for len(idle) > 0 && (c.closed || time.Since(idle[0].idleSince) >= idleLife) {
			idle[0].Close()
			idle = slices.Delete(idle, 0, 1)
		}
		if c.idle[address] = idle; len(idle) == 0 {
			delete(c.idle, address)
		}
	}
	if len(c.idle) > 0 {
		c.sweeper.Reset(idleLife)
	} else if c.sweeper != nil {
		c.sweeper.Stop()
		c.sweeper = nil
	}
}

func (c *Client) open(ctx context.Context, address string, grant *commonpb.Token, refused bool) (_ *Conn, err error) {
	var credentials *Credentials
	if c.Credentials != nil {
		if credentials, err = c.Credentials(ctx, grant, refused); err != nil {
			return nil, err
		}
	}
	socket, err := c.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	conn := NewConn(socket, c.timeout())
	conn.address = address
	if credentials == nil {
		return conn, nil
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	if err := conn.login(credentials); err != nil {
		conn.Free()
		return nil, err
	}
	return conn, nil
}

func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout())
	defer cancel()
	if c.Dial != nil {
		return c.Dial(ctx, "tcp", address)
	}
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address)
}

func (c *Client) timeout() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

func (c *Client) address(node *hdfspb.DatanodeInfo) string {
	id := node.GetId()
	if c.UseHostnames {
		return HostPort(id.GetHostName(), id.GetXferPort())
	}
	return HostPort(id.GetIpAddr(), id.GetXferPort())
}

func (c *Client) header(block *hdfspb.LocatedBlock) *hdfspb.ClientOperationHeader {
	return &hdfspb.ClientOperationHeader{
		BaseHeader: &hdfspb.BaseHeader{Block: block.GetB(), Token: block.GetBlockToken()},
		ClientName: &c.Name,
	}
}

// call sends an op to the first of the nodes and returns the connection once the op is accepted.
func (c *Client) call(ctx context.Context, code Opcode, op proto.Message, block *hdfspb.LocatedBlock, nodes ...*hdfspb.DatanodeInfo) (*Conn, *hdfspb.BlockOpResponse, error) {
	conn, err := c.Connect(ctx, block.GetBlockToken(), nodes...)
	if err != nil {
		return nil, nil, err
	}
	conn.QueueOp(code, op)
	var response *hdfspb.BlockOpResponse
	if err = conn.Flush(); err == nil {
		response, err = conn.ReadResponse()
	}
	if err = cmp.Or(err, Refusal(response)); err != nil {
		c.Discard(conn)
		return nil, nil, cmp.Or(ctx.Err(), err)
	}
	return conn, response, nil
}

// Checksum asks a node for the checksum of the first block.B.NumBytes bytes of
// its replica: the MD5 of their CRCs, or the CRC of them all.
func (c *Client) Checksum(ctx context.Context, node *hdfspb.DatanodeInfo, block *hdfspb.LocatedBlock, kind hdfspb.BlockChecksumType) (*hdfspb.OpBlockChecksumResponse, error) {
	conn, response, err := c.call(ctx, OpChecksum, &hdfspb.OpBlockChecksum{
		Header:               c.header(block).BaseHeader,
		BlockChecksumOptions: &hdfspb.BlockChecksumOptions{BlockChecksumType: &kind},
	}, block, node)
	if err != nil {
		return nil, err
	}
	c.Discard(conn) // Apache's DataNode hangs up
	if response.ChecksumResponse == nil {
		return nil, errors.New("the node's answer holds no checksum")
	}
	return response.ChecksumResponse, nil
}

// Transfer has source copy its unfinished replica to block.Locs[target], which
// is about to join the pipeline. The block is the answer to
// getAdditionalDatanode, with the acknowledged length in B.NumBytes.
func (c *Client) Transfer(ctx context.Context, source *hdfspb.DatanodeInfo, block *hdfspb.LocatedBlock, target int) error {
	conn, _, err := c.call(ctx, OpTransfer, &hdfspb.OpTransferBlock{
		Header:             c.header(block),
		Targets:            block.Locs[target : target+1],
		TargetStorageTypes: storageTypes(block)[target : target+1],
		TargetStorageIds:   storageIDs(block)[target : target+1],
	}, block, source, block.Locs[target])
	if err == nil {
		c.Discard(conn)
	}
	return err
}

// storageTypes and storageIDs return one value a node, as Apache's DataNode needs.
func storageTypes(block *hdfspb.LocatedBlock) []hdfspb.StorageType {
	if len(block.StorageTypes) == len(block.Locs) {
		return block.StorageTypes
	}
	return slices.Repeat([]hdfspb.StorageType{hdfspb.StorageType_DISK}, len(block.Locs))
}

func storageIDs(block *hdfspb.LocatedBlock) []string {
	if len(block.StorageIDs) == len(block.Locs) {
		return block.StorageIDs
	}
	return make([]string, len(block.Locs))
}
