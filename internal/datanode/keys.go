package datanode

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/token"
)

// keyRefresh is how long a worker can go on without knowing that a key has been replaced.
const keyRefresh = time.Minute

// blockKeys are those that sign block tokens.
type blockKeys struct {
	ring     atomic.Pointer[workerpb.BlockKeys] // set before joined is closed
	fetching sync.Mutex
	asked    time.Time // when the last fetch began
}

// blockKey returns nil for a key that the master does not have either.
func (n *DataNode) blockKey(id uint32) token.Key {
	if id > n.keys.ring.Load().Signing().Id {
		n.fetchKeys()
	}
	return n.keys.ring.Load().Secret(id, time.Now().UnixMilli())
}

// fetchKeys lets one call answer all who waited for it to begin, so that made-up ids cannot flood the master.
func (n *DataNode) fetchKeys() {
	wanted := time.Now()
	n.keys.fetching.Lock()
	defer n.keys.fetching.Unlock()
	if n.keys.asked.After(wanted) {
		return
	}
	n.keys.asked = time.Now()
	// Without a master the keys that we have stay good.
	if ring, err := n.access.GetBlockKeys(n.ctx, &workerpb.GetBlockKeysRequest{}); err == nil {
		n.keys.ring.Store(ring)
	}
}

func (n *DataNode) keepKeysCurrent() {
	for ticks := time.Tick(min(keyRefresh, conf.BlockTokenLife.Get(n.config.Conf)/4)); ; {
		select {
		case <-ticks:
			n.fetchKeys()
		case <-n.ctx.Done():
			return
		}
	}
}
