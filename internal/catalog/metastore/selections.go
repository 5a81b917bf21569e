package metastore

import (
	"cmp"
	"maps"
	"slices"

	"github.com/howdah-dev/howdah/internal/catalog"
)

// These are the calls with which Hive's query engine chooses partitions.

type expressionRequest struct {
	Database   string `thrift:"1"`
	Table      string `thrift:"2"`
	Expression string `thrift:"3"`
	Limit      *int16 `thrift:"5"`
	Order      string `thrift:"7"`
}

// noExpression is sent in the place of a condition that always holds.
const noExpression = "\xff"

func (c *call) getPartitionNamesByExpression(r expressionRequest) ([]string, error) {
	if r.Order != "" {
		return nil, catalog.Errorf(catalog.Failed, "partitions are listed in the order of their names; ORDER BY is not supported")
	}
	if r.Expression == noExpression {
		return c.getPartitionNames(r.Database, r.Table, orAll(r.Limit))
	}
	var doubt error
	names, err := c.selectPartitionNames(r.Database, r.Table, selection{test: func(t *tableRow) (condition, error) {
		test, err := parseExpression(r.Expression, t.PartitionColumns)
		return func(values []string) bool {
			holds, err := test(values)
			doubt = cmp.Or(doubt, err)
			return holds
		}, err
	}}, orAll(r.Limit))
	return names, cmp.Or(err, doubt)
}

type (
	// A partitionGroup could also hold partitions that share their format, in less room.
	partitionGroup struct {
		Database string           `thrift:"1"`
		Table    string           `thrift:"2"`
		List     partitionsAnswer `thrift:"5"`
	}
	partitionGroups struct {
		Groups     []partitionGroup `thrift:"1"`
		HasUnknown bool             `thrift:"2"` // never, since such a condition is refused
	}
)

func (c *call) getPartitionsByExpression(r expressionRequest) (*partitionGroups, error) {
	names, err := c.getPartitionNamesByExpression(r)
	if err != nil {
		return nil, err
	}
	return c.groupOf(r.Database, r.Table, names)
}

func (c *call) groupOf(database, table string, names []string) (*partitionGroups, error) {
	partitions, err := c.getPartitionsByName(database, table, names)
	return &partitionGroups{Groups: []partitionGroup{{database, table, partitionsAnswer{partitions}}}}, err
}

// groupsRequest also lists the fields that it wants, and is given all.
type groupsRequest struct {
	Database string `thrift:"2"`
	Table    string `thrift:"3"`
	Which    struct {
		Mode  int32    `thrift:"7"`
		Names []string `thrift:"8"`
	} `thrift:"8"`
}

func (c *call) getPartitionGroups(r groupsRequest) (_ *partitionGroups, err error) {
	const byName = 0
	names := r.Which.Names
	if len(names) == 0 {
		names, err = c.getPartitionNames(r.Database, r.Table, -1)
	} else if r.Which.Mode != byName {
		err = catalog.Errorf(catalog.Failed, "this call can choose partitions only by their names")
	}
	if err != nil {
		return nil, err
	}
	return c.groupOf(r.Database, r.Table, names)
}

// namesToDrop lists the partitions that a request names, or that meet one of its conditions.
func (c *call) namesToDrop(r catalog.DropPartitionsRequest) ([]string, error) {
	if r.Which.Expressions == nil {
		return r.Which.Names, nil
	}
	names := map[string]bool{}
	for _, e := range *r.Which.Expressions {
		if name, ok := repairedName(e.Serialised); ok {
			names[name] = true
			continue
		}
		if e.Serialised == noExpression {
			return nil, errExpression
		}
		matches, err := c.getPartitionNamesByExpression(expressionRequest{Database: r.Database, Table: r.Table, Expression: e.Serialised})
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 && !r.IfExists {
			return nil, catalog.Errorf(catalog.Missing, "%s.%s has no partition that meets the condition", r.Database, r.Table)
		}
		for _, name := range matches {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}
