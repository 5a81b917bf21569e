package namespace

import (
	"fmt"
	"iter"
	"testing"
)

// Scan counts the epochs that searches for a snapshot span, each of which may be a deleted row to pass over.
func (r *guardedRows) Scan(from, to []byte) iter.Seq2[[]byte, []byte] {
	if len(from) == len(key(epochRow, 0, 0)) && from[0] == epochRow {
		r.searchedEpochs += keyNumber(to, 1) - keyNumber(from, 1)
	}
	return r.Batch.Scan(from, to)
}

func TestSweepOfManySnapshotsDoesNotSearchThemAllForEachRow(t *testing.T) {
	const snapshots, survivorEvery = 500, 200
	w := newWorld(t)
	for i := range snapshots {
		w.must(w.mkdir(fmt.Sprint("/s/", i), 0o755))
	}
	w.must(w.allowSnapshots("/s"))
	for i := range snapshots {
		w.must(w.snapshot("/s", fmt.Sprint(i)))
		w.must(w.delete(fmt.Sprint("/s/", i)))
	}
	survivors := map[string]string{}
	for i := range snapshots {
		if dir := fmt.Sprint("/s/.snapshot/", i); i%survivorEvery == survivorEvery/2 {
			survivors[dir] = w.dump(dir)
		} else {
			w.must(w.deleteSnapshot("/s", fmt.Sprint(i)))
		}
	}
	w.rows.searchedEpochs = 0
	w.sweep()
	if searched := w.rows.searchedEpochs; searched > 20*snapshots {
		t.Errorf("the sweep searched %d epochs", searched)
	}
	for dir, then := range survivors {
		if got := w.dump(dir); got != then {
			t.Errorf("%s was\n%s and is\n%s", dir, then, got)
		}
	}
}
