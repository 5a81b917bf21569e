package metastore

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/kv"
)

const (
	// maxAnswered partitions are returned by one call. Their names have no limit.
	maxAnswered  = 100_000
	maxNameBytes = 4096
	// foldersAtOnce share the NameNode's fsyncs.
	foldersAtOnce = 64
)

// nameOf checks that values are those of a whole partition.
func (t *tableRow) nameOf(values []string) (string, error) {
	if len(values) == 0 || len(values) != len(t.PartitionColumns) || slices.Contains(values, "") {
		return "", catalog.Errorf(catalog.Failed, "%s has %d partition columns, and %q does not give each a value", t, len(t.PartitionColumns), values)
	}
	name := t.PartitionName(values)
	if len(name) > maxNameBytes {
		return "", catalog.Errorf(catalog.Failed, "the partition %.60s... has a name of %d bytes, and the limit is %d", name, len(name), maxNameBytes)
	}
	return name, nil
}

// respell gives a partition's name as it is stored, whatever the case of its columns and its escapes.
func (t *tableRow) respell(name string) (string, error) {
	columns, values, err := catalog.ParsePartitionName(name)
	if err == nil && !slices.EqualFunc(columns, t.PartitionColumns, func(name string, c catalog.Column) bool { return name == c.Name }) {
		err = catalog.Errorf(catalog.Failed, "%s does not name the partition columns of %s, in their order", name, t)
	}
	if err != nil {
		return "", err
	}
	return t.nameOf(values)
}

func (c *call) findPartition(t *tableRow, name string) (*catalog.Partition, error) {
	row := load[partitionRow](c.rows, t.partitionKey(name))
	if row == nil {
		return nil, catalog.Errorf(catalog.Missing, "%s has no partition %s", t, name)
	}
	return t.unpack(row), nil
}

func (c *call) getPartition(database, table string, values []string) (*catalog.Partition, error) {
	t, err := c.findTable(database, table, toRead)
	if err != nil {
		return nil, err
	}
	return c.getPartitionOf(t, values)
}

func (c *call) getPartitionsByName(database, table string, names []string) (partitions []*catalog.Partition, _ error) {
	t, err := c.findTable(database, table, toRead)
	if err != nil {
		return nil, err
	}
	if len(names) > maxAnswered {
		return nil, errTooMany(t)
	}
	for _, name := range names {
		if name, err = t.respell(name); err != nil {
			return nil, err
		}
		if p, missing := c.findPartition(t, name); missing == nil {
			partitions = append(partitions, p)
		}
	}
	return partitions, nil
}

// getPartitionsByNameOrBare takes an argument that Hive lacks, with which the table's columns are not repeated in each partition.
func (c *call) getPartitionsByNameOrBare(database, table string, names []string, bare bool) ([]*catalog.Partition, error) {
	partitions, err := c.getPartitionsByName(database, table, names)
	for i := 0; bare && i < len(partitions); i++ {
		partitions[i].Storage.Columns = nil
	}
	return partitions, err
}

func errTooMany(t *tableRow) error {
	return catalog.Errorf(catalog.Failed, "more than %d partitions of %s were asked for at once; ask for their names, or give a filter", maxAnswered, t)
}

// A selection chooses some of a table's partitions.
type selection struct {
	test    func(t *tableRow) (condition, error)
	leading []string // the values with which all that pass begin
}

// having selects partitions by their first values, of which an empty one matches any.
func having(wanted []string) selection {
	test := func(t *tableRow) (condition, error) {
		if len(wanted) > len(t.PartitionColumns) {
			return nil, catalog.Errorf(catalog.Failed, "%s has %d partition columns, not %d", t, len(t.PartitionColumns), len(wanted))
		}
		return func(values []string) bool {
			return slices.EqualFunc(wanted, values[:len(wanted)], func(want, value string) bool { return want == "" || want == value })
		}, nil
	}
	if open := slices.Index(wanted, ""); open >= 0 {
		return selection{test, wanted[:open]}
	}
	return selection{test, wanted}
}

// eachPartition visits up to limit partitions, or all if that is negative.
func (c *call) eachPartition(database, table string, which selection, limit int16, visit func(t *tableRow, name string, row []byte) error) error {
	t, err := c.findTable(database, table, toRead)
	if err != nil {
		return err
	}
	holds, err := which.test(t)
	if err != nil {
		return err
	}
	prefix, left := t.partitionKey(""), int(limit)
	for key, row := range kv.Prefix(c.rows, []byte(prefix+t.PartitionName(which.leading))) {
		name := string(key[len(prefix):])
		_, values, err := catalog.ParsePartitionName(name)
		if err == nil && left != 0 && holds(values) {
			left, err = left-1, visit(t, name, row)
		}
		if err != nil || left == 0 {
			return err
		}
	}
	return nil
}

func (c *call) selectPartitions(database, table string, which selection, limit int16) (partitions []*catalog.Partition, _ error) {
	err := c.eachPartition(database, table, which, limit, func(t *tableRow, _ string, row []byte) error {
		if partitions = append(partitions, t.unpack(decode[partitionRow](row))); len(partitions) > maxAnswered {
			return errTooMany(t)
		}
		return nil
	})
	return partitions, err
}

func (c *call) getPartitions(database, table string, limit int16) ([]*catalog.Partition, error) {
	return c.getPartitionsHaving(database, table, nil, limit)
}

func (c *call) getPartitionsHaving(database, table string, values []string, limit int16) ([]*catalog.Partition, error) {
	return c.selectPartitions(database, table, having(values), limit)
}

func (c *call) getPartitionsByFilter(database, table, filter string, limit int16) ([]*catalog.Partition, error) {
	return c.selectPartitions(database, table, selection{test: func(t *tableRow) (condition, error) { return parseFilter(filter, t.PartitionColumns) }}, limit)
}

func (c *call) getPartitionNames(database, table string, limit int16) ([]string, error) {
	return c.getPartitionNamesHaving(database, table, nil, limit)
}

func (c *call) getPartitionNamesHaving(database, table string, values []string, limit int16) ([]string, error) {
	return c.selectPartitionNames(database, table, having(values), limit)
}

func (c *call) selectPartitionNames(database, table string, which selection, limit int16) (names []string, _ error) {
	err := c.eachPartition(database, table, which, limit, func(_ *tableRow, name string, _ []byte) error {
		names = append(names, name)
		return nil
	})
	return names, err
}

// putPartitions stores partitions, after it has made the folders of those that lack one.
func (c *call) putPartitions(t *tableRow, partitions []*catalog.Partition) error {
	var folders errgroup.Group
	folders.SetLimit(foldersAtOnce)
	for _, p := range partitions {
		if t.Kind != catalog.View {
			folders.Go(func() (err error) {
				p.Storage.Location, err = c.makeFolder(cmp.Or(p.Storage.Location, t.NewPartition(p.Values).Storage.Location))
				return err
			})
		}
	}
	err := folders.Wait()
	for _, p := range partitions {
		c.putPartition(t, p)
	}
	return err
}

func (c *call) putPartition(t *tableRow, p *catalog.Partition) {
	if p.Properties == nil {
		p.Properties = catalog.Properties{}
	}
	p.CreatedSeconds, p.Properties[catalog.ChangedKey] = cmp.Or(p.CreatedSeconds, c.now), strconv.Itoa(int(c.now))
	c.put(t.partitionKey(t.PartitionName(p.Values)), t.pack(*p))
}

func (c *call) addPartitionsByRequest(r catalog.AddPartitionsRequest) (*catalog.PartitionList, error) {
	t, err := c.findTable(r.Database, r.Table, toWrite)
	if err != nil {
		return nil, err
	}
	added, seen := &catalog.PartitionList{}, map[string]bool{}
	for _, p := range r.Partitions {
		name, err := t.nameOf(p.Values)
		if err != nil {
			return nil, err
		}
		switch _, taken := c.rows.Get([]byte(t.partitionKey(name))); {
		case !strings.EqualFold(p.Database+"."+p.Table, t.String()):
			return nil, catalog.Errorf(catalog.Invalid, "the partition %s is of %s.%s, not of %s", name, p.Database, p.Table, t)
		case !taken && !seen[name]:
			added.Partitions, seen[name] = append(added.Partitions, p), true
		case !r.IfNotExists:
			return nil, catalog.Errorf(catalog.Exists, "Partition already exists: %s of %s", name, t)
		}
	}
	if err := c.putPartitions(t, added.Partitions); err != nil || r.NeedResult != nil && !*r.NeedResult {
		return &catalog.PartitionList{}, err
	}
	return added, nil
}

func (c *call) addPartitions(partitions []*catalog.Partition) (int32, error) {
	if len(partitions) == 0 {
		return 0, nil
	}
	_, err := c.addPartitionsByRequest(catalog.AddPartitionsRequest{Database: partitions[0].Database, Table: partitions[0].Table, Partitions: partitions})
	return int32(len(partitions)), err
}

func (c *call) addPartition(p catalog.Partition) (*catalog.Partition, error) {
	_, err := c.addPartitions([]*catalog.Partition{&p})
	return &p, err
}

func (c *call) alterPartition(database, table string, p catalog.Partition) error {
	return c.alterPartitions(database, table, []*catalog.Partition{&p})
}

func (c *call) alterPartitions(database, table string, partitions []*catalog.Partition) error {
	t, err := c.findTable(database, table, toWrite)
	if err != nil {
		return err
	}
	var moved []*catalog.Partition
	for _, p := range partitions {
		old, err := c.getPartitionOf(t, p.Values)
		if err != nil {
			return err
		}
		if p.Storage.Location = cmp.Or(p.Storage.Location, old.Storage.Location); p.Storage.Location == old.Storage.Location {
			c.putPartition(t, p)
		} else {
			moved = append(moved, p)
		}
	}
	return c.putPartitions(t, moved)
}

func (c *call) getPartitionOf(t *tableRow, values []string) (*catalog.Partition, error) {
	name, err := t.nameOf(values)
	if err != nil {
		return nil, err
	}
	return c.findPartition(t, name)
}

// renamePartition moves the folder too, if it is a managed table's and has the usual name.
func (c *call) renamePartition(database, table string, values []string, p catalog.Partition) error {
	t, err := c.findTable(database, table, toWrite)
	if err != nil {
		return err
	}
	old, err := c.getPartitionOf(t, values)
	if err != nil {
		return err
	}
	name, err := t.nameOf(p.Values)
	if err != nil {
		return err
	}
	if _, missing := c.findPartition(t, name); missing == nil {
		return catalog.Errorf(catalog.Invalid, "Partition already exists: %s of %s", name, t)
	}
	if p.Storage.Location = old.Storage.Location; t.Kind == catalog.Managed && old.Storage.Location == t.NewPartition(values).Storage.Location {
		p.Storage.Location = t.NewPartition(p.Values).Storage.Location
		from, _, _ := c.place(old.Storage.Location)
		to, _, _ := c.place(p.Storage.Location)
		err = c.planMove(t, from, to)
	}
	c.remove(t.partitionKey(t.PartitionName(values)))
	c.putPartition(t, &p)
	return err
}

// removePartition deletes only the usual folder of a managed table's partition, since another may hold others' files, and then those above that it has left empty.
func (c *call) removePartition(t *tableRow, p *catalog.Partition, deleteData bool) error {
	c.remove(t.partitionKey(t.PartitionName(p.Values)))
	top, own, _ := c.place(t.Storage.Location)
	folder, _, _ := c.place(p.Storage.Location)
	if !deleteData || t.Kind != catalog.Managed || !own || p.Storage.Location != t.NewPartition(p.Values).Storage.Location {
		return nil
	}
	if other, found := c.otherTenant(t, folder); found {
		return catalog.Errorf(catalog.Failed, "the folder of the partition %s of %s also holds %s; drop that first, or give it another LOCATION", t.PartitionName(p.Values), t, other)
	}
	for above := folder.Dir(); above != top; above = above.Dir() {
		c.chores.RemoveEmpty = append(c.chores.RemoveEmpty, above.Name)
	}
	return c.planRemoval(folder)
}

func (c *call) dropPartition(database, table string, values []string, deleteData bool) (bool, error) {
	t, err := c.findTable(database, table, toWrite)
	if err != nil {
		return false, err
	}
	p, err := c.getPartitionOf(t, values)
	if err != nil {
		return false, err
	}
	return true, c.removePartition(t, p, deleteData)
}

func (c *call) dropPartitionsByRequest(r catalog.DropPartitionsRequest) (*catalog.PartitionList, error) {
	t, err := c.findTable(r.Database, r.Table, toWrite)
	if err != nil {
		return nil, err
	}
	names, err := c.namesToDrop(r)
	if err != nil {
		return nil, err
	}
	dropped := &catalog.PartitionList{}
	for _, name := range names {
		if name, err = t.respell(name); err != nil {
			return nil, err
		}
		p, err := c.findPartition(t, name)
		if err == nil {
			dropped.Partitions, err = append(dropped.Partitions, p), c.removePartition(t, p, r.DeleteData)
		} else if r.IfExists {
			continue
		}
		if err != nil {
			return nil, err
		}
	}
	return dropped, nil
}
