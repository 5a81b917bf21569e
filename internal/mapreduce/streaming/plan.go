package streaming

import (
	"bufio"
	"io"
	"iter"
	"strconv"

	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/job"
)

type pair = job.Pair[string, string]

func readInputs[T any](spec Spec, format job.InputFormat[T]) job.Dataset[T] {
	var inputs []job.Dataset[T]
	for _, path := range spec.Inputs {
		inputs = append(inputs, job.Read(path, format))
	}
	return job.Union(inputs...)
}

var findBatches = job.Define(func(spec Spec) job.Dataset[Batch] {
	return readInputs(spec, job.InputFormat[Batch]{
		Whole: func(string) bool { return true },
		Read: func(_ *job.Task, split job.Split, emit func(Batch)) error {
			return readBatches(split, spec.Input.LinesPerMap, emit)
		},
	})
})

// wholeJob maps the batches if the input comes in them, and else the input's splits.
var wholeJob = job.Define(func(spec Spec, batches []Batch) job.Dataset[pair] {
	var lines job.Dataset[pair]
	if spec.Input.LinesPerMap > 0 {
		lines = mapBatches(spec, batches)
	} else {
		lines = mapSplits(spec)
	}
	if spec.Reducers > 0 {
		lines = reduce(spec, lines)
	}
	lines = lines.Format(spec.Output.format())
	if spec.Output.Lazy { // a routed file is made for its first record
		lines = lines.Route(func(pair) string { return "" })
	}
	return lines
})

func mapSplits(spec Spec) job.Dataset[pair] {
	return readInputs(spec, job.InputFormat[pair]{
		Whole: compress.IsCompressed,
		Read: func(t *job.Task, split job.Split, emit func(pair)) error {
			return runMap(t, &spec, inputPart{split.Path, split.Start, split.End}, emit, func(mapper stage) error {
				if spec.Input.Table != "" {
					return readTable(spec.Input.Table, split, mapper.add)
				}
				return readLines(split, func(line string) error {
					if spec.Input.KeyValue == nil {
						return mapper.add("", line)
					}
					return mapper.add(spec.Input.KeyValue.apply(line))
				})
			})
		},
	})
}

func mapBatches(spec Spec, batches []Batch) job.Dataset[pair] {
	return job.Generate(len(batches), func(t *job.Task, partition int, emit func(pair)) error {
		batch := batches[partition]
		return runMap(t, &spec, inputPart{batch.Path, batch.Offsets[0], batch.End}, emit, func(mapper stage) error {
			for i, line := range batch.Lines {
				if err := mapper.add(strconv.FormatInt(batch.Offsets[i], 10), line); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func reduce(spec Spec, mapped job.Dataset[pair]) job.Dataset[pair] {
	partition := partitionWhole
	if spec.Partition != nil {
		partition = spec.Partition.partition
	}
	sorted := job.ShuffleSort(mapped, job.Shuffle[string, string]{
		Reducers:  spec.Reducers,
		Partition: func(key string, reducers int) int { return partition(spec.Order.decode(key), reducers) },
	})
	return job.MapPartitions(sorted, func(t *job.Task, records iter.Seq[pair], emit func(pair)) error {
		return runReduce(t, &spec, records, emit)
	})
}

// A partWriter writes a key, the separator and the value, even an empty one.
type partWriter struct {
	*bufio.Writer
	separator  string
	compressor io.WriteCloser // nil if there is none
}

func (o Output) open(_ *job.Task, file io.Writer) (job.RecordWriter[pair], error) {
	w := &partWriter{separator: o.Separator}
	if codec := compress.ForFile(o.Extension); codec != nil {
		w.compressor = codec.NewWriter(file)
		file = w.compressor
	}
	w.Writer = bufio.NewWriterSize(file, 4*chunkBytes)
	return w, nil
}

func (w *partWriter) Write(p pair) error {
	line := append(append(append(w.AvailableBuffer(), p.Key...), w.separator...), p.Value...)
	_, err := w.Writer.Write(append(line, '\n'))
	return err
}

func (w *partWriter) Close() error {
	if err := w.Flush(); err != nil || w.compressor == nil {
		return err
	}
	return w.compressor.Close()
}
