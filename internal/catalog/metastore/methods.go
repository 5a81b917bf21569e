package metastore

import (
	"reflect"

	"github.com/howdah-dev/howdah/internal/catalog"
)

// A method is a function of a [*call] and of the protocol's arguments, in the order
// of their numbers; it may leave out the last. It returns an error, or a result and an error.
type method struct {
	run      func(c *call, method func() error) error
	function any
}

func reads(function any) method   { return method{(*call).read, function} }
func changes(function any) method { return method{(*call).change, function} }

type nothing struct{}

var methods = map[string]method{
	"get_all_databases": reads((*call).getAllDatabases),
	"get_databases":     reads((*call).getDatabases),
	"get_database":      reads((*call).getDatabase),
	"create_database":   changes((*call).createDatabase),
	"alter_database":    changes((*call).alterDatabase),
	"drop_database":     changes((*call).dropDatabase),

	"get_all_tables":                        reads((*call).getAllTables),
	"get_tables":                            reads((*call).getTables),
	"get_tables_by_type":                    reads((*call).getTablesByKind),
	"get_table":                             reads((*call).getTable),
	"get_table_req":                         reads((*call).getTableByRequest),
	"get_table_objects_by_name":             reads((*call).getTablesByName),
	"get_table_objects_by_name_req":         reads((*call).getTablesByRequest),
	"get_fields":                            reads((*call).getFields),
	"create_table":                          changes((*call).createTable),
	"create_table_with_environment_context": changes((*call).createTable),
	"alter_table":                           changes((*call).alterTable),
	"alter_table_with_cascade":              changes((*call).alterTable), // partitions always have their table's columns
	"alter_table_with_environment_context":  changes((*call).alterTableIf),
	"drop_table":                            changes((*call).dropTable),
	"drop_table_with_environment_context":   changes((*call).dropTable),

	"get_partition":                             reads((*call).getPartition),
	"get_partition_with_auth":                   reads((*call).getPartition),
	"get_partitions":                            reads((*call).getPartitions),
	"get_partitions_with_auth":                  reads((*call).getPartitions),
	"get_partitions_ps":                         reads((*call).getPartitionsHaving),
	"get_partitions_ps_with_auth":               reads((*call).getPartitionsHaving),
	"get_partitions_by_filter":                  reads((*call).getPartitionsByFilter),
	"get_partitions_by_names":                   reads((*call).getPartitionsByName),
	"get_partition_names":                       reads((*call).getPartitionNames),
	"get_partition_names_ps":                    reads((*call).getPartitionNamesHaving),
	"add_partition":                             changes((*call).addPartition),
	"add_partition_with_environment_context":    changes((*call).addPartition),
	"add_partitions":                            changes((*call).addPartitions),
	"add_partitions_req":                        changes((*call).addPartitionsByRequest),
	"alter_partition":                           changes((*call).alterPartition),
	"alter_partition_with_environment_context":  changes((*call).alterPartition),
	"alter_partitions":                          changes((*call).alterPartitions),
	"alter_partitions_with_environment_context": changes((*call).alterPartitions),
	"rename_partition":                          changes((*call).renamePartition),
	"drop_partition":                            changes((*call).dropPartition),
	"drop_partition_with_environment_context":   changes((*call).dropPartition),
	"drop_partitions_req":                       changes((*call).dropPartitionsByRequest),

	"partition_name_has_valid_characters": reads(func(*call) (bool, error) { return true, nil }), // any can be escaped
	"partition_name_to_vals": reads(func(_ *call, name string) ([]string, error) {
		_, values, err := catalog.ParsePartitionName(name)
		return values, err
	}),
	"get_config_value": reads(func(_ *call, _, fallback string) (string, error) { return fallback, nil }),
	"flushCache":       reads(func(*call) error { return nil }),

	// The catalog has no functions and no indexes, and clients ask for them as they start and as they drop.
	"get_all_functions": reads(func(*call) (nothing, error) { return nothing{}, nil }),
	"get_functions":     reads(func(*call) ([]string, error) { return nil, nil }),
	"get_indexes":       reads(func(*call) ([]nothing, error) { return nil, nil }),
	"get_function": reads(func(_ *call, database, name string) (nothing, error) {
		return nothing{}, catalog.Errorf(catalog.Missing, "Function %s.%s does not exist", database, name)
	}),
}

// newArguments returns a pointer to each of a function's arguments after its receiver.
func newArguments(function any) (pointers []any) {
	for i, t := 1, reflect.TypeOf(function); i < t.NumIn(); i++ {
		pointers = append(pointers, reflect.New(t.In(i)).Interface())
	}
	return pointers
}

// newResult returns a pointer to an empty result of a function, or nil if it has none.
func newResult(function any) any {
	t := reflect.TypeOf(function)
	switch {
	case t.NumOut() == 1:
		return nil
	case t.Out(0).Kind() == reflect.Pointer:
		return reflect.New(t.Out(0).Elem()).Interface()
	}
	return reflect.New(t.Out(0)).Interface()
}

// values returns what each of the pointers points to.
func values(pointers ...any) []any {
	all := make([]any, len(pointers))
	for i, pointer := range pointers {
		if pointer != nil {
			all[i] = reflect.ValueOf(pointer).Elem().Interface()
		}
	}
	return all
}

// invoke calls a function, and leaves its result where [newResult] points.
func invoke(function, receiver any, arguments []any, result any) error {
	in := []reflect.Value{reflect.ValueOf(receiver)}
	for _, pointer := range arguments {
		in = append(in, reflect.ValueOf(pointer).Elem())
	}
	out := reflect.ValueOf(function).Call(in)
	err, _ := out[len(out)-1].Interface().(error)
	if err == nil && result != nil {
		reflect.ValueOf(result).Elem().Set(reflect.Indirect(out[0]))
	}
	return err
}
