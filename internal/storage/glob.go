package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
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
	var matches []Info
	var walk func(name string, parts []NamePattern) error
	walk = func(name string, parts []NamePattern) error {
		for len(parts) > 0 && parts[0].wildcard == nil {
			name, parts = path.Join(name, parts[0].literal), parts[1:]
		}
		if len(parts) == 0 {
			info, err := fsys.Stat(ctx, name)
			if err == nil {
				matches = append(matches, info)
			}
			return unlessAbsent(err)
		}
		entries, err := fsys.List(ctx, name)
		for _, entry := range entries {
			switch {
			case !parts[0].Match(entry.Path.Base()):
			case len(parts) == 1:
				matches = append(matches, entry)
			case entry.IsDir():
				if err := walk(entry.Path.Name, parts[1:]); err != nil {
					return err
				}
			}
		}
		return unlessAbsent(err)
	}
	start := "/"
	if !path.IsAbs(glob) {
		start = fsys.WorkingDir()
	}
	err := walk(start, parts)
	return matches, err
}

func byName(a, b Info) int { return strings.Compare(a.Path.Name, b.Path.Name) }

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotDir) {
		return nil
	}
	return err
}
