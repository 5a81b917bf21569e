//go:build cgo && !nosql

package duck

/*
#include <stdlib.h>

void howdahCall(void *info, void *input, void *output);
*/
import "C"

import (
	"fmt"
	"sync"
	"time"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/scalar"
)

var functions = sync.OnceValue(scalar.Functions)

// registerFunctions lets SQL call the functions that are written in Go.
func registerFunctions(connection api.Connection) error {
	for i, f := range functions() {
		function, result := api.CreateScalarFunction(), logicalType(f.Result)
		api.ScalarFunctionSetName(function, f.Name)
		for _, kind := range f.Parameters {
			parameter := logicalType(plan.Of(kind))
			api.ScalarFunctionAddParameter(function, parameter)
			api.DestroyLogicalType(&parameter)
		}
		api.ScalarFunctionSetReturnType(function, result)
		api.ScalarFunctionSetExtraInfo(function, keep(uint64(i)), C.free)
		api.ScalarFunctionSetFunction(function, C.howdahCall)
		state := api.RegisterScalarFunction(connection, function)
		api.DestroyLogicalType(&result)
		if api.DestroyScalarFunction(&function); state == api.StateError {
			return fmt.Errorf("it refuses the function %s", f.Name)
		}
	}
	return nil
}

//export howdahCall
func howdahCall(infoPointer, inputPointer, outputPointer unsafe.Pointer) {
	info, input := api.FunctionInfo{Ptr: infoPointer}, api.DataChunk{Ptr: inputPointer}
	f := functions()[*(*uint64)(api.ScalarFunctionGetExtraInfo(info))]
	rows, columns := int(api.DataChunkGetSize(input)), make([]*batch.Column, len(f.Parameters))
	for i, kind := range f.Parameters {
		columns[i] = batch.NewColumn(plan.Of(kind))
		read(columns[i], api.DataChunkGetVector(input, api.IdxT(i)), 0, rows)
	}
	results, err := apply(f, columns, rows)
	if err != nil {
		api.ScalarFunctionSetError(info, err.Error())
		return
	}
	write(api.Vector{Ptr: outputPointer}, 0, results)
}

func apply(f scalar.Function, columns []*batch.Column, rows int) (*batch.Column, error) {
	const maxResultBytes = 1 << 30 // well within a column's 32-bit offsets
	results, args := batch.NewColumn(f.Result), make([]any, len(columns))
	for row := range rows {
		known := true
		for i, column := range columns {
			args[i] = column.Value(row)
			known = known && args[i] != nil
		}
		if !known {
			results.AppendNull()
			continue
		}
		result, err := f.Call(args)
		if err != nil {
			return nil, err
		}
		if appendResult(results, result); results.Size() > maxResultBytes {
			return nil, fmt.Errorf("a function makes more than 1 GiB of %d rows", rows)
		}
	}
	return results, nil
}

func appendResult(c *batch.Column, value any) {
	switch value := value.(type) {
	case nil:
		c.AppendNull()
	case bool:
		if c.AppendInt(0); value {
			c.Data[c.Len-1] = 1
		}
	case int64:
		c.AppendInt(value)
	case float64:
		c.AppendFloat(value)
	case string:
		c.AppendString(value)
	case []byte:
		c.AppendString(string(value))
	case time.Time:
		if c.Type.Kind == plan.Date {
			c.AppendInt(value.Unix() / (24 * 60 * 60))
		} else {
			c.AppendInt(value.UnixMicro())
		}
	case []any:
		for _, element := range value {
			appendResult(c.Children[0], element)
		}
		c.End()
	}
}
