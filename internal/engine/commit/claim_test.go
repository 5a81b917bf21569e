package commit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
	"github.com/howdah-dev/howdah/internal/storage/object/objecttest"
)

// A stagedJob has done its tasks, each in two attempts, and has only to commit.
type stagedJob struct {
	*Output
	parts  []Part
	result map[string]string // what the bucket should hold afterwards
}

func stageJob(t *testing.T, bucket *objecttest.Bucket, name string, partitions int) stagedJob {
	t.Helper()
	files := storage.New(storage.Config{})
	o, err := Begin(t.Context(), files, bucket.Root+"/out")
	if err != nil {
		t.Fatal(err)
	}
	job := stagedJob{Output: o, result: map[string]string{"out/_SUCCESS": name}}
	text := func(s string) func(io.Writer) error {
		return func(w io.Writer) error { _, err := io.WriteString(w, s); return err }
	}
	err = o.Prepare(t.Context(), text(name))
	for i := range partitions {
		folder := fmt.Sprint("k=", name, i%2)
		err = errors.Join(err, WriteFile(t.Context(), files, AttemptFile(o.Staging(), 2*i, 0), text("an attempt that lost")),
			WriteFile(t.Context(), files, AttemptFile(o.Staging(), 2*i+1, 0), text(name)))
		job.parts = append(job.parts, Part{2*i + 1, []Name{{Folder: folder, Prefix: "part-"}}})
		job.result[fmt.Sprintf("out/%s/part-%05d", folder, i)] = name
	}
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func (j stagedJob) commit(t *testing.T) error { return j.PublishParts(t.Context(), j.parts) }

func (j stagedJob) checkAlone(t *testing.T, bucket *objecttest.Bucket) {
	t.Helper()
	if got := bucket.Contents(); !maps.Equal(got, j.result) {
		t.Fatalf("the bucket holds %v, want %v", got, j.result)
	}
}

// killAfter commits a job that can make only so many more changes, and reports whether it succeeded.
func (j stagedJob) killAfter(t *testing.T, bucket *objecttest.Bucket, changes int) bool {
	t.Helper()
	var made atomic.Int32
	bucket.Before = func(string, string) error {
		if int(made.Add(1)) > changes {
			return errors.New("killed")
		}
		return nil
	}
	err := j.commit(t)
	bucket.Before = nil
	contents := bucket.Contents()
	if _, whole := contents["out/_SUCCESS"]; whole != (err == nil) {
		t.Fatalf("killed after %d changes, it returned %v and left %v", changes, err, contents)
	}
	maps.DeleteFunc(contents, func(key, _ string) bool { return !strings.HasPrefix(key, "out/") || strings.Contains(key, claimPrefix) })
	entries, _ := j.objects.List(t.Context(), "/out")
	if refused := CheckWhole(entries) != nil; err == nil && (refused || !maps.Equal(contents, j.result)) || err != nil && len(contents) > 0 && !refused {
		t.Fatalf("killed after %d changes, it returned %v and left %v; readers refuse it: %v", changes, err, contents, refused)
	}
	return err == nil
}

func TestKillsAtEveryStepLeaveOneRunsOutput(t *testing.T) {
	for first := 0; ; first++ {
		for second := 0; ; second++ {
			bucket := objecttest.New()
			if stageJob(t, bucket, "first", 4).killAfter(t, bucket, first) {
				if _, err := Begin(t.Context(), storage.New(storage.Config{}), bucket.Root+"/out"); !errors.Is(err, fs.ErrExist) {
					t.Errorf("a rerun over whole output got %v", err)
				}
				return
			}
			if stageJob(t, bucket, "second", 3).killAfter(t, bucket, second) {
				break
			}
			third := stageJob(t, bucket, "third", 2)
			if err := third.commit(t); err != nil {
				t.Fatalf("after kills at steps %d and %d: %v", first, second, err)
			}
			third.checkAlone(t, bucket)
		}
	}
}

func TestOneOfTwoCommitsWinsOnAStore(t *testing.T) {
	for _, began := range []string{"before", "during"} {
		for step := int32(1); step <= 5; step++ { // the claim, three parts and _SUCCESS
			bucket := objecttest.New()
			first, second := stageJob(t, bucket, "first", 3), stagedJob{}
			if began == "before" {
				second = stageJob(t, bucket, "second", 2)
			}
			var changes atomic.Int32
			var secondErr error
			bucket.Before = func(string, string) error {
				if changes.Add(1) == step {
					if began == "during" {
						second = stageJob(t, bucket, "second", 2)
					}
					secondErr = second.commit(t)
				}
				return nil
			}
			firstErr := first.commit(t)
			if (firstErr == nil) == (secondErr == nil) {
				t.Fatalf("with a rival that began %s step %d, they returned %v and %v", began, step, firstErr, secondErr)
			}
			if firstErr != nil {
				first = second
			} else if began == "before" && !errors.Is(secondErr, fs.ErrExist) {
				t.Errorf("the loser was told %v", secondErr)
			}
			first.checkAlone(t, bucket)
		}
	}
}

func TestRerunSparesFilesThatNoJobWrote(t *testing.T) {
	bucket := objecttest.New()
	stageJob(t, bucket, "first", 3).killAfter(t, bucket, 2)
	if err := bucket.Put(t.Context(), object.Target{Key: "out/k=first0/notes"}, []byte("a user's")); err != nil {
		t.Fatal(err)
	}
	if err := stageJob(t, bucket, "second", 2).commit(t); !errors.Is(err, fs.ErrExist) || bucket.Contents()["out/k=first0/notes"] != "a user's" {
		t.Errorf("got %v, and %v", err, bucket.Contents())
	}
}

func TestNewerClaimIsRefused(t *testing.T) {
	bucket := objecttest.New()
	if err := bucket.Put(t.Context(), object.Target{Key: "out/_COMMITTING.1"}, []byte(`{"version": 2}`)); err != nil {
		t.Fatal(err)
	}
	if err := stageJob(t, bucket, "job", 1).commit(t); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("got %v", err)
	}
}

func TestPartsOfAnUnfinishedCommitAreRefused(t *testing.T) {
	bucket, files := objecttest.New(), storage.New(storage.Config{})
	check := func() error {
		parts, err := files.Glob(t.Context(), bucket.Root+"/out/*/part-*")
		if err != nil || len(parts) == 0 {
			t.Fatal(parts, err)
		}
		return CheckAbove(t.Context(), files, parts)
	}
	stageJob(t, bucket, "first", 3).killAfter(t, bucket, 4) // the claim and the parts
	if err := check(); err == nil || !strings.Contains(err.Error(), "only a part") {
		t.Errorf("before the rerun, got %v", err)
	}
	if err := errors.Join(stageJob(t, bucket, "second", 2).commit(t), check()); err != nil {
		t.Errorf("after it, got %v", err)
	}
}
