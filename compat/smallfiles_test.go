//go:build compat

package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/tools/tooltest"
)

func TestArchivesAreApaches(t *testing.T) {
	t.Parallel()
	cluster, f, local := startHowdah(t), tooltest.New(t, nil), t.TempDir()
	run := func(args ...string) string {
		return output(t, howdah(t).Command(t.Context(), cluster.ConfDir, args...))
	}
	tree := tooltest.Tree{"empty": "", "none/": "", "k=é +%20/a~*b": "odd\n", "large": strings.Repeat("long line\n", 200_000)}
	for i := range 1100 { // the master index has a line for each thousand
		if tree[fmt.Sprint("many/", i%2, "/", i)] = ""; i%20 == 0 {
			tree[fmt.Sprint("many/", i%2, "/", i)] = fmt.Sprint("word", i%40, "\n")
		}
	}
	f.Write(cluster.URI+"/small", tree)
	run("archive", "-D", "har.partfile.size=1m", "-archiveName", "ours.har", "-p", "/small", "/out")
	elsewhere := "har://" + strings.Replace(cluster.URI, "://", "-", 1)
	printed := mustRunApacheTools(t, cluster.ConfDir, "archive -archiveName theirs.har -p /small /out", "fs -get "+elsewhere+"/out/ours.har "+local+"/got",
		"fs -stat %Y/%b/%F har:///out/ours.har/large /small/large")
	f.Expect(local+"/got", tree)
	if lines := strings.Split(printed, "\n"); lines[2] != lines[3] {
		t.Errorf("Apache sees the archived file as %s, and its source as %s", lines[2], lines[3])
	}
	f.Expect(elsewhere+"/out/theirs.har", tree)
	if got, want := run("fs", "-ls", "-R", "har:///out/theirs.har"), run("fs", "-ls", "-R", "har:///out/ours.har"); strings.ReplaceAll(got, "theirs", "ours") != want {
		t.Errorf("the listings differ:\n%.500s\n%.500s", got, want)
	}
	run("example", "wordcount", "har:///out/theirs.har/many", "/counts")
	if got := run("fs", "-cat", "/counts/part-*"); !strings.Contains(got, "word0\t28\n") || !strings.Contains(got, "word20\t27\n") {
		t.Errorf("a job on the archive counted %q", got)
	}
}

func TestSparkReadsWhatWasCompacted(t *testing.T) {
	long(t)
	cluster := startHowdah(t)
	spark := python(t, "use_compact.py", string(howdah(t)))
	spark.Env = append(spark.Env, "HADOOP_CONF_DIR="+cluster.ConfDir)
	t.Log(output(t, spark))
}
