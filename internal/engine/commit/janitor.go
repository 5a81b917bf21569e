package commit

import (
	"os"
	"os/exec"
	"path"

	"github.com/howdah-dev/howdah/internal/storage"
)

const janitorVariable = "HOWDAH_JANITOR" // the staging directory to remove

// A Janitor removes what this process has staged if it dies: by kill -9, for want
// of memory, or by os.Exit in a task. The zero value does nothing.
//
// A shell waits on a pipe, which costs far less than a second copy of the program.
// If the pipe closes with nothing written, the shell becomes the program again,
// with the same arguments, which must lead it to [IsJanitor] and [Sweep].
type Janitor struct{ command []string }

// NewJanitor returns the janitor of the running program.
func NewJanitor() Janitor {
	program, err := os.Executable()
	if err != nil {
		return Janitor{}
	}
	return Janitor{append([]string{program}, os.Args[1:]...)}
}

// Watch guards an output until dismiss is called. Where no shell can be started,
// as on Windows, what is staged is left for the next writer.
func (j Janitor) Watch(o *Output) (dismiss func()) {
	if j.command == nil {
		return func() {}
	}
	shell := exec.Command("/bin/sh", append([]string{"-c", `read -r line || exec "$@"`, "howdah-janitor"}, j.command...)...)
	shell.Env, shell.SysProcAttr = append(os.Environ(), janitorVariable+"="+o.Staging()), ownSession()
	pipe, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = pipe.Write([]byte{'\n'}) // fails only if the shell has gone already
		go shell.Wait()                 //nolint:errcheck // only to reap it
	}
}

// IsJanitor reports whether this process was started to clear up after another.
func IsJanitor() bool { return os.Getenv(janitorVariable) != "" }

// Sweep removes the directory that this process was started for.
func Sweep(files *storage.Store) {
	if staging := os.Getenv(janitorVariable); IsStaging(path.Base(path.Dir(staging))) {
		Discard(files, staging)
	}
}
