package nodemanager

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A source is one version of a file, as one user sees it. Copies are never
// shared between users, whatever visibility a resource claims: so a hit in the
// cache is always of something that the same user has already read.
type source struct {
	user, osUser string
	path         storage.Path
	modifiedMS   int64
	claimedBytes int64 // not checked, as in Hadoop, but it tells versions apart
}

func sourceOf(resource *yarnpb.LocalResource, user string, reader *account) source {
	url := resource.GetResource()
	where := storage.Path{Scheme: url.GetScheme(), Name: path.Clean(url.GetFile())}
	if where.Scheme != "file" {
		where.Authority = url.GetHost()
		if url.GetPort() > 0 {
			where.Authority = net.JoinHostPort(url.GetHost(), strconv.Itoa(int(url.GetPort())))
		}
	}
	return source{user, reader.name, where, resource.GetTimestamp(), resource.GetSize()}
}

// download copies a file with its reader's rights, to a file that only the reader can use.
func (nm *NodeManager) download(ctx context.Context, from source, reader *account, to string) (size int64, err error) {
	store := storage.New(storage.Config{Conf: nm.config.Conf, User: from.user})
	defer store.Close()
	in, info, err := open(ctx, store, from.path, reader)
	if err != nil {
		return 0, fmt.Errorf("localise as %s: %w", from.user, err)
	}
	defer in.Close()
	if actual := info.ModTime.UnixMilli(); actual != from.modifiedMS {
		return 0, fmt.Errorf("%v has changed since it was submitted: its modification time is %d, not %d; submit again",
			from.path, actual, from.modifiedMS)
	}
	if err := makePassages(filepath.Dir(to)); err != nil {
		return 0, err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return 0, err
	}
	// The wrapper hides ReadFrom, which would copy in small pieces.
	written, err := io.CopyBuffer(struct{ io.Writer }{out}, io.LimitReader(in, info.Size), make([]byte, copyBytes))
	if err == nil && written != info.Size {
		err = io.ErrUnexpectedEOF
	}
	if err := errors.Join(err, out.Close(), reader.take(to)); err != nil {
		return 0, fmt.Errorf("localise %v: %w", from.path, err)
	}
	return info.Size, nil
}

const copyBytes = 256 << 10

var errNotAFile = errors.New("only plain files can be localised")

// open opens a file as reader. HDFS checks the name that the store claims. A
// local file is read by a process of the reader's own, since the worker, being
// root, could read any.
func open(ctx context.Context, store *storage.Store, where storage.Path, reader *account) (io.ReadCloser, storage.Info, error) {
	local, guest := where.Scheme == "file", reader.credential != nil
	if local && guest && reader.command(ctx, "/bin/test", "-r", where.Name).Run() != nil {
		return nil, storage.Info{}, fmt.Errorf("%v is missing, or %s may not read it", where, reader.name)
	}
	if local {
		// Opening a pipe or a device could block for ever.
		if info, err := os.Stat(where.Name); err == nil && !info.Mode().IsRegular() {
			return nil, storage.Info{}, &fs.PathError{Op: "open", Path: where.String(), Err: errNotAFile}
		}
	}
	if local && guest {
		info, err := store.Stat(ctx, where.String())
		if err != nil {
			return nil, info, err
		}
		in, err := stream(reader.command(ctx, "/bin/cat", where.Name))
		return in, info, err
	}
	file, err := store.Open(ctx, where.String())
	if err != nil {
		return nil, storage.Info{}, err
	}
	return file, file.Info(), nil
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
