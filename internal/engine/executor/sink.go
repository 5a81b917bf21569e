package executor

import (
	"fmt"
	"io"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

// An Operator is the typed code behind a plan node. Each method runs a stage over
// the task's input and drains it into one kind of sink.
type Operator interface {
	// Exchange runs the stage before one of the node's inputs, for its shuffle or
	// its cache. The other methods run the node's own stage.
	Exchange(t *Task, side int, to Exchange) error
	Count(*Task) (records int64, err error)
	Collect(t *Task, add func(encoded []byte)) error
	Save(t *Task, asTSV bool) (records int64, err error)
}

// An Exchange takes a stage's records or, if Sampler is set, only looks at their keys.
type Exchange struct {
	Writer  *shuffle.Writer
	Sampler *shuffle.Sampler
}

func (t *Task) drain(op Operator) (err error) {
	switch t.spec.Sink {
	case wire.ToShuffle, wire.ToCache:
		return t.store(op)
	case wire.ToSample:
		sampler := shuffle.NewSampler(int(t.spec.Limit))
		defer func() { t.result.Sample = sampler.Sample }()
		return op.Exchange(t, t.spec.Side, Exchange{Sampler: sampler})
	case wire.ToCount:
		t.result.Records, err = op.Count(t)
		return err
	case wire.ToDriver:
		return t.collect(op)
	case wire.ToTSV, wire.ToFiles:
		t.result.Records, err = op.Save(t, t.spec.Sink == wire.ToTSV)
		t.counters.add(OutputRecords, t.result.Records)
		return err
	}
	panic(fmt.Sprintf("unknown sink %d", t.spec.Sink))
}

func (t *Task) store(op Operator) (err error) {
	w := t.executor.shuffle.NewWriter(t.spec.Buckets, t.BudgetBytes()/2)
	defer w.Discard()
	if err := op.Exchange(t, t.spec.Side, Exchange{Writer: w}); err != nil {
		return err
	}
	t.result.Output, err = w.Commit(t.spec.Attempt)
	t.counters.add(SpilledBytes, t.result.Output.SpilledBytes)
	if t.spec.Sink == wire.ToShuffle {
		t.counters.add(ShuffleRecords, t.result.Output.Records)
		for _, bytes := range t.result.Output.BucketBytes {
			t.counters.add(ShuffleBytes, bytes)
		}
	}
	return err
}

func (t *Task) collect(op Operator) error {
	limit := NewCollectLimit(t.executor.conf)
	// A task's records are copied as they grow and again as they are sent.
	share := max(2*t.BudgetBytes(), leastCollectBytes)
	return op.Collect(t, func(encoded []byte) {
		t.result.Collected = shuffle.Frame(t.result.Collected).Append(nil, encoded)
		t.Check(limit.Check(int64(len(t.result.Collected))))
		if t.executor.Secret != nil && int64(len(t.result.Collected)) > share {
			t.Check(Final(fmt.Errorf("more than %d bytes to collect from one task; write the dataset to files instead, or raise %s", share, conf.JobSlotMemory.Name)))
		}
		if t.result.Records++; t.result.Records == t.spec.Limit {
			t.Check(errEnough)
		}
	})
}

const leastCollectBytes = 16 << 20

// A CollectLimit is how many bytes an action may bring to the driver.
type CollectLimit int64

// NewCollectLimit reads the limit from the settings.
func NewCollectLimit(c *conf.Conf) CollectLimit {
	return CollectLimit(min(conf.JobCollectMax.Get(c), wire.MaxMessageBytes/2))
}

// Check refuses too many bytes.
func (l CollectLimit) Check(bytes int64) error {
	if bytes > int64(l) {
		return Final(fmt.Errorf("more than %d bytes to collect; write the dataset to files instead, or raise %s", l, conf.JobCollectMax.Name))
	}
	return nil
}

// CreateFile starts one of the task's output files, which is removed when the task
// ends unless it has been closed. A replication of 0 is the default.
func (t *Task) CreateFile(name commit.Name, replication int) (io.WriteCloser, error) {
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	path := commit.AttemptFile(t.action.staging, t.spec.Attempt, len(t.result.Files))
	file, err := t.executor.files.Create(t.ctx, path, storage.CreateOptions{Replication: replication, Bulk: true})
	if err != nil {
		return nil, err
	}
	t.result.Files = append(t.result.Files, name)
	output := &outputFile{file, t}
	t.Cleanup(func() error {
		if output.file != nil {
			output.file.Abort()
		}
		return nil
	})
	return output, nil
}

type outputFile struct {
	file storage.Writer // nil once closed, so that its buffers can go
	task *Task
}

func (f *outputFile) Write(p []byte) (int, error) {
	if f.file == nil {
		return 0, io.ErrClosedPipe
	}
	if err := f.task.Pulse(); err != nil {
		return 0, err
	}
	return f.file.Write(p)
}

func (f *outputFile) Close() error {
	err := f.file.Close()
	if err == nil {
		f.file = nil
	}
	return err
}
