package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/wait"
)

// Glob returns the files and directories that a pattern matches, each once and
// sorted by path. If there are none it gives [fs.ErrNotExist]. [CompileName]
// has the syntax; a wildcard never matches a slash, but braces may hold one.
func (s *Store) Glob(ctx context.Context, pattern string) ([]Info, error) {
	fsys, p, err := s.locate(pattern)
	if err != nil {
		return nil, err
	}
	globs, err := expandBraces(p.Name)
	if err != nil {
		return nil, err
	}
	var matches []Info
	for _, glob := range globs {
		found, err := walkGlob(ctx, fsys, glob)
		if err != nil {
			return nil, err
		}
		matches = append(matches, found...)
	}
	if len(matches) == 0 {
		return nil, &fs.PathError{Op: "find", Path: pattern, Err: fs.ErrNotExist}
	}
	slices.SortFunc(matches, byName)
	return slices.CompactFunc(matches, func(a, b Info) bool { return a.Path == b.Path }), nil
}

// BrokenLinksMet returns the links to nothing that a pattern passes over. A plain path has none, since it fails.
func (s *Store) BrokenLinksMet(ctx context.Context, pattern string) (met []Info, _ error) {
	fsys, p, err := s.locate(pattern)
	if err != nil || p.Scheme != "file" || !strings.ContainsAny(p.Name, "*?[{") {
		return nil, err
	}
	globs, err := expandBraces(p.Name)
	for _, glob := range globs {
		for ; glob != path.Dir(glob); glob = path.Dir(glob) {
			name, errName := CompileName(path.Base(glob))
			dirs, errDirs := walkGlob(ctx, fsys, path.Dir(glob))
			err = cmp.Or(err, errName, errDirs)
			for _, dir := range dirs {
				links, _ := BrokenLinks(dir.Path) // the pattern cannot have passed over what it could not list
				met = append(met, slices.DeleteFunc(links, func(link Info) bool { return !name.Match(link.Path.Base()) })...)
			}
		}
	}
	return met, err
}

// walkGlob lists a directory only where a part has a wildcard. So a plain path
// costs one call, and hidden names such as .snapshot can be passed through.
func walkGlob(ctx context.Context, fsys FileSystem, glob string) ([]Info, error) {
	var parts []NamePattern
	for text := range strings.SplitSeq(strings.TrimSuffix(glob, "/"), "/") {
		part, err := CompileName(text)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	found := []Info{{Path: Path{Name: "/"}}}
	if !path.IsAbs(glob) {
		found[0].Path.Name = fsys.WorkingDir()
	}
	for len(parts) > 0 {
		plain := ""
		for ; len(parts) > 0 && parts[0].wildcard == nil; parts = parts[1:] {
			plain = path.Join(plain, parts[0].literal)
		}
		below := make([][]Info, len(found))
		err := wait.Each(ctx, len(found), foldersAtOnce, func(ctx context.Context, i int) (err error) {
			below[i], err = matchesAt(ctx, fsys, path.Join(found[i].Path.Name, plain), parts)
			return unlessAbsent(err)
		})
		if err != nil {
			return nil, err
		}
		found, parts = slices.Concat(below...), parts[min(1, len(parts)):]
	}
	return found, nil
}

const foldersAtOnce = 16

// matchesAt returns the entries of a folder with which the rest of a pattern can begin. With no rest, that is what has the name.
func matchesAt(ctx context.Context, fsys FileSystem, name string, rest []NamePattern) ([]Info, error) {
	if len(rest) == 0 {
		info, err := fsys.Stat(ctx, name)
		if err != nil {
			return nil, err
		}
		return []Info{info}, nil
	}
	entries, err := fsys.List(ctx, name)
	return slices.DeleteFunc(entries, func(e Info) bool { return !rest[0].Match(e.Path.Base()) || len(rest) > 1 && !e.IsDir() }), err
}

func byName(a, b Info) int { return strings.Compare(a.Path.Name, b.Path.Name) }

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotDir) {
		return nil
	}
	return err
}
