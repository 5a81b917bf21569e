//go:build unix

package yarn_test

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// archive writes a zip in which each entry holds its own name.
func (c *cluster) archive(name string, entries ...string) client.File {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, entry := range entries {
		must(io.WriteString(must(w.Create(entry)), entry))
	}
	check(c.t, w.Close())
	file := c.file(name, out.String(), 0o644)
	file.Unpack = true
	return file
}

func (c *cluster) using(file client.File, script string) client.Launch {
	launch := c.shell(script)
	launch.Files = map[string]client.File{"in": file}
	return launch
}

func TestArchivesPatternsAndFolders(t *testing.T) {
	c := startCluster(t, 1)
	d := c.drive()
	jar := c.archive("job.jar", "Main.class", "lib/a.jar", "other/lib/b.jar")
	patterned, plain := jar, c.file("notes.txt", "", 0o644)
	patterned.Pattern, plain.Unpack = "(?:classes/|lib/).*", true
	check(t, os.MkdirAll(c.path("tree/sub"), 0o755))
	c.file("tree/sub/leaf", "", 0o644)
	for want, file := range map[string]client.File{
		"in/Main.class in/lib/a.jar in/other/lib/b.jar": jar,
		"in/job.jar in/lib/a.jar":                       patterned,
		"in":                                            plain,
		"in/sub/leaf":                                   localFile(c.path("tree")),
	} {
		d.succeed(c.using(file, `echo -n $(find -L in -type f -perm -500 | LC_ALL=C sort) >$OUT/got`))
		if got := c.read("got"); got != want {
			t.Errorf("found %q, want %q", got, want)
		}
	}
	d.expect(d.start(c.using(c.archive("bad.zip", "../../../escaped"), "true")), yarn.ExitNeverStarted, `bad.zip as `)
	patterned.Pattern = "(?=lookahead)"
	wantError(t, d.Start(t.Context(), d.get(), c.using(patterned, "true")), yarn.Exception, "pattern")
}

func TestWhoSharesACopy(t *testing.T) {
	c := startCluster(t, 1)
	file := c.file("data", "", 0o644)
	copyOf := func(user string, visibility yarnpb.LocalResourceVisibility) string {
		as := client.New(client.Config{Conf: c.conf, User: user})
		defer as.Close()
		d := drive(t, as)
		file.Visibility = visibility
		d.succeed(c.using(file, `readlink in >$OUT/got`))
		check(t, d.Finish(t.Context(), client.ResultSucceeded, ""))
		return strings.TrimSpace(c.read("got"))
	}
	const public, private = yarnpb.LocalResourceVisibility_PUBLIC, yarnpb.LocalResourceVisibility_PRIVATE
	if first := copyOf("alice", private); first != copyOf("alice", private) || first == copyOf("bob", private) {
		t.Error("a private copy must serve all of one user's applications, and no other's")
	}
	brief := copyOf("alice", yarnpb.LocalResourceVisibility_APPLICATION)
	eventually(t, "the application's copy is gone", func() bool { return !exists(brief) })

	d := c.drive()
	closed := c.file("closed", "", 0o600)
	closed.Visibility = public
	d.expect(d.start(c.using(closed, "true")), yarn.ExitNeverStarted, "submitted as public")
	for dir := c.dir; dir != "/"; dir = filepath.Dir(dir) {
		if must(os.Stat(dir)).Mode()&1 == 0 {
			t.Skip("nothing in the temporary folder is public")
		}
	}
	if copyOf("alice", public) != copyOf("bob", public) {
		t.Error("a public file was copied twice")
	}
}

func TestCacheSurvivesARestart(t *testing.T) {
	c := startCluster(t, 1, conf.FileCacheMB.Name, "1")
	d := c.drive()
	kept, torn, large := c.archive("kept.zip", "a"), c.file("torn", "", 0o644), c.file("large", strings.Repeat("x", 2<<20), 0o644)
	copies := map[string]string{}
	for _, file := range []client.File{large, kept, torn} {
		d.succeed(c.using(file, `dirname $(readlink in) >$OUT/got`))
		copies[file.Path] = strings.TrimSpace(c.read("got"))
		check(t, os.Remove(file.Path))
		eventually(t, "the cache is within its bound", func() bool { return !exists(copies[large.Path]) })
	}
	check(t, c.workers[0].Close())
	check(t, os.Remove(copies[torn.Path]+".json")) // as if the power had gone before it was synced
	c.workers = nil
	c.addWorker()
	if exists(copies[torn.Path]) {
		t.Error("a copy that may be torn is still there")
	}
	d.succeed(c.using(kept, `test $(cat in/a) = a`))
	d.expect(d.start(c.using(torn, "true")), yarn.ExitNeverStarted, "no such file")
}

func TestDeletedCopyIsFetchedAgain(t *testing.T) {
	c := startCluster(t, 1)
	d, file := c.drive(), c.file("data", "whole", 0o644)
	launch := c.using(file, `test $(cat in) = whole && readlink in >$OUT/got`)
	d.succeed(launch)
	for _, above := range []string{"", "/..", "/../.."} { // the file, its folder, the whole cache
		eventually(t, "it is deleted", func() bool { return os.RemoveAll(filepath.Clean(strings.TrimSpace(c.read("got"))+above)) == nil })
		d.succeed(launch)
	}
}
