package fsshell

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/howdah-dev/howdah/internal/storage"
)

// destination takes the last operand, which may be a glob with one match. A
// lone operand is a source, bound for the working directory.
func (sh *shell) destination(operands []string) (sources []string, dst item, err error) {
	sources, text := splitDestination(operands)
	matches, err := sh.glob(text)
	switch {
	case err != nil:
		return nil, item{}, err
	case len(matches) == 0:
		return nil, item{}, pathError(text, notFound)
	case len(matches) > 1:
		return nil, item{}, pathError(text, "Too many matches")
	}
	return sources, matches[0], nil
}

func splitDestination(operands []string) (sources []string, dst string) {
	if len(operands) == 1 {
		return operands, "."
	}
	return operands[:len(operands)-1], operands[len(operands)-1]
}

// checkDestination says why dst cannot take this many sources.
func (sh *shell) checkDestination(dst item, sources int, overwrite bool) error {
	switch {
	case sources > 1 && !dst.exists:
		return dst.fail(notFound)
	case sources > 1 && !dst.IsDir():
		return dst.fail(notDirectory)
	case !dst.exists:
		return sh.needParent(dst)
	case !dst.IsDir() && !overwrite:
		return dst.fail(alreadyExists)
	}
	return nil
}

// target is what src will be called: dst, or an entry of dst if that is a directory.
func (sh *shell) target(src, dst item) (item, error) {
	target := dst
	if dst.IsDir() {
		var err error
		if target, err = sh.refresh(dst.child(baseName(src))); err != nil {
			return target, err
		}
	} else if dst.looksLikeDir() {
		return target, dst.fail(notFound)
	}
	switch {
	case !src.IsDir():
	case src.Path == target.Path:
		return target, fmt.Errorf("`%s' to `%s': are identical", src.text, javaPath(target.Path))
	case sh.holds(src, target):
		return target, fmt.Errorf("`%s' to `%s': is a subdirectory of itself", src.text, target.text)
	}
	return target, nil
}

// holds reports whether target is below a directory, even if by a link or by another address of its file system.
func (sh *shell) holds(dir, target item) bool {
	if dir.Path.Root() == target.Path.Root() {
		if dir.Path.Scheme == "file" {
			return resolved(dir.Path).Contains(resolved(target.Path.Dir()))
		}
		return dir.Path.Contains(target.Path)
	}
	for above := target.Path.Dir(); ; above = above.Dir() {
		if found, err := sh.refresh(item{Info: storage.Info{Path: above}, fs: target.fs}); err == nil && found.isSame(dir) {
			return true
		}
		if above == above.Dir() {
			return false
		}
	}
}

// resolved returns a local path without its links, or as it is if it leads nowhere.
func resolved(p storage.Path) storage.Path {
	name, _ := filepath.EvalSymlinks(p.Name)
	return p.WithName(cmp.Or(name, p.Name))
}
