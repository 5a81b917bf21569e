//go:build unix

package job_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func TestOnYARN(t *testing.T) {
	cluster := clustertest.Start(t, clustertest.Options{})
	files, yarn := storage.New(storage.Config{Conf: cluster.Conf}), client.New(client.Config{Conf: cluster.Conf})
	defer files.Close()
	defer yarn.Close()
	put := func(name, content string) string {
		equal(t, "the error", commit.WriteFile(t.Context(), files, name, func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return err
		}), nil)
		return name
	}
	list := func(dir string) (names string) {
		for _, entry := range must(files.List(t.Context(), dir)) {
			names += entry.Path.Base() + " "
		}
		return strings.TrimSpace(names)
	}
	newest := func() client.Application {
		all := must(yarn.Applications(t.Context(), client.Filter{}))
		return all[len(all)-1]
	}

	t.Run("flags reach executors as typed", func(t *testing.T) {
		const odd = `$HOME "q" 'r' {{x}} <LOG_DIR> \`
		in := put("/odd", odd+"\n"+strings.Repeat("other\n", 200_000))
		start(t, cluster.ConfDir, "prefixed", "--prefix", odd, in).want(t, 0, "["+odd+"]", " started", " succeeded", "on 2 workers")
		equal(t, "the result", newest().Result, client.ResultSucceeded)
	})

	t.Run("an executor dies", func(t *testing.T) {
		in := put("/dies", strings.Repeat("a\nb\n", 200_000)+"die once in the reducer\n")
		start(t, cluster.ConfDir, "misbehaving", in, t.TempDir(), "/1/out").want(t, 0, "", " succeeded")
		equal(t, "the listing", list("/1")+": "+list("/1/out"), "out: _SUCCESS part-00000 part-00001 part-00002")
		var size int64
		for _, part := range must(files.List(t.Context(), "/1/out")) {
			size += part.Size
		}
		equal(t, "the output's size", size, int64(len("a\t1\nb\t1\ndie once in the reducer\t1\n")))
	})

	t.Run("random plans, with executors killed", func(t *testing.T) {
		for seed, budget := range []string{"1", "0"} {
			start(t, cluster.ConfDir, "random graphs", "-D", attempts+"=20", "-D", splitSize+"=9000", "-D", "mapreduce.task.io.sort.mb="+budget,
				"-D", "howdah.job.broadcast.max="+budget+"m", t.TempDir(), strconv.Itoa(2000+*graphs*seed), strconv.Itoa(*graphs/20)).want(t, 0, "", " succeeded")
		}
	})

	t.Run("a side file on the driver's disk", func(t *testing.T) {
		script := writeFiles(t, "greet", "#!/bin/sh\necho hello\n") + "/greet"
		start(t, cluster.ConfDir, "side file", "file://"+script).want(t, 0, "[hello\n]", " succeeded")
		_, err := files.Glob(t.Context(), ".howdah/files/*")
		equal(t, "whether the copy is gone", errors.Is(err, fs.ErrNotExist), true)
	})

	t.Run("a detached driver is lost", func(t *testing.T) {
		detach := func(notes string) client.Application {
			p := start(t, cluster.ConfDir, "dies between two outputs", "--detach", "/three", "/detached", notes)
			equal(t, "the error", p.Wait(), nil)
			equal(t, "what it prints", p.stdout.String(), newest().ID.String()+"\n")
			eventually(t, "the application ends", func() bool { return newest().Ended() })
			return newest()
		}
		put("/three", "a\nb\nc\n")
		notes := t.TempDir()
		app := detach(notes)
		equal(t, "the outcome", fmt.Sprint(app.Result, " in attempt ", app.Attempt, app.Diagnostics), "SUCCEEDED in attempt 2")
		equal(t, "the listing", list("/detached"), "count first second")
		equal(t, "the count", string(must(io.ReadAll(must(files.Open(t.Context(), "/detached/count"))))), "3")

		app = detach(notes)
		equal(t, "another job's outcome", fmt.Sprint(app.Result, app.Attempt, strings.Contains(app.Diagnostics, "first already exists")), "FAILED 1 true")
	})

	t.Run("a task panics", func(t *testing.T) {
		start(t, cluster.ConfDir, "misbehaving", put("/panic", "panic\n"), "", "/2/out").want(t, 1, "", "index out of range", "job_test.explode")
		equal(t, "what is left", list("/2"), "")
		equal(t, "the result", newest().Result, client.ResultFailed)
	})

	hang := put("/hang", "hang\n")
	for name, c := range map[string]struct {
		end      func(*os.Process) error
		exitCode int
		stderr   string
		state    client.State
	}{
		"interrupt": {func(p *os.Process) error { return p.Signal(os.Interrupt) }, 130, "interrupted", client.Killed},
		"kill-9":    {(*os.Process).Kill, -1, " started", client.Failed},
		"app-kill":  {func(*os.Process) error { return yarn.Kill(t.Context(), newest().ID, "enough") }, 1, "killed", client.Killed},
	} {
		t.Run(name, func(t *testing.T) {
			notes := t.TempDir()
			p := start(t, cluster.ConfDir, "misbehaving", hang, notes, "/"+name+"/out")
			eventually(t, "the task starts", func() bool { return names(notes) != "" })
			executor := must(strconv.Atoi(names(notes)))
			equal(t, "the error", c.end(p.Process), nil)
			p.want(t, c.exitCode, "", c.stderr)
			eventually(t, "the executor exits", func() bool { return syscall.Kill(executor, 0) != nil })
			eventually(t, "the application ends", func() bool { return newest().Ended() })
			equal(t, "its state", newest().State, c.state)
			equal(t, "what is left", list("/"+name), "")
		})
	}

	equal(t, "the number of binaries uploaded", len(strings.Fields(list(".howdah/binaries"))), 1)

	t.Run("the binary is pruned and then an executor dies", func(t *testing.T) {
		notes := t.TempDir()
		// A second executor could finish the job before the binary is needed again.
		p := start(t, cluster.ConfDir, "misbehaving", "-D", "howdah.job.executors=1", put("/once", "hang once\n"), notes, "/pruned/out")
		eventually(t, "the task starts", func() bool { return names(notes) != "" })
		equal(t, "the error", files.RemoveAll(t.Context(), ".howdah/binaries"), nil)
		time.Sleep(1100 * time.Millisecond) // until then the driver would rightly use a worker's cached copy
		equal(t, "the error", syscall.Kill(must(strconv.Atoi(names(notes))), syscall.SIGKILL), nil)
		p.want(t, 0, "", " succeeded")
		equal(t, "the number of binaries", len(strings.Fields(list(".howdah/binaries"))), 1)
	})

	t.Run("the cluster is not running", func(t *testing.T) {
		cluster.Stop()
		start(t, cluster.ConfDir, "prefixed", hang).want(t, 1, "[]", "howdah up", "\n")
		start(t, cluster.ConfDir, "prefixed", "file://"+writeFiles(t, "in", "a\n")).want(t, 1, "[]", "howdah up", "\n")
	})
}
