package commit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/howdah-dev/howdah/internal/storage"
)

func TestOneOfTwoWritersWins(t *testing.T) {
	files, dir := storage.New(storage.Config{}), t.TempDir()
	defer files.Close()
	target := filepath.Join(dir, "out")
	stage := func(content string) *Output {
		o, err := Begin(t.Context(), files, target)
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(o.Prepare(t.Context(), func(io.Writer) error { return nil }), WriteFile(t.Context(), files, AttemptFile(o.Staging(), 7, 0), func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return err
		}))
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	winner, loser := stage("first"), stage("second")
	stage("a writer that was killed")

	if err := winner.PublishParts(t.Context(), []Part{{7, []Name{{Prefix: "part-"}}}}); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("beside the output: %v", left)
	}
	if err := loser.Abort(loser.PublishParts(t.Context(), []Part{{7, []Name{{Prefix: "part-"}}}})); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second writer got %v", err)
	}
	if content, err := os.ReadFile(filepath.Join(target, "part-00000")); string(content) != "first" {
		t.Errorf("the output is %q, %v", content, err)
	}
}
