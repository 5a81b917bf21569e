package metastore

import (
	"strings"

	"github.com/RaduBerinde/btreemap"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A tenant is a table or a database that has files.
type tenant struct{ key, name string }

// tenants finds whose files are in a folder, so that deleting one takes no others'.
type tenants struct {
	byPlace *btreemap.BTreeMap[string, tenant]
	placeOf map[string]string // by key: its folder, a slash, and the key
}

func readTenants(rows kv.Reader) *tenants {
	all := &tenants{btreemap.New[string, tenant](16, strings.Compare), map[string]string{}}
	for _, prefix := range []string{tablePrefix, databasePrefix} {
		for key, value := range kv.Prefix(rows, []byte(prefix)) {
			all.note(write{Key: string(key), Value: string(value)})
		}
	}
	return all
}

// note must be given each write that is logged.
func (all *tenants) note(w write) {
	if place, known := all.placeOf[w.Key]; known {
		all.byPlace.Delete(place)
		delete(all.placeOf, w.Key)
	}
	var name, location string
	switch {
	case w.Value == "":
	case strings.HasPrefix(w.Key, tablePrefix):
		t := decode[tableRow]([]byte(w.Value))
		name, location = t.String(), t.Storage.Location
	case strings.HasPrefix(w.Key, databasePrefix):
		d := decode[catalog.Database]([]byte(w.Value))
		name, location = "the database "+d.Name, d.Location
	}
	if folder, err := storage.ParsePath(location); err == nil && location != "" { // a view has none
		all.placeOf[w.Key] = inside(folder) + "\x00" + w.Key
		all.byPlace.ReplaceOrInsert(all.placeOf[w.Key], tenant{w.Key, name})
	}
}

func inside(folder storage.Path) string { return strings.TrimSuffix(folder.String(), "/") + "/" }

// otherTenant names one, other than t, whose files are in a folder or below it. The caller holds writing.
func (c *call) otherTenant(t *tableRow, folder storage.Path) (name string, found bool) {
	if c.tenants == nil {
		c.tenants = readTenants(c.rows)
	}
	from := inside(folder)
	for _, other := range c.tenants.byPlace.Ascend(btreemap.GE(from), btreemap.LT(string(kv.End([]byte(from))))) {
		if other.key != t.key() {
			return other.name, true
		}
	}
	return "", false
}
