//go:build cgo && !nosql

package duck

import (
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

var simpleTypes = [...]api.Type{
	plan.Null: api.TypeInteger, plan.Boolean: api.TypeBoolean, plan.TinyInt: api.TypeTinyInt, plan.SmallInt: api.TypeSmallInt,
	plan.Int: api.TypeInteger, plan.BigInt: api.TypeBigInt, plan.Float: api.TypeFloat, plan.Double: api.TypeDouble,
	plan.String: api.TypeVarchar, plan.Binary: api.TypeBlob, plan.Date: api.TypeDate, plan.Timestamp: api.TypeTimestamp,
	plan.Interval: api.TypeInterval,
}

// nearestTypes holds the values of types that Hive lacks.
var nearestTypes = map[api.Type]plan.Type{
	api.TypeUTinyInt: plan.Of(plan.SmallInt), api.TypeUSmallInt: plan.Of(plan.Int), api.TypeUInteger: plan.Of(plan.BigInt),
	api.TypeUBigInt: plan.DecimalOf(20, 0), api.TypeHugeInt: plan.DecimalOf(plan.MaxPrecision, 0),
	api.TypeTimestampS: plan.Of(plan.Timestamp), api.TypeTimestampMS: plan.Of(plan.Timestamp),
	api.TypeTimestampNS: plan.Of(plan.Timestamp), api.TypeTimestampTZ: plan.Of(plan.Timestamp),
	api.TypeUUID: plan.Of(plan.String), api.TypeEnum: plan.Of(plan.String), api.TypeTime: plan.Of(plan.String),
}

// typeOf frees a type of DuckDB's, and returns the nearest of ours and whether that is the same.
func typeOf(logical api.LogicalType) (_ plan.Type, exact bool) {
	defer api.DestroyLogicalType(&logical)
	exact = true
	part := func(logical api.LogicalType) plan.Type {
		t, same := typeOf(logical)
		exact = exact && same
		return t
	}
	var t plan.Type
	switch id := api.GetTypeId(logical); id {
	case api.TypeDecimal:
		t = plan.DecimalOf(int(api.DecimalWidth(logical)), int(api.DecimalScale(logical)))
	case api.TypeList:
		t = plan.ArrayOf(part(api.ListTypeChildType(logical)))
	case api.TypeMap:
		t = plan.MapOf(part(api.MapTypeKeyType(logical)), part(api.MapTypeValueType(logical)))
	case api.TypeStruct:
		t = plan.StructOf()
		for i := range api.StructTypeChildCount(logical) {
			t.Fields = append(t.Fields, plan.Field{Name: api.StructTypeChildName(logical, i), Type: part(api.StructTypeChildType(logical, i))})
		}
	default:
		for kind := plan.Boolean; kind <= plan.Interval; kind++ {
			if kind != plan.Decimal && simpleTypes[kind] == id {
				return plan.Of(kind), true
			}
		}
		return nearestTypes[id], false
	}
	return t, exact
}

// logicalType returns a type of DuckDB's, which must be freed.
func logicalType(t plan.Type) api.LogicalType {
	parts, names := make([]api.LogicalType, len(t.Fields)), make([]string, len(t.Fields))
	for i, field := range t.Fields {
		parts[i], names[i] = logicalType(field.Type), field.Name
		defer api.DestroyLogicalType(&parts[i])
	}
	switch t.Kind {
	case plan.Decimal:
		return api.CreateDecimalType(uint8(t.Precision), uint8(t.Scale))
	case plan.Array:
		return api.CreateListType(parts[0])
	case plan.Map:
		return api.CreateMapType(parts[0], parts[1])
	case plan.Struct:
		return api.CreateStructType(parts, names)
	default:
		return api.CreateLogicalType(simpleTypes[t.Kind])
	}
}
