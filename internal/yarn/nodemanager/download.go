package nodemanager

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/unpack"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// A source is one version of a resource, and who shares a copy of it. A hit in
// the cache is always of something that the same user has already read, or that
// anyone could. Sources are stored as JSON.
type source struct {
	User, OSUser string // empty if it is public
	Application  string // if it lasts only as long as one
	Path         storage.Path
	ModifiedMS   int64
	ClaimedBytes int64 // not checked, as in Hadoop, but it tells versions apart
	Type         yarnpb.LocalResourceType
	Pattern      string
}

func (s source) public() bool { return s.OSUser == "" }

func (l *launch) sourceOf(resource *yarnpb.LocalResource) source {
	url := resource.GetResource()
	s := source{
		Path:       storage.Path{Scheme: url.GetScheme(), Name: path.Clean(url.GetFile())},
		ModifiedMS: resource.GetTimestamp(), ClaimedBytes: resource.GetSize(), Type: resource.GetType(),
	}
	if s.Path.Scheme != "file" {
		s.Path.Authority = url.GetHost()
		if url.GetPort() > 0 {
			s.Path.Authority = net.JoinHostPort(url.GetHost(), strconv.Itoa(int(url.GetPort())))
		}
		if user := url.GetUserInfo(); user != "" && conf.IsObjectScheme(s.Path.Scheme) {
			s.Path.Authority = user + "@" + s.Path.Authority
		}
	}
	if s.Type == yarnpb.LocalResourceType_PATTERN {
		s.Pattern = resource.GetPattern()
	}
	// Objects have no modes, so Java clients take every one for public.
	if resource.GetVisibility() != yarnpb.LocalResourceVisibility_PUBLIC || conf.IsObjectScheme(s.Path.Scheme) {
		s.User, s.OSUser = l.user, l.account.name
	}
	if resource.GetVisibility() == yarnpb.LocalResourceVisibility_APPLICATION {
		s.Application = l.id.Attempt.Application.String()
	}
	return s
}

// A download copies one resource, with its reader's rights.
type download struct {
	source
	reader  *account
	store   *storage.Store
	into    *os.Root
	entries int

	environment []string // the container's, as are the tokens
	tokens      []byte
}

// download makes dir, with a copy of a resource in it, and lists what it has written there.
func (nm *NodeManager) download(ctx context.Context, from source, l *launch, dir string) (written contents, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("localise %v as %s: %w", from.Path, l.user, err)
		}
	}()
	if err := errors.Join(makePassages(filepath.Dir(dir)), os.Mkdir(dir, private)); err != nil {
		return written, err
	}
	d := &download{source: from, reader: l.account, store: storage.New(storage.Config{Conf: nm.config.Conf, User: l.user})}
	d.environment, d.tokens = nm.environment(nm.ownVariables(l)), l.spec.Tokens
	defer d.store.Close()
	if d.into, err = os.OpenRoot(dir); err != nil {
		return written, err
	}
	defer d.into.Close()
	if err := d.run(ctx); err != nil {
		return written, err
	}
	return d.publish()
}

// asGuest reports whether the files must be read by a process of the reader's
// own: the worker, being root, could read any. HDFS checks the name that we claim.
func (d *download) asGuest() bool { return d.Path.Scheme == "file" && d.reader.credential != nil }

func (d *download) run(ctx context.Context) error {
	if conf.IsObjectScheme(d.Path.Scheme) {
		return d.place(ctx, storage.Info{Path: d.Path, Size: d.ClaimedBytes})
	}
	if d.asGuest() && d.reader.command(ctx, "/bin/test", "-r", d.Path.Name).Run() != nil {
		return fmt.Errorf("it is missing, or %s may not read it", d.reader.name)
	}
	info, err := d.store.Stat(ctx, d.Path.String())
	if err != nil {
		return err
	}
	if actual := info.ModTime.UnixMilli(); actual != d.ModifiedMS {
		return fmt.Errorf("it has changed since it was submitted: its modification time is %d, not %d; submit again", actual, d.ModifiedMS)
	}
	for above := d.Path; d.public() && above != above.Root(); {
		above = above.Dir()
		info, err := d.store.Stat(ctx, above.String())
		if err != nil {
			return err
		}
		if err := d.checkPublic(info, 0o001); err != nil {
			return err
		}
	}
	return d.place(ctx, info)
}

func (d *download) place(ctx context.Context, info storage.Info) error {
	name, format := d.Path.Base(), unpack.FormatOf(d.Path.Base())
	if info.IsDir() || d.Type == yarnpb.LocalResourceType_FILE || format == unpack.None {
		return d.copy(ctx, info, name)
	}
	return d.unpack(ctx, info, name, format)
}

func (d *download) checkPublic(info storage.Info, rights fs.FileMode) error {
	if d.public() && info.Mode&rights != rights {
		return fmt.Errorf("it was submitted as public, but %v has the mode %v; open that to all, or submit it as private", info.Path, info.Mode)
	}
	return nil
}

// copy copies a file or a tree.
func (d *download) copy(ctx context.Context, info storage.Info, name string) error {
	switch d.entries++; {
	case d.entries > unpack.MaxEntries:
		return fmt.Errorf("it holds more than %d files and folders; split it", unpack.MaxEntries)
	case info.Special: // opening a pipe or a device could block for ever
		return fmt.Errorf("%v: only plain files and folders can be localised", info.Path)
	case conf.IsObjectScheme(d.Path.Scheme):
		return d.fetch(ctx, name)
	case !info.IsDir():
		return d.copyFile(ctx, info, name)
	case d.asGuest():
		return errors.New("only the cluster's owner may localise a local folder; put it on HDFS")
	}
	if err := errors.Join(d.checkPublic(info, 0o005), d.into.Mkdir(name, unpack.DirMode)); err != nil {
		return err
	}
	children, err := d.store.List(ctx, info.Path.String())
	for i := 0; err == nil && i < len(children); i++ {
		err = d.copy(ctx, children[i], path.Join(name, children[i].Path.Base()))
	}
	return err
}

func (d *download) copyFile(ctx context.Context, info storage.Info, name string) error {
	err := d.checkPublic(info, 0o004)
	if err != nil {
		return err
	}
	var in io.ReadCloser
	if d.asGuest() {
		in, err = stream(d.reader.command(ctx, "/bin/cat", info.Path.Name))
	} else {
		in, err = d.store.OpenPinned(ctx, info.Path.String(), info.ID, info.Size)
	}
	if err != nil {
		return err
	}
	defer in.Close()
	content := &io.LimitedReader{R: in, N: info.Size}
	if err := unpack.WriteFile(ctx, d.into, name, content); err != nil || content.N == 0 {
		return err
	}
	return fmt.Errorf("%v: %w", info.Path, io.ErrUnexpectedEOF)
}

// unpack turns an archive into a folder of the same name. A jar with a pattern stays, inside that folder.
func (d *download) unpack(ctx context.Context, info storage.Info, name string, format unpack.Format) error {
	const packed = "packed" // no archive's name
	if err := d.copy(ctx, info, packed); err != nil {
		return err
	}
	file, err := d.into.Open(packed)
	if err != nil {
		return err
	}
	defer file.Close()
	archive := unpack.Archive{SectionReader: io.NewSectionReader(file, 0, info.Size), Format: format}
	keep := d.Type == yarnpb.LocalResourceType_PATTERN && strings.EqualFold(path.Ext(name), ".jar")
	if keep {
		archive.Only, _ = yarn.CompilePattern(d.Pattern) // CheckLaunch has seen it
	}
	if err := d.into.Mkdir(name, unpack.DirMode); err != nil {
		return err
	}
	if err := archive.Into(ctx, filepath.Join(d.into.Name(), name)); err != nil {
		return fmt.Errorf("unpack: %w", err)
	}
	if keep {
		return d.into.Rename(packed, path.Join(name, name))
	}
	return d.into.Remove(packed)
}

// publish opens the copy to those who may use it. It stays the worker's, so
// that other users' containers cannot change it; only the folder around a
// private copy becomes its reader's, to keep the rest out.
func (d *download) publish() (written contents, err error) {
	err = filepath.WalkDir(d.into.Name(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		written.bytes += info.Size() + overheadBytes
		if entry.Type() == fs.ModeSymlink {
			return nil
		}
		name, _ := filepath.Rel(d.into.Name(), path)
		written.names = append(written.names, name)
		mode := fs.FileMode(unpack.FileMode)
		if entry.IsDir() {
			mode = unpack.DirMode
		}
		if name == "." || info.Mode().Perm() == mode {
			return nil
		}
		return os.Chmod(path, mode) // whatever the umask
	})
	switch {
	case err != nil:
		return written, err
	case d.public():
		return written, os.Chmod(d.into.Name(), passage)
	}
	return written, d.reader.take(d.into.Name())
}
