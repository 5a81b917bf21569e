package hdfs

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

// keyCheck is how long the NameNode's word on encryption is believed.
const keyCheck = 10 * time.Minute

// encryption is what the NameNode last said about encrypting block streams.
type encryption struct {
	mu    sync.Mutex
	key   *transfer.Credentials // nil if they are not encrypted
	stale time.Time
}

// dialWorker refuses a port of a local cluster that another user has taken.
func (c *Client) dialWorker(ctx context.Context, _, address string) (net.Conn, error) {
	return auth.Login{Conf: c.conf}.Dial(ctx, &net.Dialer{KeepAlive: -1}, address, auth.Anyone)
}

// workerCredentials returns what to log in to a worker with, or nil for no login.
func (c *Client) workerCredentials(ctx context.Context, grant *commonpb.Token, refused bool) (*transfer.Credentials, error) {
	e := &c.encryption
	e.mu.Lock()
	defer e.mu.Unlock()
	if refused || time.Now().After(e.stale) {
		if err := c.askForKey(ctx); err != nil {
			return nil, err
		}
	}
	if accepted := sasl.Protections(conf.BlockProtection.Get(c.conf)); e.key == nil && accepted != nil && len(grant.GetIdentifier()) > 0 {
		return transfer.TokenCredentials(grant, accepted), nil
	}
	return e.key, nil
}

func (c *Client) askForKey(ctx context.Context) error {
	e := &c.encryption
	response, err := c.namenode.GetDataEncryptionKey(ctx, &hdfspb.GetDataEncryptionKeyRequest{})
	switch {
	case err != nil:
		return err
	case response.DataEncryptionKey != nil:
		e.key = transfer.KeyCredentials(response.DataEncryptionKey)
	case conf.EncryptBlocks.Get(c.conf):
		return errors.New(conf.EncryptBlocks.Name + " is set here, but the cluster does not encrypt blocks; set it there, or remove it")
	default:
		e.key = nil
	}
	e.stale = time.Now().Add(keyCheck)
	return nil
}
