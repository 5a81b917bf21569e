//go:build compat

package compat

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

var buildLoad = sync.OnceValues(func() (string, error) {
	program := filepath.Join(binDir, "faultload")
	_, err := harness.Output(exec.CommandContext(context.Background(), "go", "build", "-o", program, "./faultload"))
	return program, err
})

// A load is ./faultload at work on the client's host, as a user with a token.
type load struct {
	t       *testing.T
	fleet   *harness.Fleet
	log     string
	stdin   io.Closer
	answers *bufio.Reader
}

// startLoad returns once the load is at work, in a folder of this name.
func startLoad(t *testing.T, fleet *harness.Fleet, name string, seed uint64) *load {
	program, err := buildLoad()
	check(t, err)
	ctx, tokenFile := t.Context(), filepath.Join(fleet.Dir, name+".token")
	output(t, fleet.Operator(ctx, "token", "create", tokenFile))
	puppet := harness.OnHosts(java(t).Command(ctx, fleet.ConfDir, "Puppet").Args)
	puppet = slices.Insert(puppet, 1, strings.Fields(harness.BriefOptions+" -XX:-UsePerfData -Xmx256m")...)
	command := exec.CommandContext(ctx, program, append([]string{fmt.Sprint(seed), "/" + name, string(fleet.Program())}, puppet...)...)
	command.Env = append(os.Environ(), "HADOOP_CONF_DIR="+fleet.ConfDir, "HADOOP_TOKEN_FILE_LOCATION="+tokenFile)
	l := &load{t: t, fleet: fleet, log: filepath.Join(fleet.Dir, name+".log")}
	log, err := os.Create(l.log)
	check(t, err)
	defer log.Close()
	command.Stderr = log
	l.stdin, err = command.StdinPipe()
	check(t, err)
	stdout, err := command.StdoutPipe()
	check(t, err)
	check(t, fleet.Client.Command(command).Start())
	t.Cleanup(func() { _ = command.Wait() }) // the test's context has ended it by then
	l.answers = bufio.NewReader(stdout)
	l.answer()
	return l
}

func (l *load) answer() []byte {
	line, err := l.answers.ReadBytes('\n')
	if err != nil {
		l.t.Fatalf("the load has ended: %s", l.logTail())
	}
	return line
}

func (l *load) logTail() []byte {
	said, _ := os.ReadFile(l.log)
	return said[max(0, len(said)-4000):]
}

// finish has the load check all that it was promised. It returns how many of its calls and jobs failed.
func (l *load) finish() (failed int64) {
	var report struct {
		Counts     map[string]int64
		Violations []string
	}
	l.stdin.Close()
	check(l.t, json.Unmarshal(l.answer(), &report))
	for _, violation := range report.Violations {
		l.t.Error(violation)
	}
	logCounts(l.t, report.Counts)
	for _, language := range []string{"Go", "Java"} {
		for _, work := range []string{"namespace calls", "creates", "appends"} {
			if report.Counts[language+" "+work] == 0 {
				l.t.Errorf("no %s %s succeeded, so the run shows nothing", language, work)
			}
		}
	}
	for name, count := range report.Counts {
		if strings.HasSuffix(name, " failed") {
			failed += count
		}
	}
	return failed
}

// finishUnharmed is finish for a load none of whose calls may have failed.
func (l *load) finishUnharmed() {
	if failed := l.finish(); failed > 0 {
		l.t.Errorf("%d calls or jobs have failed:\n%s", failed, l.logTail())
	}
}

// crash ends the load with its files open.
func (l *load) crash() { l.fleet.Client.Signal(syscall.SIGKILL) }

func logCounts(t *testing.T, counts map[string]int64) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%12d %s", counts[name], name)
	}
}
