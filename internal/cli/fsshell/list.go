package fsshell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

// lister prints the lines of -ls. Its columns only ever widen.
type lister struct {
	*shell
	flags                                            toolkit.Flags
	replicasWidth, ownerWidth, groupWidth, sizeWidth int
}

func ls(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 0, toolkit.Many, "C", "d", "h", "q", "R", "r", "t", "S", "u", "e")
	if err != nil {
		return err
	}
	l := &lister{shell: sh, flags: f, replicasWidth: 3, sizeWidth: 10}
	return sh.walk(sh.expand(orDefault(operands, ".")), false, func(it item) error {
		if it.IsDir() && !f.Has("d") {
			return l.listDir(it)
		}
		return l.listGroup([]item{it})
	})
}

func (l *lister) listDir(dir item) error {
	entries, err := l.children(dir)
	if err != nil || len(entries) == 0 {
		return err
	}
	groupSize := len(entries)
	switch f := l.flags; {
	case !f.Has("R"):
		if !f.Has("C") {
			l.printf("Found %d items\n", len(entries))
		}
		slices.SortStableFunc(entries, l.compare)
	case !f.Has("t") && !f.Has("S") && !f.Has("r"):
		groupSize = 100 // as many as FsShell measures at a time
	}
	for group := range slices.Chunk(entries, groupSize) {
		if err := l.listGroup(group); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) compare(a, b item) int {
	order := strings.Compare(a.Path.Name, b.Path.Name)
	if l.flags.Has("t") {
		order = l.time(b).Compare(l.time(a))
	} else if l.flags.Has("S") {
		order = cmp.Compare(b.Size, a.Size)
	}
	if l.flags.Has("r") {
		return -order
	}
	return order
}

func (l *lister) time(it item) time.Time {
	if l.flags.Has("u") {
		return it.AccessTime
	}
	return it.ModTime
}

func (l *lister) listGroup(group []item) error {
	policies, policyWidth := map[string]string{}, 0
	for _, it := range group {
		l.replicasWidth = max(l.replicasWidth, len(strconv.Itoa(it.Replication)))
		l.sizeWidth = max(l.sizeWidth, len(strconv.FormatInt(it.Size, 10)))
		l.ownerWidth = max(l.ownerWidth, utf8.RuneCountInString(it.Owner))
		l.groupWidth = max(l.groupWidth, utf8.RuneCountInString(it.Group))
		if l.flags.Has("e") {
			summary, err := l.summarize(it)
			if err != nil {
				return err
			}
			policies[it.text] = summary.ErasureCodingPolicy
			policyWidth = max(policyWidth, len(summary.ErasureCodingPolicy))
		}
	}
	return l.each(group, func(it item) error {
		if l.flags.Has("C") {
			l.printf("%s\n", it.text)
		} else {
			l.printLine(it, column(policies[it.text], policyWidth))
		}
		if it.IsDir() && l.flags.Has("R") && !l.flags.Has("d") {
			return l.listDir(it)
		}
		return nil
	})
}

func (l *lister) printLine(it item, policy string) {
	kind, acl, replicas, name := "-", " ", strconv.Itoa(it.Replication), it.text
	if it.IsDir() {
		kind, replicas = "d", "-"
	}
	if it.HasACL {
		acl = "+"
	}
	if l.flags.Has("q") {
		name = strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Z) {
				return r
			}
			return '?'
		}, name)
	}
	l.printf("%s%s%s%*s %s%s%s%*s %s %s\n", kind, symbolicMode(it.Mode), acl, l.replicasWidth, replicas,
		column(it.Owner, l.ownerWidth), column(it.Group, l.groupWidth), policy,
		l.sizeWidth, formatSize(it.Size, l.flags.Has("h")), l.time(it).Format("2006-01-02 15:04"), name)
}

// column pads text and a space after it. A column of no width takes no room.
func column(text string, width int) string {
	if width == 0 {
		return ""
	}
	return fmt.Sprintf("%-*s ", width, text)
}

func stat(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "R")
	if err != nil {
		return err
	}
	format := "%y"
	if strings.Contains(operands[0], "%") {
		format = operands[0]
		if _, operands, err = toolkit.ParseFlags(operands[1:], 1, toolkit.Many); err != nil {
			return err
		}
	}
	return sh.walk(sh.expand(operands), f.Has("R"), func(it item) error {
		for i := 0; i < len(format); i++ {
			if format[i] != '%' {
				sh.printf("%s", format[i:i+1])
			} else if i++; i < len(format) {
				sh.printf("%v", statField(it, format[i:i+1]))
			}
		}
		sh.printf("\n")
		return nil
	})
}

func statField(it item, letter string) any {
	switch letter {
	case "a":
		return strconv.FormatUint(uint64(modeBits(it.Mode)), 8)
	case "A":
		return symbolicMode(it.Mode)
	case "b":
		return it.Size
	case "F":
		if it.IsDir() {
			return "directory"
		}
		return "regular file"
	case "g":
		return it.Group
	case "n":
		return baseName(it)
	case "o":
		return it.BlockSize
	case "r":
		return it.Replication
	case "u":
		return it.Owner
	case "x":
		return it.AccessTime.UTC().Format(time.DateTime)
	case "X":
		return it.AccessTime.UnixMilli()
	case "y":
		return it.ModTime.UTC().Format(time.DateTime)
	case "Y":
		return it.ModTime.UnixMilli()
	}
	return letter
}

// baseName is the last part of a path. The root's is empty.
func baseName(it item) string { return strings.TrimPrefix(it.Path.Base(), "/") }

func test(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 1, 1, "e", "d", "f", "s", "z", "w", "r")
	switch {
	case err != nil:
		return err
	case len(f) == 0:
		return toolkit.Misuse("No test flag given")
	case len(f) > 1:
		return toolkit.Misuse("Only one test flag is allowed")
	}
	return sh.each(sh.expand(operands), func(it item) error {
		passes, err := sh.passes(it, f)
		sh.failed = sh.failed || !passes
		return err
	})
}

func (sh *shell) passes(it item, f toolkit.Flags) (bool, error) {
	switch {
	case !it.exists || f.Has("e"):
		return it.exists, nil
	case f.Has("d") || f.Has("f"):
		return it.IsDir() == f.Has("d"), nil
	case f.Has("s") || f.Has("z"):
		return (it.Size == 0) == f.Has("z"), nil
	}
	editor, err := it.editor("testing for rights")
	if err != nil {
		return false, err
	}
	wanted := fs.FileMode(0o4)
	if f.Has("w") {
		wanted = 0o2
	}
	if err = editor.Access(sh.ctx, it.Path.Name, wanted); errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil, err
}

func find(sh *shell, args []string) error {
	_, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "L", "H", "*")
	if err != nil {
		return err
	}
	end := slices.IndexFunc(operands, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if end < 0 {
		end = len(operands)
	}
	steps, err := sh.parseFind(operands[end:])
	if err != nil {
		return err
	}
	return sh.walk(sh.expand(orDefault(operands[:end], ".")), true, func(it item) error {
		for _, step := range steps {
			if !step(it) {
				break
			}
		}
		return nil
	})
}

// parseFind reads an expression. Its only operator is "and", so it is a list
// of steps, and parentheses change nothing.
func (sh *shell) parseFind(args []string) (steps []func(item) bool, err error) {
	printer := func(end string) func(item) bool {
		return func(it item) bool {
			sh.printf("%s%s", it.text, end)
			return true
		}
	}
	prints := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; arg {
		case "-a", "-and", "(", ")":
		case "-print":
			steps, prints = append(steps, printer("\n")), true
		case "-print0":
			steps, prints = append(steps, printer("\x00")), true
		case "-name", "-iname":
			if i++; i == len(args) {
				return nil, toolkit.Misuse("%s needs a pattern", arg)
			}
			fold := strings.Clone
			if arg == "-iname" {
				fold = strings.ToLower
			}
			pattern, err := storage.CompileName(fold(args[i]))
			if err != nil {
				return nil, err
			}
			steps = append(steps, func(it item) bool { return pattern.Match(fold(baseName(it))) })
		default:
			return nil, sentence("Unexpected argument: %s", arg)
		}
	}
	if !prints {
		steps = append(steps, printer("\n"))
	}
	return steps, nil
}
