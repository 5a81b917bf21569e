package hdfs

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestLeaseIsRenewedOnlyWhileFilesAreOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var renewals atomic.Int32
		l := lease{renew: func(context.Context) error {
			renewals.Add(1)
			return errors.New("a failure must not end the renewals")
		}}
		inAMinute := func(want int32) {
			t.Helper()
			time.Sleep(time.Minute + time.Second)
			if got := renewals.Swap(0); got != want {
				t.Errorf("renewed %d times, want %d", got, want)
			}
		}
		l.acquire(1)
		l.acquire(1)
		l.release(1)
		inAMinute(3)
		l.release(1)
		inAMinute(0)
		l.acquire(1)
		inAMinute(3)
		l.close()
		inAMinute(0)
	})
}
