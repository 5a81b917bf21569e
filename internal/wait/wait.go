// Package wait holds the small waits that the standard library lacks.
package wait

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Sleep waits for d, or until ctx ends, and returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Happened reports, without waiting, whether a channel that is only ever closed has been.
func Happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// Each calls do with every number below count, so many at once, until one call fails or ctx ends.
func Each(ctx context.Context, count, atOnce int, do func(ctx context.Context, i int) error) error {
	if count == 1 && ctx.Err() == nil {
		return do(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(atOnce, count) {
		group.Go(func() (err error) {
			for i := taken.Add(1); err == nil && i <= int64(count); i = taken.Add(1) {
				if err = ctx.Err(); err == nil {
					err = do(ctx, int(i-1))
				}
			}
			return err
		})
	}
	return group.Wait()
}
