package fsshell

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

// item is a path that a command works on. Only Path is set if it does not exist.
type item struct {
	storage.Info
	text   string // in the style that the user wrote: relative, absolute or with a scheme
	fs     storage.FileSystem
	exists bool
}

func (it item) fail(cause string) error { return pathError(it.text, cause) }

// mustBeFile is the check of every command that reads or changes contents.
func (it item) mustBeFile() error {
	if it.IsDir() {
		return it.fail(isDirectory)
	}
	return nil
}

// isSame reports whether two paths lead to one file, as links and a cluster's several addresses allow.
func (it item) isSame(other item) bool {
	if storage.IsObjectStore(it.fs) { // whose IDs follow the content
		return it.Path.SameStore(other.Path) && it.Path.Name == other.Path.Name
	}
	return it.Path == other.Path || it.exists && it.Path.Scheme == other.Path.Scheme && it.ID == other.ID && it.ModTime.Equal(other.ModTime)
}

// looksLikeDir reports whether the spelling alone says that it is a directory.
func (it item) looksLikeDir() bool {
	last := it.text[strings.LastIndexByte(it.text, '/')+1:]
	return last == "" || last == "." || last == ".."
}

// child names an entry of it, which has yet to be looked up.
func (it item) child(name string) item {
	text := strings.TrimSuffix(it.text, "/") + "/" + name
	if it.text == "." {
		text = name
	}
	return item{Info: storage.Info{Path: it.Path.Join(name)}, text: text, fs: it.fs}
}

// client returns the HDFS client, for a feature that only HDFS has.
func (it item) client(feature string) (*hdfs.Client, error) {
	if client := storage.HDFS(it.fs); client != nil {
		return client, nil
	}
	return nil, it.unsupported(feature)
}

func (it item) editor(feature string) (storage.Editor, error) {
	if editor, ok := it.fs.(storage.Editor); ok {
		return editor, nil
	}
	return nil, it.unsupported(feature)
}

func (it item) unsupported(feature string) error {
	return it.fail(fmt.Sprintf("%s:// does not support %s", it.Path.Scheme, feature))
}

// javaPath prints a path as Java does, with one slash if there is no authority.
func javaPath(p storage.Path) string {
	if p.Authority == "" {
		return p.Scheme + ":" + p.Name
	}
	return p.String()
}

// refresh looks an item up. That it is missing is no error.
func (sh *shell) refresh(it item) (item, error) {
	info, err := it.fs.Stat(sh.ctx, it.Path.Name)
	if it.exists = err == nil; it.exists {
		it.Info = info
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrNotDir) {
		err = nil
	}
	return it, err
}

func resolve(store *storage.Store, text string) (item, error) {
	fsys, p, err := store.Resolve(text)
	return item{Info: storage.Info{Path: p}, text: text, fs: fsys}, err
}

// lookUp finds a path, which is not a glob.
func (sh *shell) lookUp(store *storage.Store, text string) (item, error) {
	it, err := resolve(store, text)
	if err != nil {
		return it, err
	}
	return sh.refresh(it)
}

// lookUpLocal is lookUp for an operand that is on this machine unless it has a scheme.
func (sh *shell) lookUpLocal(text string) (item, error) {
	if p, _ := storage.ParsePath(text); p.Scheme != "" {
		return sh.lookUp(sh.store, text)
	}
	return sh.lookUp(sh.local, text)
}

// glob expands an operand. One with no wildcard gives one item, which may not exist.
func (sh *shell) glob(pattern string) ([]item, error) {
	base, err := resolve(sh.store, pattern)
	if err != nil {
		return nil, err
	}
	matches, err := sh.store.Glob(sh.ctx, pattern)
	if errors.Is(err, fs.ErrNotExist) {
		literal, plain := storage.Unescape(pattern)
		if !plain {
			return nil, nil
		}
		missing, err := resolve(sh.store, literal)
		return []item{missing}, err
	}
	style, _ := storage.ParsePath(pattern)
	items := make([]item, len(matches))
	for i, match := range matches {
		text := style.WithName(match.Path.Name).String()
		if !path.IsAbs(style.Name) {
			relative, _ := filepath.Rel(base.fs.WorkingDir(), match.Path.Name) // both are absolute
			text = filepath.ToSlash(relative)
		}
		items[i] = item{Info: match, text: text, fs: base.fs, exists: true}
	}
	return items, err
}

// expand globs every operand, and reports those that fail or match nothing.
func (sh *shell) expand(operands []string) []item {
	var items []item
	for _, operand := range operands {
		matches, err := sh.glob(operand)
		if err == nil && len(matches) == 0 {
			err = pathError(operand, notFound)
		}
		sh.report(err)
		items = append(items, matches...)
	}
	return items
}

// children lists a directory. Like Hadoop, it hides the checksum files that
// Hadoop's tools leave beside local files.
func (sh *shell) children(dir item) ([]item, error) {
	infos, err := dir.fs.List(sh.ctx, dir.Path.Name)
	items := make([]item, 0, len(infos))
	for _, info := range infos {
		if info.Path.Scheme == "file" && isChecksumFile(info, infos) {
			continue
		}
		child := dir.child(info.Path.Base())
		child.Info, child.exists = info, true
		items = append(items, child)
	}
	return items, err
}

func isChecksumFile(info storage.Info, siblings []storage.Info) bool {
	name, hidden := strings.CutPrefix(info.Path.Base(), ".")
	name, crc := strings.CutSuffix(name, ".crc")
	if !hidden || !crc || info.IsDir() {
		return false
	}
	_, found := slices.BinarySearchFunc(siblings, name, func(sibling storage.Info, name string) int {
		return strings.Compare(sibling.Path.Base(), name)
	})
	return found
}

// parentExists reports whether the directory that would hold it is there.
func (sh *shell) parentExists(it item) (bool, error) {
	if !it.looksLikeDir() {
		it.Path = it.Path.Dir()
	}
	parent, err := sh.refresh(it)
	return parent.exists, err
}

// needParent fails if a new item would have no directory to go in.
func (sh *shell) needParent(it item) error {
	found, err := sh.parentExists(it)
	switch full := it.Path.String(); {
	case found || err != nil:
		return err
	case full == it.text:
		return it.fail(notFound)
	default:
		return it.fail(notFound + ": `" + full + "'")
	}
}

// each visits items, whether or not they exist, and reports each failure. It
// stops only for an interrupt or for misuse, which it returns.
func (sh *shell) each(items []item, visit func(item) error) error {
	for _, it := range items {
		if sh.ctx.Err() != nil {
			break
		}
		err := visit(it)
		if _, misused := errors.AsType[toolkit.UsageError](err); misused {
			return err
		}
		sh.report(err)
	}
	return nil
}

// walk visits items that must exist and, if recursive, everything below them.
func (sh *shell) walk(items []item, recursive bool, visit func(item) error) error {
	return sh.each(items, func(it item) error {
		if !it.exists {
			return it.fail(notFound)
		}
		if err := visit(it); err != nil || !recursive || !it.IsDir() {
			return err
		}
		children, err := sh.children(it)
		if err != nil {
			return err
		}
		return sh.walk(children, true, visit)
	})
}
