package streaming

import (
	"fmt"
	"slices"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

type blob struct {
	Key   float32
	Value []byte
}

var (
	saveBlobs = job.Define(func(class string) job.Dataset[blob] {
		formats := map[string]func(...job.FileOption) job.OutputFormat[blob]{avroInput: job.Avro[blob], parquetInput: job.Parquet[blob]}
		return job.Values(blob{1e10, []byte("a b")}, blob{0.5, []byte{}}).Format(formats[class]())
	})
	saveBlobPairs = job.Define(func() job.Pairs[float32, []byte] {
		return job.Values(job.Pair[float32, []byte]{Key: 1e10, Value: []byte("a b")}).Format(job.SequenceFile[float32, []byte]())
	})
	mapperInput = job.Define(func(class, in string) job.Dataset[string] {
		return job.Read(in, job.InputFormat[string]{Read: func(_ *job.Task, split job.Split, emit func(string)) error {
			return readTable(class, split, func(key, value string) error { emit(key + "|" + value); return nil })
		}})
	})
)

func TestMappersGetFilesThatAreNotTextAsText(t *testing.T) {
	const first, second = `{"Key":10000000000,"Value":"YSBi"}`, `{"Key":0.5,"Value":""}`
	for class, want := range map[string][]string{
		avroInput: {first + "|", second + "|"}, parquetInput: {"|" + first, "|" + second},
		sequenceInput: {"1.0E10|a b"}, sequenceAsTextInput: {"1.0E10|61 20 62"},
	} {
		dir, save := fmt.Sprint(t.TempDir(), "/in"), saveBlobPairs().Save
		if len(want) > 1 {
			save = saveBlobs(class).Save
		}
		if err := save(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
		if got, err := mapperInput(class, dir).Collect(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", class, got, err, want)
		}
	}
}
