package store

import (
	"testing"
	"time"
)

func TestSpareReplicasAreCachedWithinTheAllowance(t *testing.T) {
	var allowance cacheAllowance
	now := time.Unix(1e9, 0)
	write := func(c caching, length int64) caching {
		for at := int64(0); at < length; at += writeBackBytes {
			c.grow(at, at+writeBackBytes, now)
		}
		return c
	}
	if c := write(caching{}, 2*spareCacheBytes); c.dropping {
		t.Error("the replica that readers go to was dropped")
	}
	if c := write(caching{allowance: &allowance}, 2*spareCacheBytes); !c.dropping || c.keptBytes != spareCacheBytes {
		t.Errorf("a bulk load kept %d bytes", c.keptBytes)
	}
	now = now.Add(spareCachePeriod)
	if c := write(caching{allowance: &allowance}, spareCacheBytes); c.dropping {
		t.Error("the allowance was not renewed")
	}
}
