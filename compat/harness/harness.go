// Package harness installs and runs what the compatibility tests and the
// benchmarks set side by side: Apache Hadoop, Python's data tools and Howdah.
//
// Peers are installed by package name, with Maven and pip, below
// "howdah/peers" in the user's cache folder. Any number of processes may do so
// at once. A cluster is stopped when the process that started it ends, even if
// that process is killed.
package harness

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// root is the folder of Howdah's go.mod.
var root = sync.OnceValues(func() (string, error) {
	dir, err := Output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
	return strings.TrimSpace(dir), err
})

// Output runs a command and returns its standard output. A failure's error
// holds the command line and the end of what it printed.
func Output(command *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	if command.Stdout == nil {
		command.Stdout = &stdout
	}
	command.Stderr = &stderr
	if err := command.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", command, err, tail(stdout.Bytes()), tail(stderr.Bytes()))
	}
	return stdout.String(), nil
}

func tail(text []byte) []byte {
	const maxBytes = 4 << 10
	return text[max(0, len(text)-maxBytes):]
}

// run is for commands whose output matters only if they fail.
func run(ctx context.Context, program string, args ...string) error {
	_, err := Output(exec.CommandContext(ctx, program, args...))
	return err
}

// need says what to install if a program is missing.
func need(program, what string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s is not on PATH; install %s", program, what)
	}
	return nil
}

// Cached returns the cache folder that fill has made from recipe, and calls
// fill first if there is none. A changed recipe gets a new folder.
func Cached(name string, recipe []byte, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256(recipe)
	dir := filepath.Join(cache, "howdah", "peers", fmt.Sprintf("%s-%x", name, digest[:6]))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	// A virtual environment cannot be renamed into place, so a marker says that the folder is whole.
	marker := filepath.Join(dir, ".complete")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("prepare %s: %w", name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}
