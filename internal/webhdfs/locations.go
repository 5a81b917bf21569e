package webhdfs

import (
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/transfer"
)

func (r *request) locate(offset, length int64) (*hdfspb.LocatedBlocks, error) {
	response, err := r.nameNode.GetBlockLocations(r.ctx, &hdfspb.GetBlockLocationsRequest{Src: &r.path, Offset: new(uint64(offset)), Length: new(uint64(length))})
	return response.GetLocations(), err
}

func blockAddress(node *hdfspb.DatanodeInfo) string {
	return transfer.HostPort(node.Id.GetIpAddr(), node.Id.GetXferPort())
}

func (r *request) blockLocations() (any, error) {
	located, err := r.locate(r.offset, r.length)
	return object{"BlockLocations": object{"BlockLocation": each(located.GetBlocks(), func(b *hdfspb.LocatedBlock) object {
		return object{
			"offset": b.GetOffset(), "length": b.B.GetNumBytes(), "corrupt": b.GetCorrupt(),
			"names":         each(b.Locs, blockAddress),
			"hosts":         each(b.Locs, func(node *hdfspb.DatanodeInfo) string { return node.Id.GetHostName() }),
			"topologyPaths": each(b.Locs, func(node *hdfspb.DatanodeInfo) string { return node.GetLocation() + "/" + blockAddress(node) }),
			"storageTypes":  each(b.StorageTypes, hdfspb.StorageType.String),
			"cachedHosts":   []string{},
		}
	})}}, err
}

// locatedBlocks is the older form, which Java clients before 3.4 ask for.
func (r *request) locatedBlocks() (any, error) {
	located, err := r.locate(r.offset, r.length)
	return object{"LocatedBlocks": object{
		"fileLength": located.GetFileLength(), "isUnderConstruction": located.GetUnderConstruction(),
		"locatedBlocks": each(located.GetBlocks(), newLocatedBlock), "lastLocatedBlock": newLocatedBlock(located.GetLastBlock()),
		"isLastBlockComplete": located.GetIsLastBlockComplete(),
	}}, err
}

func newLocatedBlock(b *hdfspb.LocatedBlock) object {
	if b == nil {
		return nil
	}
	return object{
		"block": object{
			"blockPoolId": b.B.GetPoolId(), "blockId": int64(b.B.GetBlockId()), "generationStamp": b.B.GetGenerationStamp(), "numBytes": b.B.GetNumBytes(),
		},
		"blockToken":  object{"urlString": token.FromProto(b.BlockToken).URLString()},
		"startOffset": b.GetOffset(), "isCorrupt": b.GetCorrupt(),
		"locations": each(b.Locs, newDataNode), "cachedLocations": []object{}, "storageTypes": each(b.StorageTypes, hdfspb.StorageType.String),
	}
}

func newDataNode(node *hdfspb.DatanodeInfo) object {
	id := node.Id
	return object{
		"name": blockAddress(node), "ipAddr": id.GetIpAddr(), "hostName": id.GetHostName(), "storageID": id.GetDatanodeUuid(),
		"xferPort": id.GetXferPort(), "infoPort": id.GetInfoPort(), "infoSecurePort": 0, "ipcPort": id.GetIpcPort(),
		"capacity": node.GetCapacity(), "dfsUsed": node.GetDfsUsed(), "remaining": node.GetRemaining(), "blockPoolUsed": node.GetBlockPoolUsed(),
		"cacheCapacity": node.GetCacheCapacity(), "cacheUsed": node.GetCacheUsed(), "lastUpdate": node.GetLastUpdate(),
		"xceiverCount": node.GetXceiverCount(), "networkLocation": node.GetLocation(), "adminState": node.GetAdminState().String(),
	}
}
