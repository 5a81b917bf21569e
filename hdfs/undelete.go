package hdfs

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/undeletepb"
)

// DeletedTree is a file or directory that was deleted or overwritten, and can
// still be brought back. Apache Hadoop keeps none, and gives [errors.ErrUnsupported].
type DeletedTree struct {
	ID        uint64 // tells apart several deletions at one path
	Path      string
	Time      time.Time
	By, Owner string
	IsDir     bool
	Files     int64
	Length    int64
}

// ListDeleted yields the user's deleted trees under a directory, or everyone's
// for a superuser. An error is the last thing yielded.
func (c *Client) ListDeleted(ctx context.Context, under string) iter.Seq2[DeletedTree, error] {
	return func(yield func(DeletedTree, error) bool) {
		for request := (&undeletepb.ListDeletedRequest{Under: *c.abs(under)}); ; {
			page, err := c.undelete().ListDeleted(ctx, request)
			if err != nil {
				yield(DeletedTree{}, undeleteError("list deleted", under, err))
				return
			}
			for _, e := range page.Entries {
				if !yield(DeletedTree{e.Id, e.Path, time.UnixMilli(e.DeletedMs), e.DeletedBy, e.Owner, e.IsDir, e.Files, e.Length}, nil) {
					return
				}
			}
			if request.Cursor = page.Cursor; len(page.Cursor) == 0 {
				return
			}
		}
	}
}

// UndeleteOptions choose what [Client.Undelete] brings back, and where.
type UndeleteOptions struct {
	ID uint64 // of a [DeletedTree]; zero is the latest
	To string // empty is where it was
}

// Undelete brings back what was deleted at name. It overwrites nothing.
func (c *Client) Undelete(ctx context.Context, name string, options UndeleteOptions) error {
	_, err := c.undelete().Restore(ctx, &undeletepb.RestoreRequest{Src: *c.abs(name), Dst: *c.abs(options.To), Id: options.ID})
	return undeleteError("undelete", name, err)
}

// PurgeDeleted gives up for good the trees deleted at or under name, and counts them. It needs a superuser.
func (c *Client) PurgeDeleted(ctx context.Context, name string) (int64, error) {
	response, err := c.undelete().Purge(ctx, &undeletepb.PurgeRequest{Src: *c.abs(name)})
	return response.GetTrees(), undeleteError("purge", name, err)
}

func (c *Client) undelete() undeletepb.UndeleteClient {
	return undeletepb.UndeleteClient{Invoker: c.recycling}
}

func undeleteError(op, name string, err error) error {
	if ipc.Is(err, ipc.NoSuchProtocolException) {
		err = fmt.Errorf("%w: only Howdah keeps deleted files", errors.ErrUnsupported)
	}
	return pathError(op, name, err)
}
