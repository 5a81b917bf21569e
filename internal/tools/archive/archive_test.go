package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/tools/tooltest"
	"github.com/howdah-dev/howdah/job"
)

var readLines = job.Define(job.ReadLines)

func TestAnArchiveReadsAsItsSources(t *testing.T) {
	c, err := conf.New(map[string]string{conf.ArchivePartSize.Name: "2k"})
	if err != nil {
		t.Fatal(err)
	}
	f, dir := tooltest.New(t, c), t.TempDir()
	files := tooltest.Tree{"empty": "", "none/": "", "a b+c%é/x\ny": "odd\n", "big": strings.Repeat("long\n", 300_000)}
	for i := range 150 {
		files[fmt.Sprintf("d/%d/%03d", i%3, i)] = fmt.Sprintln(strings.Repeat("n", i))
	}
	f.Write(dir+"/s", files)
	f.Write(dir+"/out", tooltest.Tree{"_all.har.staging/KILLED/part-0": "left"})
	f.Check(Run(f.Conf(), Options{Name: "all.har", Parent: dir + "/s", Dest: dir + "/out"}))
	f.Expect("har://"+dir+"/out/all.har", files)
	if stored, err := os.ReadDir(dir + "/out"); err != nil || len(stored) != 1 {
		t.Errorf("beside the archive are %v: %v", stored, err)
	}
	if Run(f.Conf(), Options{Name: "all.har", Parent: dir + "/s", Dest: dir + "/out"}) == nil {
		t.Error("an archive was replaced")
	}

	f.Check(os.Chmod(dir+"/s", 0o700))
	f.Check(Run(f.Conf(), Options{Name: "below.har", Parent: dir + "/s/d/0", Dest: dir + "/out"}))
	if info, err := os.Stat(dir + "/out/below.har"); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the archive of files below a private folder is %v: %v", info.Mode(), err)
	}
	f.Check(errors.Join(os.Chmod(dir+"/s", 0o755), os.Chmod(dir+"/s/d/1/001", 0o600)))
	f.Check(Run(f.Conf(), Options{Name: "some.har", Parent: dir + "/s", Sources: []string{"d/*/00[12]", "d/1/001"}, Dest: dir + "/out"}))
	f.Expect("har://file-localhost"+dir+"/out/some.har", tooltest.Tree{"d/1/001": "n\n", "d/2/002": "nn\n"})
	if info, err := os.Stat(dir + "/out/some.har"); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the archive of a private file is %v: %v", info.Mode(), err)
	}
	if Run(f.Conf(), Options{Name: "up.har", Parent: dir + "/s/d", Sources: []string{"../big"}, Dest: dir + "/out"}) == nil {
		t.Error("a source outside the parent was archived")
	}

	code := job.Run([]string{"--local"}, func(ctx context.Context, _ []string) error {
		lines, err := readLines("har://" + dir + "/out/some.har").Collect(ctx)
		if !slices.Equal(lines, []string{"n", "nn"}) {
			t.Errorf("a job read %q", lines)
		}
		return err
	})
	if code != 0 {
		t.Errorf("the job's exit code is %d", code)
	}
}
