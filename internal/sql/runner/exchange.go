package runner

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/stages"
)

const (
	// Rows are dealt to buckets once there are enough to fill a block for each, or heldBytes of them.
	heldBytes = 8 << 20
	// gatheredRows counts, by operator, the rows that are brought to a single task.
	gatheredRows = "howdah.sql.gathered.rows."
)

// A dealer cuts rows into blocks, each for one bucket of a shuffle.
type dealer struct {
	to      *shuffle.Writer
	columns int           // of a row, without its key
	rows    *batch.Column // held
	ranges  *shuffle.Ranges

	buckets [][]uint32
	block   *batch.Column
	encoded []byte
}

// Exchange implements [executor.Operator].
func (o operator) Exchange(t *executor.Task, side int, to executor.Exchange) error {
	op := &o.Ops[o.op]
	fields := o.Ops[op.Inputs[side]].Fields
	d := &dealer{to: to.Writer, columns: len(fields), block: batch.New(fields), buckets: make([][]uint32, t.Spec().Buckets)}
	var key string
	if op.Keys != nil && (len(d.buckets) > 1 || to.Sampler != nil) {
		key = op.Keys[side]
	}
	switch {
	case key == "":
	case op.Kind == stages.Range:
		d.ranges, fields = shuffle.NewRanges(t.Spec().Bounds), append(slices.Clip(fields), plan.Field{Type: plan.Of(plan.Binary)})
	default:
		fields = append(slices.Clip(fields), plan.Field{Type: plan.Of(plan.BigInt)})
	}
	d.rows = batch.New(fields)
	err := o.run(t, op.Inputs[side], key, d.rows, func() error {
		switch {
		case to.Sampler != nil:
			for i := range d.rows.Len {
				to.Sampler.Add(d.rows.Children[d.columns].Bytes(i))
			}
			d.rows.Reset()
		case key == "":
			if op.Kind == stages.Gather {
				t.Count(gatheredRows+strconv.Itoa(o.op), int64(d.rows.Len))
			}
			defer d.rows.Reset()
			return d.send(0, d.rows)
		case d.rows.Len >= len(d.buckets)*batch.MaxRows*7/8 || d.rows.Size() >= heldBytes:
			return d.deal()
		}
		return nil
	})
	if err != nil || d.rows.Len == 0 {
		return err
	}
	return d.deal()
}

func (d *dealer) deal() error {
	keys := d.rows.Children[d.columns]
	if d.ranges != nil {
		for row := range keys.Len {
			bucket := d.ranges.Bucket(keys.Bytes(row))
			d.buckets[bucket] = append(d.buckets[bucket], uint32(row))
		}
	} else {
		// The hash is stirred, since a reducer's tables would be uneven if its keys' hashes had bits in common.
		const oddMultiplier = 0x9e3779b97f4a7c15
		for row, hash := range batch.View[uint64](keys.Data) {
			bucket, _ := bits.Mul64(hash*oddMultiplier, uint64(len(d.buckets)))
			d.buckets[bucket] = append(d.buckets[bucket], uint32(row))
		}
	}
	values := d.rows.Leading(d.columns)
	for bucket, rows := range d.buckets {
		for some := range slices.Chunk(rows, batch.MaxRows) {
			d.block.Reset()
			d.block.Gather(values, some)
			if err := d.send(bucket, d.block); err != nil {
				return err
			}
		}
		d.buckets[bucket] = rows[:0]
	}
	d.rows.Reset()
	return nil
}

// send halves a block until it is small enough to be a record.
func (d *dealer) send(bucket int, rows *batch.Column) error {
	if rows.Len == 1 || rows.Size() <= heldBytes {
		d.encoded = rows.Encode(d.encoded[:0])
		return d.to.Add(bucket, nil, d.encoded)
	}
	for _, half := range [][]uint32{batch.Span(0, rows.Len/2), batch.Span(rows.Len/2, rows.Len)} {
		part := batch.NewColumn(rows.Type)
		part.Gather(rows, half)
		if err := d.send(bucket, part); err != nil {
			return err
		}
	}
	return nil
}
