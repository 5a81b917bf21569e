package distcp

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools/archive"
	"github.com/howdah-dev/howdah/internal/tools/tooltest"
)

type tree = tooltest.Tree

// distcp runs a command line in which @ stands for a folder, and returns its report.
func distcp(f tooltest.Files, dir, line string) (report string, exitCode int) {
	o, err := Parse(strings.Fields(strings.ReplaceAll(line, "@", dir+"/")))
	if err != nil {
		return err.Error(), ExitInvalid
	}
	var out strings.Builder
	exitCode = Run(f.Conf(), o, &out)
	return out.String(), exitCode
}

func mustCopy(f tooltest.Files, dir, line, wanted string) {
	f.T.Helper()
	if report, code := distcp(f, dir, line); code != 0 || !strings.Contains(report, wanted) {
		f.T.Fatalf("distcp %s: exit code %d and %q; want %q", line, code, report, wanted)
	}
}

// That Apache means the same is shown in compat/.
func TestPathsAndOptions(t *testing.T) {
	sources := tree{"a/1": "one", "a/sub/2": "two", "a/empty/": "", "b/3": "three", "c/1": "uno"}
	old := tree{"1": "ONE", "extra/4": "four", "sub/2": "longer"}
	for _, c := range []struct {
		line       string
		before     tree
		want       tree // nil if nothing changes
		wantedCode int
	}{
		{line: "@a @t", want: tree{"1": "one", "sub/2": "two", "empty/": ""}},
		{line: "@b @t", before: tree{"x": ""}, want: tree{"x": "", "b/3": "three"}},
		{line: "@b @c @t", want: tree{"b/3": "three", "c/1": "uno"}},
		{line: "@[bc] @t", want: tree{"b/3": "three", "c/1": "uno"}},
		{line: "-update @b @c @t", want: tree{"3": "three", "1": "uno"}},
		{line: "@a/1 @t/new", before: tree{"x": ""}, want: tree{"x": "", "new": "one"}},
		{line: "@a/1 @t/x", before: tree{"x": "ONE"}, want: tree{"x": "one"}},
		{line: "@a/1 @b/3 @t", before: old, want: tree{"1": "ONE", "3": "three", "extra/4": "four", "sub/2": "longer"}},
		{line: "@a @t -update", before: old, want: tree{"1": "one", "sub/2": "two", "empty/": "", "extra/4": "four"}},
		{line: "-update -skipcrccheck @a @t", before: old, want: tree{"1": "ONE", "sub/2": "two", "empty/": "", "extra/4": "four"}},
		{line: "-overwrite -delete @a @t", before: old, want: tree{"1": "one", "sub/2": "two", "empty/": ""}},
		{line: "-update -delete -dryrun @a @t", before: old},
		{line: "-update -delete -filters FILTERS @a @t", before: old, want: tree{"1": "one", "sub/2": "longer", "empty/": "", "extra/4": "four"}},
		{line: "-update -delete -filters FILTERS @b @t", before: tree{"x/y/2": "", "x/y/5": "", "z/6": ""}, want: tree{"3": "three", "x/y/2": ""}},
		{line: "-atomic @b @t/new", before: tree{"x": ""}, want: tree{"x": "", "new/3": "three"}},
		{line: "-atomic @b @c @t/new", before: tree{"x": ""}, want: tree{"x": "", "new/b/3": "three", "new/c/1": "uno"}},
		{line: "-f @list @t", want: tree{"b/3": "three", "1": "uno"}},

		{line: "-update @a @c @t", before: old, wantedCode: exitDuplicates},
		{line: "-update -delete @none @t", before: old, wantedCode: ExitInvalid},
		{line: "-delete @a @t", before: old, wantedCode: ExitInvalid},
		{line: "-atomic @a @t", before: old, wantedCode: ExitInvalid},
		{line: "-rdiff 1 2 @a @t", before: old, wantedCode: ExitInvalid},
		{line: "-bandwidth NaN @a @t", before: old, wantedCode: ExitInvalid},
		{line: "@a @t/1", before: old, wantedCode: ExitInvalid},
		{line: "@t @t/sub", before: old, wantedCode: ExitInvalid},
		{line: "-overwrite @t/1 @t", before: old, wantedCode: ExitInvalid},
		{line: "-update -delete @t/sub @t", before: old, wantedCode: ExitInvalid},
		{line: "-pa @a @t", before: old, wantedCode: exitNoACLs},
		{line: "-update -delete @a @t", before: tree{"1/x": "", "y": ""}, wantedCode: exitFailed},
	} {
		t.Run(c.line, func(t *testing.T) {
			f, dir := tooltest.New(t, nil), t.TempDir()
			f.Write(dir, sources)
			f.Write(dir, tree{"filters": ".*/2\r\n.*/extra.*\n", "list": dir + "/b\n\n" + dir + "/c/1"})
			f.Write(dir+"/t", c.before)
			if report, code := distcp(f, dir, strings.Replace(c.line, "FILTERS", "@filters", 1)); code != c.wantedCode {
				t.Fatalf("exit code %d, want %d: %s", code, c.wantedCode, report)
			}
			if c.want == nil {
				c.want = c.before
			}
			f.Expect(dir+"/t", c.want)
		})
	}
}

func TestDeletingTakesOnlyWhatIsSurplus(t *testing.T) {
	f, dir := tooltest.New(t, nil), t.TempDir()
	f.Write(dir, tree{"a/logs/1": "one", "b/logs/2": "two", "t/logs/1": "one", "outside/x": "", "outside/y.tmp": "", "filters": ".*/b/logs.*\n.*tmp\n"})
	if report, code := distcp(f, dir, "-update -delete -filters @filters @a @b @t"); code != exitDuplicates {
		t.Errorf("with a filtered folder of another's name, exit code %d: %s", code, report)
	}

	f.Check(os.Symlink(dir+"/outside", dir+"/t/link"))
	mustCopy(f, dir, "-update -delete -filters @filters @a @t", "")
	f.Expect(dir+"/outside", tree{"x": "", "y.tmp": ""})

	f.Check(os.Symlink(dir+"/unmounted", dir+"/a/disk"))
	f.Write(dir, tree{"t/disk/3": "three"})
	if report, code := distcp(f, dir, "-update -delete @a @t"); code == 0 || !strings.Contains(report, "link to neither") {
		t.Errorf("with a link to nothing, exit code %d: %s", code, report)
	}
	if report, code := distcp(f, dir, "-i -update -delete @a/* @t"); code != ExitInvalid {
		t.Errorf("with a pattern that matches it, exit code %d: %s", code, report)
	}
	mustCopy(f, dir, "-atomic @a @whole", "")
	mustCopy(f, dir, "-i -update -delete @a @t", "link to neither")
	f.Expect(dir+"/t", tree{"logs/1": "one", "disk/3": "three"})
}

func TestDeletingSparesTheArchiveThatIsRead(t *testing.T) {
	f, dir := tooltest.New(t, nil), t.TempDir()
	f.Write(dir, tree{"a/1": "one", "a/sub/2": "two"})
	f.Check(archive.Run(f.Conf(), archive.Options{Name: "a.har", Parent: dir + "/a", Dest: dir + "/t"}))
	before := f.Read(dir + "/t")
	for _, paths := range []string{"har://@t/a.har/sub @t", "har://file-localhost@t/a.har @t", "har://@t/a.har/sub @t/a.har"} {
		if report, code := distcp(f, dir, "-update -delete "+paths); code != ExitInvalid {
			t.Errorf("%s: exit code %d: %s", paths, code, report)
		}
		f.Expect(dir+"/t", before)
	}
	mustCopy(f, dir, "-update -delete har://@t/a.har @t/unpacked", "Copied 2 files")
}

// A faulty file system is the local one, but damages what is written to a file named "cursed",
// has files named "gone" that cannot be opened, and files named "striped" that are erasure-coded.
type faulty struct {
	storage.FileSystem
	storage.Editor
}

func init() {
	storage.Register("faulty", func(s *storage.Store, _ storage.Path) (storage.FileSystem, error) {
		local, _, err := s.Resolve("file:///")
		return faulty{local, local.(storage.Editor)}, err
	})
}

func (f faulty) Stat(ctx context.Context, name string) (storage.Info, error) {
	info, err := f.FileSystem.Stat(ctx, name)
	info.Path.Scheme = "faulty"
	return info, err
}

func (f faulty) List(ctx context.Context, name string) ([]storage.Info, error) {
	entries, err := f.FileSystem.List(ctx, name)
	for i := range entries {
		entries[i].Path.Scheme, entries[i].ErasureCoded = "faulty", entries[i].Path.Base() == "striped"
	}
	return entries, err
}

func (f faulty) Open(ctx context.Context, name string) (storage.File, error) {
	if filepath.Base(name) == "gone" {
		return nil, fs.ErrNotExist
	}
	return f.FileSystem.Open(ctx, name)
}

type cursed struct{ storage.Writer }

func (c cursed) Write(p []byte) (int, error) {
	return c.Writer.Write([]byte(strings.ToUpper(string(p))))
}

func (f faulty) Create(ctx context.Context, name string, options storage.CreateOptions) (storage.Writer, error) {
	file, err := f.FileSystem.Create(ctx, name, options)
	if strings.Contains(name, tag("cursed")) {
		file = cursed{file}
	}
	return file, err
}

func TestADamagedCopyGetsNoName(t *testing.T) {
	f, dir := tooltest.New(t, nil), t.TempDir()
	f.Write(dir, tree{"s/cursed": "new", "t/cursed": "former", "t/surplus": ""})
	if report, code := distcp(f, dir, "-update -delete @s faulty://@t"); code != exitFailed {
		t.Fatalf("exit code %d: %s", code, report)
	}
	f.Expect(dir+"/t", tree{"cursed": "former", "surplus": ""})
}

func TestWhatCannotBeRead(t *testing.T) {
	f, dir := tooltest.New(t, nil), t.TempDir()
	f.Write(dir+"/s", tree{"fine": "1", "d/striped": "22", "gone": "3"})
	for _, line := range []string{"-dryrun faulty://@s @t", "faulty://@s @t"} {
		report, code := distcp(f, dir, line)
		if want := "cannot read\tfaulty://" + dir + "/s/d/striped\terasure-coded\n"; code == 0 || !strings.HasPrefix(report, want) {
			t.Fatalf("%s: exit code %d and %q", line, code, report)
		}
		if _, err := os.Stat(dir + "/t"); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("%s made the target: %v", line, err)
		}
	}
	mustCopy(f, dir, "-i faulty://@s @t", "Copied 1 file (1 bytes), skipped 0, deleted 0, could not read 2.")
	f.Expect(dir+"/t", tree{"fine": "1", "d/": ""})

	// Once Apache has pushed it, it is neither a failure nor surplus.
	f.Check(os.Remove(dir + "/s/gone"))
	f.Write(dir+"/t", tree{"d/striped": "22"})
	mustCopy(f, dir, "-update -delete faulty://@s @t", "skipped 2, deleted 0, could not read 0.")
}

func TestBandwidthSlowsATask(t *testing.T) {
	f, dir := tooltest.New(t, nil), t.TempDir()
	f.Write(dir+"/s", tree{"1": strings.Repeat("x", 1<<17), "2": strings.Repeat("y", 1<<17)})
	began := time.Now()
	mustCopy(f, dir, "-bandwidth 1 @s @t", "Copied 2 files")
	if took := time.Since(began); took < 230*time.Millisecond { // no machine is too slow for this
		t.Errorf("a quarter of a MB took %v at 1 MB a second", took)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-update -diff a b -pugp -m 3 -bandwidth 0.5 x y")
	f.Fuzz(func(t *testing.T, line string) {
		if o, err := Parse(strings.Split(line, " ")); err == nil && (o.Tasks < 1 || o.ChunkBlocks < 1 || o.BytesPerSecond < 0) {
			t.Errorf("%q gave %+v", line, o)
		}
	})
}
