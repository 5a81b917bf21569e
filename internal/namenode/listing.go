package namenode

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// The calls of ClientProtocol that list folders.

const (
	maxBatchedPaths  = 100
	usualStatusBytes = 96
)

// A page is some of a folder's entries. They are encoded as they are read, since
// a message for each would take half of a listing's time.
type page struct {
	statuses  []byte // as the field partialListing, which is number 1 in both kinds of listing
	count     int
	last      string
	remaining uint32
}

func (p *page) add(name string, status []byte) {
	p.statuses = appendBytes(p.statuses, 1, status)
	p.count, p.last = p.count+1, name
}

func (p *page) putIn(listing proto.Message) { listing.ProtoReflect().SetUnknown(p.statuses) }

func (n *NameNode) GetListing(ctx context.Context, r *hdfspb.GetListingRequest) (*hdfspb.GetListingResponse, error) {
	p, err := ask(ctx, n, func(v namespace.View) (*page, error) {
		return n.list(ctx, v, r.GetSrc(), r.StartAfter, r.GetNeedLocation())
	})
	response := &hdfspb.GetListingResponse{}
	if p != nil {
		response.DirList = &hdfspb.DirectoryListing{RemainingEntries: &p.remaining}
		p.putIn(response.DirList)
	}
	return response, err
}

// list returns nil if nothing is at the path. Past the first page it says only
// whether entries remain, since counting them would take as long as listing them.
func (n *NameNode) list(ctx context.Context, v namespace.View, path string, after []byte, locate bool) (*page, error) {
	entries, total, err := v.Skim(path, string(after))
	if entries == nil || err != nil {
		return nil, err
	}
	room, locator := max(conf.ListingLimit.Get(n.conf), 1), n.locator(ctx, noAccess)
	p := &page{statuses: make([]byte, 0, min(int64(room), total)*usualStatusBytes)}
	var status []byte
	for e := range entries {
		if room <= 0 {
			if p.remaining = 1; len(after) == 0 {
				p.remaining = uint32(min(total-int64(p.count), math.MaxInt32))
			}
			break
		}
		if locate {
			if status, err = (proto.MarshalOptions{}).MarshalAppend(status[:0], locator.status(v, e)); err != nil {
				return nil, err
			}
			room -= max(e.Blocks, 1)
		} else {
			status = appendStatus(status[:0], e.Inode, e.Name)
			room--
		}
		p.add(e.Name, status)
	}
	return p, nil
}

// appendStatus encodes what [fileStatus] returns.
func appendStatus(b []byte, n *namespace.Inode, name string) []byte {
	kind, mode, flags := traits(n)
	b = appendNumber(b, 1, uint64(kind))
	b = appendBytes(b, 2, name)
	b = appendNumber(b, 3, uint64(n.Length))
	b = appendBytes(b, 4, appendNumber(make([]byte, 0, 8), 1, uint64(mode)))
	b = appendBytes(b, 5, n.Owner)
	b = appendBytes(b, 6, n.Group)
	b = appendNumber(b, 7, uint64(n.Mtime))
	b = appendNumber(b, 8, uint64(n.Atime))
	b = appendNumber(b, 10, uint64(uint32(n.Replication)))
	b = appendNumber(b, 11, uint64(n.BlockSize))
	b = appendNumber(b, 13, n.ID)
	b = appendNumber(b, 14, uint64(int32(n.Children)))
	return appendNumber(b, 18, uint64(flags))
}

func appendNumber(b []byte, field protowire.Number, value uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, protowire.EncodeTag(field, protowire.VarintType)), value)
}

func appendBytes[T string | []byte](b []byte, field protowire.Number, value T) []byte {
	b = binary.AppendUvarint(b, protowire.EncodeTag(field, protowire.BytesType))
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

func (n *NameNode) GetBatchedListing(ctx context.Context, r *hdfspb.GetBatchedListingRequest) (*hdfspb.GetBatchedListingResponse, error) {
	if len(r.Paths) > maxBatchedPaths {
		return nil, ipc.Errorf(ipc.IllegalArgumentException, "Too many source paths (%d > %d)", len(r.Paths), maxBatchedPaths)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", r.Paths))
	next := &hdfspb.BatchedListingKey{Checksum: sum[:], PathIndex: new(uint32(0)), StartAfter: []byte{}}
	if len(r.StartAfter) > 0 && (proto.Unmarshal(r.StartAfter, next) != nil || !bytes.Equal(next.Checksum, sum[:])) {
		return nil, ipc.Errorf(ipc.IllegalArgumentException, "startAfter does not come from a listing of these paths")
	}
	response := &hdfspb.GetBatchedListingResponse{StartAfter: []byte{}}
	err := n.view(ctx, func(v namespace.View) error {
		for room := max(conf.ListingLimit.Get(n.conf), 1); room > 0 && int(next.GetPathIndex()) < len(r.Paths); {
			path, listing := r.Paths[next.GetPathIndex()], &hdfspb.BatchedDirectoryListing{ParentIdx: new(next.GetPathIndex())}
			p, err := n.list(ctx, v, path, next.StartAfter, r.GetNeedLocation())
			if p == nil && err == nil {
				err = ipc.Errorf(hdfspb.FileNotFoundException, "Path %s does not exist", path)
			}
			if err != nil {
				failure := ipc.AsException(err)
				p, listing.Exception = &page{}, &hdfspb.RemoteException{ClassName: &failure.Class, Message: &failure.Message}
			}
			p.putIn(listing)
			response.Listings, room = append(response.Listings, listing), room-p.count
			if p.remaining > 0 {
				next.StartAfter = []byte(p.last)
				break
			}
			next.PathIndex, next.StartAfter = new(next.GetPathIndex()+1), []byte{}
		}
		return nil
	})
	if response.HasMore = new(int(next.GetPathIndex()) < len(r.Paths)); err == nil && *response.HasMore {
		response.StartAfter, err = proto.Marshal(next)
	}
	return response, err
}
