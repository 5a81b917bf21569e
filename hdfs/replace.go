package hdfs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/compactpb"
)

// ErrChanged means that a file is no longer as its [Pin] says, or has a writer.
var ErrChanged = errors.New("a file changed meanwhile")

// A Pin is a file as it was listed.
type Pin struct {
	Name    string // within its directory
	ID      uint64
	Size    int64
	ModTime time.Time
}

func (p Pin) proto() *compactpb.Pin {
	return &compactpb.Pin{Name: p.Name, Id: p.ID, Length: p.Size, ModifiedMs: p.ModTime.UnixMilli()}
}

// ReplaceFiles deletes up to 2,000 old files of a directory and renames merged
// within it, in one step. All must have the same owner, group, mode and ACL. If
// any has changed it gives [ErrChanged], and does nothing.
func (c *Client) ReplaceFiles(ctx context.Context, dir string, old []Pin, merged Pin, newName string) error {
	request := &compactpb.ReplaceFilesRequest{Path: *c.abs(dir), Merged: merged.proto(), Dst: newName}
	for _, pin := range old {
		request.Old = append(request.Old, pin.proto())
	}
	return pathError("replace files in", dir, c.replaceFiles(ctx, request))
}

// CanReplaceFiles says why [Client.ReplaceFiles] cannot be used on this cluster,
// if it cannot. Apache Hadoop gives [errors.ErrUnsupported].
func (c *Client) CanReplaceFiles(ctx context.Context) error {
	return publicError(c.replaceFiles(ctx, &compactpb.ReplaceFilesRequest{}))
}

func (c *Client) replaceFiles(ctx context.Context, request *compactpb.ReplaceFilesRequest) error {
	err := c.connection.Invoke(ctx, compactpb.ReplaceFilesMethod, request, &compactpb.ReplaceFilesResponse{})
	if ipc.Is(err, ipc.NoSuchMethodException) {
		return fmt.Errorf("%w: its NameNode is Apache's or an older Howdah's, and cannot swap files in one step", errors.ErrUnsupported)
	}
	return err
}
