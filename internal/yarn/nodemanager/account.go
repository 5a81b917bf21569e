package nodemanager

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/howdah-dev/howdah/internal/auth"
)

// An account is the OS user that a container runs as.
type account struct {
	name       string
	uid        int
	credential *syscall.Credential // nil for the worker's own user
}

func switchesUser() bool { return os.Geteuid() == 0 }

// findAccount looks up a user. The empty name is the cluster's owner.
func findAccount(name string) (*account, error) {
	if name == "" {
		return &account{name: auth.Self(), uid: os.Geteuid()}, nil
	}
	if !switchesUser() {
		return nil, fmt.Errorf("this worker runs as %s, not as root, so it cannot start a container for %s", auth.Self(), name)
	}
	found, err := user.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("%w; a container runs as its submitter, who needs an account on every worker", err)
	}
	groups, err := found.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("find the groups of %s: %w", name, err)
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("read the account of %s: %w", name, err)
		}
		ids = append(ids, uint32(id))
	}
	if ids[0] == 0 { // it could read the worker's certificate, and so act as anyone
		return nil, fmt.Errorf("%s is the superuser of this worker, and only the cluster's user may run containers as that; submit as another user", name)
	}
	return &account{name, int(ids[0]), &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}}, nil
}

// take makes the account the owner of a file that the worker has made.
func (a *account) take(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Lchown(path, a.uid, int(a.credential.Gid))
}

func (a *account) takeTree(dir string) error {
	if a.credential == nil {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, a.take(path))
	})
}

// mkdir makes sure of a folder that only the account may enter. Its parent must be the worker's.
func (a *account) mkdir(dir string) error {
	if err := os.Mkdir(dir, private); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return a.take(dir)
}

func (a *account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Credential: a.credential, Setsid: true}
	return command
}

// An output is the standard output of a running command.
type output struct {
	io.Reader
	command *exec.Cmd
}

func stream(command *exec.Cmd) (io.ReadCloser, error) {
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return output{out, command}, command.Start()
}

func (o output) Close() error { return errors.Join(o.command.Process.Kill(), o.command.Wait()) }
