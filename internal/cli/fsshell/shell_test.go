package fsshell_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/internal/cli/fsshell"
	"github.com/howdah-dev/howdah/internal/conf"
)

// session runs commands in a fresh local working directory.
type session struct {
	*testing.T
	ctx   context.Context
	conf  *conf.Conf
	stdin io.Reader
}

func newSession(t *testing.T, files map[string]string) session {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return session{T: t, ctx: t.Context(), stdin: strings.NewReader("")}
}

func (s session) run(line string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = fsshell.Run(s.ctx, s.conf, strings.Fields(line), s.stdin, &out, &errs)
	return code, out.String(), errs.String()
}

func (s session) prints(line, want string) {
	s.Helper()
	if code, stdout, stderr := s.run(line); code != 0 || stdout != want {
		s.Errorf("%s: exit %d, printed %q and %q; want %q", line, code, stdout, stderr, want)
	}
}

// fails wants one line on stderr, which holds message.
func (s session) fails(line string, wantCode int, message string) {
	s.Helper()
	if code, stdout, stderr := s.run(line); code != wantCode || stdout != "" || !strings.Contains(stderr, message) || strings.Count(stderr, "\n") != 1 {
		s.Errorf("%s: exit %d, printed %q and %q; want exit %d and %q", line, code, stdout, stderr, wantCode, message)
	}
}

// leaves compares every local file.
func (s session) leaves(want map[string]string) {
	s.Helper()
	got := map[string]string{}
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(name)
		got[name] = string(content)
		return err
	})
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		s.Errorf("files (-want +got): %v\n%s", err, diff)
	}
}

func TestLocalFiles(t *testing.T) {
	s := newSession(t, map[string]string{"in/log-09:30.txt": "a", "in/sub/50%,b#?": "b"})
	s.prints("-cp in out", "")
	s.prints("-cat out/log-* out/sub/*", "ab")
	s.prints("-mv out/log-09:30.txt out/sub", "")
	s.prints("-ls -C -R out", "out/sub\nout/sub/50%,b#?\nout/sub/log-09:30.txt\n")
	s.prints("-du -s out", "2  2  out\n")
	s.prints("-rm -r in", "Deleted in\n")
	s.fails("-stat none", 1, "stat: `none': No such file or directory\n")
	s.fails("-setrep 2 out", 1, "file:// does not support replicas")
	s.leaves(map[string]string{"out/sub/log-09:30.txt": "a", "out/sub/50%,b#?": "b"})
}

func TestTextReadsEveryGzipMemberAndCatKeepsEveryByte(t *testing.T) {
	var zipped bytes.Buffer
	for _, member := range []string{"one\n", "two\n"} {
		w := gzip.NewWriter(&zipped)
		fmt.Fprint(w, member)
		w.Close()
	}
	s := newSession(t, map[string]string{"z": zipped.String(), "marked": "\ufeffk\n", "bad.gz": "plain text, not gzip"})
	s.prints("-text z", "one\ntwo\n")
	s.prints("-cat marked", "\ufeffk\n")
	s.fails("-text bad.gz", 1, "bad.gz': the gzip data is damaged or cut short (gzip: invalid header)")
}

func TestNoCommandLosesItsOwnSource(t *testing.T) {
	files := map[string]string{"f": "only copy", "f._COPYING_": "somebody else's"}
	s := newSession(t, files)
	s.prints("-cp -f f f", "")
	s.fails("-cp -f -d f f", 1, "File exists")
	s.fails("-moveFromLocal -f f f", 1, "File exists")
	s.fails("-appendToFile f f", 1, "itself")
	s.fails("-appendToFile f._COPYING_ none f", 1, "No such file")
	s.fails("-getmerge f none f", 1, "No such file")
	s.leaves(files)
}

func TestOwnSourceIsKnownThroughALink(t *testing.T) {
	s := newSession(t, map[string]string{"f": "only copy"})
	if err := os.Symlink(".", "here"); err != nil {
		t.Fatal(err)
	}
	s.fails("-moveFromLocal -f f here/f", 1, "File exists")
	s.fails("-cp -f -d f here/f", 1, "File exists")
	s.fails("-appendToFile f here/f", 1, "itself")
	s.prints("-cat f", "only copy")
}

func TestAFolderIsNotCopiedIntoItselfThroughALink(t *testing.T) {
	s := newSession(t, map[string]string{"d/sub/f": ""})
	if err := os.Symlink("d/sub", "link"); err != nil {
		t.Fatal(err)
	}
	s.fails("-cp d link/inner", 1, "subdirectory of itself")
}

func TestLinksAreNotReplaced(t *testing.T) {
	s := newSession(t, map[string]string{"old": "old", "new": "new"})
	if err := os.Symlink("old", "link"); err != nil {
		t.Fatal(err)
	}
	s.fails("-get -f new link", 1, "never replaced")
	s.leaves(map[string]string{"old": "old", "new": "new", "link": "old"})
	s.stdin = iotest.ErrReader(errors.New("source broke"))
	s.fails("-put -f -d - link", 1, "source broke")
	if _, err := os.Readlink("link"); err != nil {
		t.Error(err)
	}
}

func TestTwoSourcesWithOneName(t *testing.T) {
	s := newSession(t, map[string]string{"a/x": "first", "b/x": "second", "to/y": ""})
	s.fails("-moveFromLocal a/x b/x to", 1, "`to/x': File exists")
	s.leaves(map[string]string{"b/x": "second", "to/x": "first", "to/y": ""})
}

func TestStaleChecksumFilesAreRemoved(t *testing.T) {
	s := newSession(t, map[string]string{"old": "old", "new": "new"})
	s.prints("-get -crc old copy", "")
	s.prints("-ls -C", "copy\nnew\nold\n")
	s.prints("-get -f new copy", "")
	s.leaves(map[string]string{"old": "old", "new": "new", "copy": "new"})
	s.prints("-get -f -crc old copy", "")
	s.prints("-appendToFile new copy", "")
	s.prints("-get -crc old moved", "")
	s.prints("-mv moved away", "")
	if err := os.Remove(".away.crc"); err != nil {
		t.Error(err)
	}
	s.leaves(map[string]string{"old": "old", "new": "new", "copy": "oldnew", "away": "old"})
}

// interruptingReader presses Ctrl-C once it is reached, and then blocks as a terminal does.
type interruptingReader struct {
	interrupt func()
	done      <-chan struct{}
}

func (r interruptingReader) Read([]byte) (int, error) {
	r.interrupt()
	<-r.done
	return 0, io.EOF
}

// breakPut has a -put fail, and another be interrupted, after much has been written.
func (s session) breakPut(target string) {
	s.Helper()
	start := func() io.Reader { return bytes.NewReader(make([]byte, 3<<20)) }
	s.stdin = io.MultiReader(start(), iotest.ErrReader(errors.New("source broke")))
	s.fails("-put -f - "+target, 1, "source broke")

	ctx, interrupt := context.WithCancel(s.ctx)
	defer interrupt()
	s.ctx, s.stdin = ctx, io.MultiReader(start(), interruptingReader{interrupt, s.ctx.Done()})
	s.fails("-put -f - "+target, 130, "put: Interrupted")
}

func TestBrokenPutKeepsTheOldFile(t *testing.T) {
	s := newSession(t, map[string]string{"f": "old"})
	s.breakPut("f")
	s.leaves(map[string]string{"f": "old"})
}

func TestStoppedClusterIsReportedOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	s := newSession(t, nil)
	s.fails("-fs hdfs://"+listener.Addr().String()+" -ls /a /b /c", 1, "howdah up")
	s.fails("-ls hdfs:///a", 1, "no cluster is set up")
}

func TestEveryCommandRefusesAnUnknownFlag(t *testing.T) {
	s := newSession(t, nil)
	_, usage, _ := s.run("-usage")
	commands := 0
	for line := range strings.Lines(usage) {
		if synopsis, ok := strings.CutPrefix(line, "\t["); ok {
			commands++
			if code, _, stderr := s.run(strings.Fields(synopsis)[0] + " -nonsense"); code == 0 || stderr == "" {
				t.Errorf("%s took -nonsense with exit %d", synopsis, code)
			}
		}
	}
	if commands < 40 {
		t.Errorf("-usage lists only %d commands", commands)
	}
}
