package namenode

import (
	"os/user"
	"slices"
	"strings"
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
	conf   *conf.Conf
	static map[string][]string

	mu     sync.RWMutex
	cached map[string]cachedUser
}

type cachedUser struct {
	*pb.User
	expires time.Time
}

func newUsers(c *conf.Conf) *users {
	u := &users{conf: c, static: map[string][]string{}, cached: map[string]cachedUser{}}
	for entry := range strings.SplitSeq(conf.StaticGroups.Get(c), ";") {
		name, groups, _ := strings.Cut(entry, "=")
		u.static[strings.TrimSpace(name)] = conf.SplitList(groups)
	}
	return u
}

func (u *users) get(name string) *pb.User {
	u.mu.RLock()
	cached := u.cached[name]
	u.mu.RUnlock()
	if time.Now().Before(cached.expires) {
		return cached.User
	}
	groups, listed := u.static[name]
	if !listed {
		groups = osGroups(name)
	}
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

// osGroups returns none for a name that the OS does not know.
func osGroups(name string) (groups []string) {
	account, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds()
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			groups = append(groups, group.Name)
		}
	}
	return groups
}
