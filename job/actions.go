package job

import (
	"context"
	"fmt"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// Count returns the number of records.
func (d Dataset[T]) Count(ctx context.Context) (int64, error) {
	result, err := runAction(ctx, driver.Action{Node: d.node, Sink: wire.ToCount})
	return result.Records, err
}

// Collect returns the records, in the order that [Dataset.Save] would write them.
// It fails if they take more than the setting howdah.job.collect.max.
func (d Dataset[T]) Collect(ctx context.Context) ([]T, error) { return d.collect(ctx, 0) }

// Take returns the first n records that [Dataset.Collect] would, or all if there are
// fewer. It stops reading once it has them, so counters see only some of the input.
func (d Dataset[T]) Take(ctx context.Context, n int) ([]T, error) {
	if n < 0 {
		return nil, fmt.Errorf("cannot take %d records", n)
	}
	records, err := d.collect(ctx, max(int64(n), 1))
	return records[:min(n, len(records))], err
}

func (d Dataset[T]) collect(ctx context.Context, enough int64) ([]T, error) {
	decoder, err := codec.ForValue[T]()
	if err != nil {
		return nil, fmt.Errorf("collect: %w", err)
	}
	result, err := runAction(ctx, driver.Action{Node: d.node, Sink: wire.ToDriver, Limit: enough})
	if err != nil {
		return nil, err
	}
	records := make([]T, 0, result.Records)
	for _, frame := range result.Collected {
		for len(frame) > 0 {
			var encoded []byte
			_, encoded, frame = frame.Next()
			record, err := decoder.Decode(encoded)
			if err != nil {
				return nil, err
			}
			records = append(records, record)
		}
	}
	return records, nil
}
