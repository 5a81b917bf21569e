//go:build compat

package compat

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/cli/fsshell"
	"github.com/howdah-dev/howdah/internal/conf"
)

// TestShellMatchesApache takes Apache's shell on Apache HDFS as the truth, and
// holds our shell to it, first on that same HDFS and then on Howdah.
func TestShellMatchesApache(t *testing.T) {
	apache := startApache(t, harness.ApacheOptions{Settings: map[string]string{
		"dfs.blocksize": "1m", "fs.trash.interval": "1440", "dfs.heartbeat.interval": "1s",
	}})
	reference := newShellRun(t, apache)
	want := reference.byApache(t)

	compare := func(t *testing.T, cluster *harness.Cluster) {
		run := newShellRun(t, cluster)
		for i, step := range run.steps {
			want, got := want[i], run.byHowdah(t, step)
			if step.differs && cluster != apache {
				if got == want {
					t.Errorf("%s no longer differs; take its mark away", step.line)
				}
				want, got = shellResult{Code: want.Code}, shellResult{Code: got.Code}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s (-Apache +Howdah):\n%s", step.line, diff)
			}
		}
		t.Logf("compared %d commands", len(run.steps))
	}
	t.Run("on Apache", func(t *testing.T) { compare(t, apache) })
	t.Run("on Howdah", func(t *testing.T) { compare(t, startHowdah(t, "-D", "dfs.blocksize=1m")) })
}

type shellStep struct {
	line, user, stdin string
	args              []string
	differs           bool
}

type shellResult struct{ Stdout, Stderr, Code string }

// shellRun is the script, bound to a cluster and a local folder that are ready for it.
type shellRun struct {
	cluster *harness.Cluster
	conf    *conf.Conf
	local   string
	steps   []shellStep
}

func newShellRun(t *testing.T, cluster *harness.Cluster) *shellRun {
	settings, err := conf.LoadDir(cluster.ConfDir, nil)
	check(t, err)
	run := &shellRun{cluster: cluster, conf: settings, local: localFiles(t)}

	client, ctx := newClient(t, cluster), t.Context()
	for _, dir := range []string{"/w", "/snap", "/quota", "/user"} {
		check(t, client.RemoveAll(ctx, dir))
	}
	check(t, client.MkdirAll(ctx, "/snap", 0o777))
	check(t, client.AllowSnapshots(ctx, "/snap"))
	check(t, client.MkdirAll(ctx, "/quota", 0o777))
	check(t, client.SetQuota(ctx, "/quota", 3, 10<<30))

	script, err := os.ReadFile("testdata/fsshell.txt")
	check(t, err)
	expand := strings.NewReplacer("$L", run.local, "$FS", conf.DefaultFS.Get(settings), "␣", " ")
	for line := range strings.SplitSeq(string(script), "\n") {
		step := shellStep{line: line, user: auth.Self()}
		for i, field := range strings.Fields(line) {
			switch {
			case field == "≠":
				step.differs = true
			case i == 0 && strings.HasSuffix(field, ":"):
				step.user = strings.TrimSuffix(field, ":")
			case i == 0 && strings.HasPrefix(field, "<"):
				step.stdin = field[1:]
			default:
				step.args = append(step.args, expand.Replace(field))
			}
		}
		if line != "" && line[0] != '#' {
			run.steps = append(run.steps, step)
		}
	}
	return run
}

func newClient(t *testing.T, cluster *harness.Cluster) *hdfs.Client {
	settings, err := conf.LoadDir(cluster.ConfDir, nil)
	check(t, err)
	client, err := hdfs.New(hdfs.Config{User: auth.Self(), Settings: settings.All()})
	check(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func seededBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return data
}

func localFiles(t *testing.T) string {
	var zipped bytes.Buffer
	for _, member := range []string{"first member\n", "second member\n"} {
		w := gzip.NewWriter(&zipped)
		fmt.Fprint(w, member)
		check(t, w.Close())
	}
	dir := t.TempDir()
	for name, content := range map[string]string{
		"hello": "hello\n", "zero": "", "hello.gz": zipped.String(), "big": string(seededBytes(2<<20 + 12345)),
		"lines": strings.Repeat("a line of text\n", 100), "tree/one": "1", "tree/sub/two": "22", "out/placeholder": "",
	} {
		path, then := filepath.Join(dir, name), time.Date(2000, 1, 2, 3, 4, 5, 0, time.UTC)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(content), 0o644))
		check(t, os.Chtimes(path, time.Now().Add(time.Hour).Truncate(24*time.Hour).AddDate(1, 0, 0), then))
	}
	return dir
}

func (r *shellRun) byApache(t *testing.T) (results []shellResult) {
	var script strings.Builder
	for _, step := range r.steps {
		fmt.Fprintf(&script, "%s\t%s\t%s\n", step.user, step.stdin, strings.Join(step.args, "\t"))
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "script"), []byte(script.String()), 0o644))
	output(t, java(t).Command(t.Context(), r.cluster.ConfDir, "ShellScript", dir))
	for i := range r.steps {
		read := func(suffix string) string {
			content, err := os.ReadFile(filepath.Join(dir, strconv.Itoa(i)+suffix))
			check(t, err)
			return string(content)
		}
		results = append(results, r.result(read(".out"), read(".err"), read(".code")))
	}
	return results
}

func (r *shellRun) byHowdah(t *testing.T, step shellStep) shellResult {
	t.Setenv("HADOOP_USER_NAME", step.user)
	var stdout, stderr strings.Builder
	code := fsshell.Run(t.Context(), r.conf, step.args, strings.NewReader(step.stdin), &stdout, &stderr)
	return r.result(stdout.String(), stderr.String(), strconv.Itoa(code))
}

var (
	// The help that follows a usage error is in each shell's own words.
	usageText = regexp.MustCompile(`(?s)Usage: (hadoop|howdah) fs .*`)
	// Apache writes this line through its log, which is not captured.
	trashNotice = regexp.MustCompile(`(?m)^Moved: .* to trash at: .*\n`)
	// Times from 2020 on are of the run itself. The script sets earlier ones.
	recentTime = regexp.MustCompile(`20[2-9]\d-\d\d-\d\d \d\d:\d\d`)
)

// result removes from a command's output what must differ between runs.
func (r *shellRun) result(stdout, stderr, code string) shellResult {
	if len(stdout) > 100<<10 {
		stdout = fmt.Sprintf("%d bytes with SHA-256 %x", len(stdout), sha256.Sum256([]byte(stdout)))
	}
	places := strings.NewReplacer(r.local, "$L", conf.DefaultFS.Get(r.conf), "$FS")
	stderr = trashNotice.ReplaceAllString(usageText.ReplaceAllString(stderr, "(usage)"), "")
	return shellResult{recentTime.ReplaceAllString(places.Replace(stdout), "(now)"), places.Replace(stderr), code}
}
