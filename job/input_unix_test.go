//go:build unix

package job_test

import (
	"os"
	"syscall"
	"testing"
)

func TestAPipeIsNotTakenForAnEmptyFile(t *testing.T) {
	in := writeFiles(t, "file", "a\n")
	equal(t, "the error", syscall.Mkfifo(in+"/pipe", 0o600), nil)
	for _, path := range []string{in, in + "/pipe", in + "/*"} {
		wantError(t, count(lines(path))(t.Context()), in+"/pipe is a pipe")
	}
	equal(t, "the lines in "+os.DevNull, must(lines(os.DevNull).Count(t.Context())), 0)
}
