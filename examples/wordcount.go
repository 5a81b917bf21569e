package examples

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/howdah-dev/howdah/job"
)

func splitWords(_ *job.Task, line string, emit func(string, int64)) error {
	for word := range strings.FieldsSeq(line) {
		emit(word, 1)
	}
	return nil
}

func sumCounts(_ *job.Task, word string, counts iter.Seq2[string, int64], emit func(string, int64)) error {
	var sum int64
	for _, n := range counts {
		sum += n
	}
	emit(word, sum)
	return nil
}

var countWords = job.Define(func(in string) job.Pairs[string, int64] {
	add := func(a, b int64) int64 { return a + b }
	return job.MapReduce(job.ReadLines(in), splitWords, sumCounts, job.Shuffle[string, int64]{Combine: add})
})

// WordCount is the classic MapReduce job. It writes each word in IN, with the
// number of times that it occurs, to the directory OUT.
func WordCount(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: wordcount IN OUT")
	}
	return countWords(args[0]).Write(ctx, job.TSV(args[1]))
}
