package namenode

import (
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

const (
	// Groups are asked of the OS again after this long, as in Apache.
	groupCacheTime = 5 * time.Minute
	maxCachedUsers = 1 << 14
)

// users knows the groups of callers, and who is a superuser.
type users struct {
	conf *conf.Conf

	mu     sync.RWMutex
	cached map[string]cachedUser
}

type cachedUser struct {
	*pb.User
	expires time.Time
}

func newUsers(c *conf.Conf) *users {
	return &users{conf: c, cached: map[string]cachedUser{}}
}

func (u *users) get(name string) *pb.User {
	u.mu.RLock()
	cached := u.cached[name]
	u.mu.RUnlock()
	if time.Now().Before(cached.expires) {
		return cached.User
	}
	groups := auth.Groups(u.conf, name)
	super := name == auth.Self() || slices.Contains(groups, conf.Supergroup.Get(u.conf)) || !conf.Permissions.Get(u.conf)
	cached = cachedUser{&pb.User{Name: name, Groups: groups, Super: super}, time.Now().Add(groupCacheTime)}
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.cached) >= maxCachedUsers {
		clear(u.cached)
	}
	u.cached[name] = cached
	return cached.User
}
