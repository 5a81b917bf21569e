package datanode

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/transfer"
)

func (n *DataNode) key() token.Key { return n.membership.Load().BlockKey }

// authorize checks that an op's token allows this use of its block.
func (n *DataNode) authorize(header *hdfspb.BaseHeader, mode hdfspb.AccessMode) error {
	err := errors.New("the master did not issue it")
	if t := header.GetToken(); n.key().Verify(t.GetIdentifier(), t.GetPassword()) {
		err = n.allows(t.GetIdentifier(), header.GetBlock(), mode)
	}
	if err != nil {
		return &transfer.StatusError{
			Status:  hdfspb.Status_ERROR_ACCESS_TOKEN,
			Message: fmt.Sprintf("the token for block %d is refused: %v", header.GetBlock().GetBlockId(), err),
		}
	}
	return nil
}

// allows checks the identifier of a token that is known to be genuine.
func (n *DataNode) allows(identifier []byte, block *hdfspb.ExtendedBlock, mode hdfspb.AccessMode) error {
	grant, err := parseGrant(identifier)
	switch {
	case err != nil:
		return err
	case grant.GetBlockId() != block.GetBlockId() || block.GetPoolId() != n.membership.Load().PoolId:
		return errors.New("it is for another block")
	case !slices.Contains(grant.Modes, mode):
		return fmt.Errorf("it does not allow %s", mode)
	}
	return nil
}

func parseGrant(identifier []byte) (*hdfspb.BlockTokenSecret, error) {
	grant := new(hdfspb.BlockTokenSecret)
	if err := proto.Unmarshal(identifier, grant); err != nil {
		return nil, errors.New("it is not a block token")
	}
	if expiry := time.UnixMilli(int64(grant.GetExpiryDate())); time.Now().After(expiry) {
		return nil, fmt.Errorf("it expired at %s", expiry.UTC().Format(time.RFC3339))
	}
	return grant, nil
}

// tokenPassword lets a client log in to the RPC port with a block token.
func (n *DataNode) tokenPassword(identifier []byte) (password []byte, user string, err error) {
	grant, err := parseGrant(identifier)
	if err != nil {
		return nil, "", fmt.Errorf("the token is refused: %w", err)
	}
	return n.key().Password(identifier), grant.GetUserId(), nil
}

// replaceToken lets this worker send its replica to another. A copy may replace
// a finalized replica, so the token that a client wrote the block with must not do.
func (n *DataNode) replaceToken(block *hdfspb.ExtendedBlock) (*commonpb.Token, error) {
	identifier, err := proto.Marshal(&hdfspb.BlockTokenSecret{
		ExpiryDate:  new(uint64(time.Now().Add(time.Hour).UnixMilli())),
		BlockPoolId: block.PoolId,
		BlockId:     block.BlockId,
		Modes:       []hdfspb.AccessMode{hdfspb.AccessMode_REPLACE},
	})
	t := token.Token{Identifier: identifier, Password: n.key().Password(identifier), Kind: hdfspb.BlockTokenKind}
	return t.Proto(), err
}
