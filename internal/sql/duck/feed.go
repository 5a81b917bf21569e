//go:build cgo && !nosql

package duck

/*
#include <stdint.h>
#include <stdlib.h>

void howdahFeedBind(void *info);
void howdahFeedInit(void *info);
void howdahFeedScan(void *info, void *chunk);
void howdahFeedStop(void *data);
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime/cgo"
	"sync"
	"sync/atomic"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/plan"
)

const (
	feedFunction = "howdah_feed"
	// A producer runs up to batchesAhead ahead of DuckDB, so that threads seldom switch.
	batchesAhead = 8
)

var (
	feeds    sync.Map // of *feed, by number
	lastFeed atomic.Uint64
)

type feed struct {
	Feed
	statement *Statement
	producers sync.WaitGroup
}

// Feed returns a query that reads a feed.
func (s *Statement) Feed(source Feed) string {
	id, f := lastFeed.Add(1), &feed{Feed: source, statement: s}
	feeds.Store(id, f)
	s.cleanups = append(s.cleanups, func() {
		f.producers.Wait()
		feeds.Delete(id)
	})
	return fmt.Sprintf("SELECT * FROM %s(%d)", feedFunction, id)
}

func registerFeeds(connection api.Connection) error {
	function, parameter := api.CreateTableFunction(), api.CreateLogicalType(api.TypeBigInt)
	defer api.DestroyTableFunction(&function)
	defer api.DestroyLogicalType(&parameter)
	api.TableFunctionSetName(function, feedFunction)
	api.TableFunctionAddParameter(function, parameter)
	api.TableFunctionSetBind(function, C.howdahFeedBind)
	api.TableFunctionSetInit(function, C.howdahFeedInit)
	api.TableFunctionSetFunction(function, C.howdahFeedScan)
	if api.RegisterTableFunction(connection, function) == api.StateError {
		return errors.New("it refuses a table function")
	}
	return nil
}

// keep puts a number where DuckDB can hold on to it.
func keep(number uint64) unsafe.Pointer {
	memory := C.malloc(8)
	*(*uint64)(memory) = number
	return memory
}

func feedNumbered(id uint64) *feed {
	found, _ := feeds.Load(id)
	f, _ := found.(*feed)
	return f
}

//export howdahFeedBind
func howdahFeedBind(pointer unsafe.Pointer) {
	info := api.BindInfo{Ptr: pointer}
	argument := api.BindGetParameter(info, 0)
	defer api.DestroyValue(&argument)
	id := uint64(api.GetInt64(argument))
	f := feedNumbered(id)
	if f == nil {
		api.BindSetError(info, "there is no such feed")
		return
	}
	fields := f.Fields
	if len(fields) == 0 {
		fields = []plan.Field{{Name: "filler", Type: plan.Of(plan.Boolean)}}
	}
	for _, field := range fields {
		t := logicalType(field.Type)
		api.BindAddResultColumn(info, field.Name, t)
		api.DestroyLogicalType(&t)
	}
	api.BindSetCardinality(info, api.IdxT(max(f.Rows, 1)), false)
	api.BindSetBindData(info, keep(id), C.free)
}

// A scan is one pass over a feed.
type scan struct {
	*feed
	batches chan *batch.Column
	stop    context.CancelFunc
	held    *batch.Column // which did not fit the last chunk
}

//export howdahFeedInit
func howdahFeedInit(pointer unsafe.Pointer) {
	info := api.InitInfo{Ptr: pointer}
	s := &scan{feed: feedNumbered(*(*uint64)(api.InitGetBindData(info)))}
	api.InitSetInitData(info, keep(uint64(cgo.NewHandle(s))), C.howdahFeedStop)
}

//export howdahFeedStop
func howdahFeedStop(memory unsafe.Pointer) {
	handle := cgo.Handle(*(*uint64)(memory))
	if s := handle.Value().(*scan); s.stop != nil {
		s.stop()
	}
	handle.Delete()
	C.free(memory)
}

func (s *scan) start() {
	ctx, stop := context.WithCancel(s.statement.ctx)
	s.batches, s.stop = make(chan *batch.Column, batchesAhead), stop
	s.producers.Go(func() {
		defer close(s.batches)
		err := s.Produce(ctx, func(rows *batch.Column) error {
			select {
			case s.batches <- rows:
				return ctx.Err()
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil && ctx.Err() == nil {
			s.statement.fail(err)
		}
	})
}

//export howdahFeedScan
func howdahFeedScan(infoPointer, chunkPointer unsafe.Pointer) {
	info, chunk := api.FunctionInfo{Ptr: infoPointer}, api.DataChunk{Ptr: chunkPointer}
	s := cgo.Handle(*(*uint64)(api.FunctionGetInitData(info))).Value().(*scan)
	if s.batches == nil {
		s.start()
	}
	rows := 0
	for rows < batch.MaxRows/2 {
		if s.held == nil {
			s.held = <-s.batches
		}
		if s.held == nil || rows+s.held.Len > batch.MaxRows {
			break
		}
		for i, column := range s.held.Children {
			write(api.DataChunkGetVector(chunk, api.IdxT(i)), rows, column)
		}
		rows, s.held = rows+s.held.Len, nil
	}
	if len(s.Fields) == 0 {
		clear(data[bool](api.DataChunkGetVector(chunk, 0), 0, rows))
	}
	if api.DataChunkSetSize(chunk, api.IdxT(rows)); s.statement.ctx.Err() != nil {
		api.FunctionSetError(info, "the feed was stopped")
	}
}
