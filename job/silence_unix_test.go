//go:build unix

package job_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

var freezesOnce = job.Define(func(in, dir string) job.Dataset[string] {
	return lines(in).Filter(func(string) bool {
		if firstTime(dir, "frozen") {
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			select {}
		}
		return true
	})
})

func TestSilentExecutorIsReplaced(t *testing.T) {
	inProcesses(t, 1, settings{"howdah.job.executor.timeout": "1s", attempts: "20"})
	equal(t, "the count", fmt.Sprint(freezesOnce(writeFiles(t, "in", "a\nb\n"), t.TempDir()).Count(t.Context())), "2 <nil>")
}
