package auth

import (
	"os/user"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
)

// Groups returns a user's groups: those that the settings list, or else the
// OS's. A name that neither knows has none.
func Groups(c *conf.Conf, name string) (groups []string) {
	for entry := range strings.SplitSeq(conf.StaticGroups.Get(c), ";") {
		if listed, groups, _ := strings.Cut(entry, "="); strings.TrimSpace(listed) == name {
			return conf.SplitList(groups)
		}
	}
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
