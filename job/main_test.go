package job_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/job"
)

var prefix = flag.String("prefix", "", "keep the lines that start with this")

var prefixed = job.Define(func(in string) job.Dataset[string] {
	return lines(in).Filter(func(line string) bool { return strings.HasPrefix(line, *prefix) })
})

// drivers are the programs that the test binary can be.
var drivers = map[string]job.Driver{
	"prefixed": func(ctx context.Context, args []string) error {
		found, err := prefixed(args[0]).Collect(ctx)
		fmt.Print(found)
		return err
	},
	"misbehaving": func(ctx context.Context, args []string) error {
		return misbehaving(args[0], args[1]).Write(ctx, job.TSV(args[2]))
	},
	"exits while writing": func(ctx context.Context, args []string) error {
		return job.WriteFile(ctx, args[0], func(io.Writer) error {
			os.Exit(3)
			return nil
		})
	},
	"random graphs": checkRandomGraphs,
	"side file": func(ctx context.Context, args []string) error {
		script, err := job.AddFile(ctx, args[0])
		if err != nil {
			return err
		}
		output, err := runsScript(script).Collect(ctx)
		fmt.Print(output)
		return err
	},
	"dies between two outputs": func(ctx context.Context, args []string) error {
		if err := errors.Join(lines(args[0]).Save(ctx, args[1]+"/first"), job.WriteFile(ctx, args[1]+"/count", func(w io.Writer) error {
			_, err := fmt.Fprint(w, job.InputRecords.Value())
			return err
		})); err != nil {
			return err
		}
		if firstTime(args[2], "driver") {
			die()
		}
		return lines(args[1]+"/first").Save(ctx, args[1]+"/second")
	},
	"late": func(ctx context.Context, args []string) error {
		return count(job.Define(job.ReadLines)(args[0]))(ctx)
	},
}

type program struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// start runs one of the drivers, with the settings in confDir.
func start(t *testing.T, confDir, driver string, args ...string) *program {
	p := &program{Cmd: exec.CommandContext(t.Context(), must(os.Executable()), args...)}
	p.Env = append(os.Environ(), "JOB_TEST_DRIVER="+driver, "HADOOP_CONF_DIR="+confDir, "HOWDAH_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *program) want(t *testing.T, exitCode int, stdout string, stderr ...string) {
	t.Helper()
	_ = p.Wait() // the exit code says it
	if p.ProcessState.ExitCode() != exitCode || p.stdout.String() != stdout {
		t.Errorf("exit code %d and stdout %q, want %d and %q; stderr:\n%s", p.ProcessState.ExitCode(), &p.stdout, exitCode, stdout, &p.stderr)
	}
	for _, fragment := range stderr {
		if strings.Count(p.stderr.String(), fragment) != 1 {
			t.Errorf("stderr should have %q once:\n%s", fragment, &p.stderr)
		}
	}
	if len(stderr) == 0 {
		equal(t, "stderr", p.stderr.String(), "")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: ", what)
		}
	}
}

func TestCommandLine(t *testing.T) {
	in, none := writeFiles(t, "in", "ab\nb\nac\npanic\n"), t.TempDir()
	yarn := []string{"-D", "mapreduce.framework.name=yarn"}
	start(t, none, "prefixed", "--prefix", "a", in).want(t, 0, "[ab ac]")
	start(t, none, "prefixed", append(yarn, "--local", "--prefix=b", in)...).want(t, 0, "[b]")
	start(t, none, "prefixed", in+"/missing").want(t, 1, "[]", "does not exist", "\n")
	start(t, none, "prefixed", "--bogus", in).want(t, 2, "", "not defined: -bogus")
	start(t, none, "prefixed", "-D", slots+"=many", in).want(t, 1, "", slots, "\n")
	start(t, none, "late", in).want(t, 1, "", "after job.Main", "\n")
	start(t, none, "misbehaving", in, none, none+"/out").want(t, 1, "", "index out of range", "job_test.explode")
}

func TestInterruptLeavesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to a process")
	}
	in, notes, parent := writeFiles(t, "in", "hang\n"), t.TempDir(), t.TempDir()
	p := start(t, t.TempDir(), "misbehaving", in, notes, parent+"/out")
	eventually(t, "the task starts", func() bool { return names(notes) != "" })
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	p.want(t, 130, "", "interrupted", "\n")
	equal(t, "what is left", names(parent), "")
}

func TestDeadDriverLeavesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no janitor on Windows")
	}
	in, notes, parent := writeFiles(t, "in", "hang\n"), t.TempDir(), t.TempDir()
	p := start(t, t.TempDir(), "misbehaving", in, notes, parent+"/out")
	eventually(t, "the task starts and output is staged", func() bool { return names(notes) != "" && names(parent) != "" })
	equal(t, "the error", p.Process.Kill(), nil)
	p.want(t, -1, "")
	eventually(t, "the staged folder is removed", func() bool { return names(parent) == "" })

	start(t, t.TempDir(), "exits while writing", parent+"/file").want(t, 3, "")
	eventually(t, "the staged file is removed", func() bool { return names(parent) == "" })
}
