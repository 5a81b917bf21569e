package datanode

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/transfer"
)

// admit answers a connection's login, and refuses one that lacks the protection that the cluster asks for.
func (n *DataNode) admit(conn *transfer.Conn, socket net.Conn) error {
	required := sasl.Protections(conf.BlockProtection.Get(n.config.Conf))
	if n.config.Conf.EncryptsBlocks() {
		required = []sasl.Protection{sasl.Privacy}
	}
	door := transfer.Doorkeeper{Offered: required, KeyPassword: n.encryptionKey, TokenPassword: func(identifier []byte) ([]byte, error) {
		password, _, err := n.tokenPassword(identifier)
		return password, err
	}}
	if required == nil {
		door.Offered = sasl.AnyProtection
	}
	if loggedIn, err := conn.AcceptLogin(door); err != nil || loggedIn || required == nil {
		return err
	}
	if peer, _ := auth.Peer(socket); peer.Owner { // another worker, over TLS or loopback
		return nil
	}
	return refuse(fmt.Errorf("this cluster needs a login with the protection %v before a block op; give the client the cluster's %s",
		required, conf.BlockProtection.Name))
}

func (n *DataNode) encryptionKey(keyID uint32, nonce []byte) ([]byte, error) {
	if key := n.blockKey(keyID); key != nil {
		return key.EncryptionKey(nonce), nil
	}
	return nil, transfer.ErrUnknownKey
}

func refuseToken(block *hdfspb.ExtendedBlock, cause error) error {
	return &transfer.StatusError{Status: hdfspb.Status_ERROR_ACCESS_TOKEN, Message: fmt.Sprintf("the token for block %d is refused: %v", block.GetBlockId(), cause)}
}

// authorize checks that an op's token allows this use of its block.
func (n *DataNode) authorize(header *hdfspb.BaseHeader, mode hdfspb.AccessMode) error {
	t := header.GetToken()
	grant, key, err := n.parseGrant(t.GetIdentifier())
	if err == nil && !key.Verify(t.GetIdentifier(), t.GetPassword()) {
		err = errNotIssued
	}
	if err == nil {
		err = n.covers(grant, header.GetBlock(), mode)
	}
	if err != nil {
		return refuseToken(header.GetBlock(), err)
	}
	return nil
}

// authorizeWriter is authorize for an op that changes replicas, and gives one a
// stamp unless that is zero. A token outlasts its file's close, so the master is
// asked whether the writer still is one; but not for the start of a new block,
// which can replace no replica that has bytes.
func (n *DataNode) authorizeWriter(header *hdfspb.ClientOperationHeader, mode hdfspb.AccessMode, stamp uint64, starts bool) error {
	if err := n.authorize(header.GetBaseHeader(), mode); err != nil {
		return err
	}
	identifier, block := header.BaseHeader.Token.Identifier, header.BaseHeader.Block
	var fresh workerpb.FreshBlock
	if starts && proto.Unmarshal(identifier, &fresh) == nil &&
		fresh.Stamp == stamp && time.Now().UnixMilli() < fresh.UntilMs && slices.Contains(fresh.Workers, n.store.Worker()) {
		return nil
	}
	grant, _, _ := n.parseGrant(identifier) // authorize has judged it
	_, err := n.access.CheckWriter(n.ctx, &workerpb.CheckWriterRequest{Block: block.GetBlockId(), Stamp: stamp, User: grant.GetUserId()})
	if ipc.Is(err, ipc.AccessControlException) {
		return refuseToken(block, err)
	}
	return err
}

// allows checks the identifier of a token that is known to be genuine.
func (n *DataNode) allows(identifier []byte, block *hdfspb.ExtendedBlock, mode hdfspb.AccessMode) error {
	grant, _, err := n.parseGrant(identifier)
	if err != nil {
		return err
	}
	return n.covers(grant, block, mode)
}

func (n *DataNode) covers(grant *hdfspb.BlockTokenSecret, block *hdfspb.ExtendedBlock, mode hdfspb.AccessMode) error {
	switch {
	case grant.GetBlockId() != block.GetBlockId() || block.GetPoolId() != n.membership.Load().PoolId:
		return errors.New("it is for another block")
	case !slices.Contains(grant.Modes, mode):
		return fmt.Errorf("it does not allow %s", mode)
	}
	return nil
}

var errNotIssued = errors.New("the master did not issue it")

// parseGrant returns what an identifier claims, and the key that must have signed it.
func (n *DataNode) parseGrant(identifier []byte) (*hdfspb.BlockTokenSecret, token.Key, error) {
	grant := new(hdfspb.BlockTokenSecret)
	if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(identifier, grant) != nil || grant.ExpiryDate == nil {
		return nil, nil, errNotIssued
	}
	if expiry, now := time.UnixMilli(int64(grant.GetExpiryDate())), time.Now(); now.After(expiry) {
		return nil, nil, fmt.Errorf("it expired at %s, and this worker's clock says %s; open the file again, or if the token is new, set the clocks by NTP",
			expiry.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	key := n.blockKey(grant.GetKeyId())
	if key == nil {
		return nil, nil, errors.New("its key is unknown or has ended; open the file again")
	}
	return grant, key, nil
}

// tokenPassword lets a client log in with a block token.
func (n *DataNode) tokenPassword(identifier []byte) (password []byte, user string, err error) {
	grant, key, err := n.parseGrant(identifier)
	if err != nil {
		return nil, "", fmt.Errorf("the token is refused: %w", err)
	}
	return key.Password(identifier), grant.GetUserId(), nil
}

// replaceToken lets this worker send its replica to another. A copy may replace
// a finalized replica, so the token that a client wrote the block with must not do.
func (n *DataNode) replaceToken(block *hdfspb.ExtendedBlock) (*commonpb.Token, error) {
	key := n.keys.ring.Load().Signing()
	identifier, err := proto.Marshal(&hdfspb.BlockTokenSecret{
		ExpiryDate:  new(uint64(time.Now().Add(time.Hour).UnixMilli())),
		KeyId:       &key.Id,
		BlockPoolId: block.PoolId,
		BlockId:     block.BlockId,
		Modes:       []hdfspb.AccessMode{hdfspb.AccessMode_REPLACE},
	})
	t := token.Token{Identifier: identifier, Password: token.Key(key.Secret).Password(identifier), Kind: hdfspb.BlockTokenKind}
	return t.Proto(), err
}
