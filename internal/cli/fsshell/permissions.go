package fsshell

import (
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
)

const stickyBit = 0o1000

// modeBits gives permissions as Unix numbers them.
func modeBits(mode fs.FileMode) uint32 {
	if mode&fs.ModeSticky != 0 {
		return uint32(mode.Perm()) | stickyBit
	}
	return uint32(mode.Perm())
}

// symbolicMode gives the nine letters that -ls shows.
func symbolicMode(mode fs.FileMode) string {
	letters := mode.Perm().String()[1:]
	switch {
	case mode&fs.ModeSticky == 0:
		return letters
	case mode&1 != 0:
		return letters[:8] + "t"
	}
	return letters[:8] + "T"
}

// modeClause is one part of a mode, such as "go-w".
type modeClause struct {
	who, bits uint32 // the bits that it may touch, and those that it names
	operator  byte
	search    bool // X: execute, but only for directories and what somebody may already execute
}

func parseMode(text string) ([]modeClause, bool) {
	text = strings.TrimSpace(text)
	if regexp.MustCompile(`^\+?[01]?[0-7]{3}$`).MatchString(text) {
		bits, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 8, 32)
		return []modeClause{{who: stickyBit | 0o777, bits: uint32(bits), operator: '='}}, err == nil
	}
	masks := map[rune]uint32{
		'u': 0o700, 'g': 0o070, 'o': stickyBit | 0o007, 'a': stickyBit | 0o777,
		'r': 0o444, 'w': 0o222, 'x': 0o111, 't': stickyBit,
	}
	syntax := regexp.MustCompile(`^\s*([ugoa]*)[+=-]*([+=-])([rwxXt]+)\s*$`)
	var clauses []modeClause
	for part := range strings.SplitSeq(strings.TrimRight(text, ","), ",") {
		match := syntax.FindStringSubmatch(part)
		if match == nil {
			return nil, false
		}
		clause := modeClause{operator: match[2][0], search: strings.Contains(match[3], "X")}
		for _, letter := range match[1] {
			clause.who |= masks[letter]
		}
		if clause.who == 0 {
			clause.who = masks['a']
		}
		for _, letter := range match[3] {
			clause.bits |= masks[letter]
		}
		clauses = append(clauses, clause)
	}
	return clauses, true
}

func applyMode(clauses []modeClause, old fs.FileMode) fs.FileMode {
	bits := modeBits(old)
	for _, clause := range clauses {
		named := clause.bits
		if clause.search && (old.IsDir() || old&0o111 != 0) {
			named |= 0o111
		}
		named &= clause.who
		switch clause.operator {
		case '+':
			bits |= named
		case '-':
			bits &^= named
		default:
			bits = bits&^clause.who | named
		}
	}
	mode := old.Type() | fs.FileMode(bits).Perm()
	if bits&stickyBit != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

func chmod(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many, "R", "*")
	if err != nil {
		return err
	}
	clauses, ok := parseMode(operands[0])
	if !ok {
		return toolkit.Misuse("chmod : mode '%s' does not match the expected pattern.", operands[0])
	}
	return sh.walk(sh.expand(operands[1:]), f.Has("R"), func(it item) error {
		mode := applyMode(clauses, it.Mode)
		editor, err := it.editor("modes")
		if err != nil || mode == it.Mode {
			return err
		}
		if err := editor.Chmod(sh.ctx, it.Path.Name, mode); err != nil {
			return fmt.Errorf("changing permissions of '%s': %s", it.text, describe(err))
		}
		return nil
	})
}

const accountName = `[-+_./@a-zA-Z0-9]`

func chown(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many, "R")
	if err != nil {
		return err
	}
	match := regexp.MustCompile(`^\s*(` + accountName + `*)(?::(` + accountName + `*))?\s*$`).FindStringSubmatch(operands[0])
	if match == nil {
		return toolkit.Misuse("'%s' does not match expected pattern for [owner][:group].", operands[0])
	}
	if match[1] == "" && match[2] == "" {
		return toolkit.Misuse("'%s' does not specify owner or group.", operands[0])
	}
	return sh.setOwner(operands[1:], f.Has("R"), match[1], match[2])
}

func chgrp(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many, "R")
	if err != nil {
		return err
	}
	group := strings.TrimSpace(operands[0])
	if !regexp.MustCompile(`^` + accountName + `+$`).MatchString(group) {
		return toolkit.Misuse("'%s' does not match expected pattern for group", operands[0])
	}
	return sh.setOwner(operands[1:], f.Has("R"), "", group)
}

func (sh *shell) setOwner(operands []string, recursive bool, owner, group string) error {
	ifNew := func(wanted, current string) string {
		if wanted == current {
			return ""
		}
		return wanted
	}
	return sh.walk(sh.expand(operands), recursive, func(it item) error {
		owner, group := ifNew(owner, it.Owner), ifNew(group, it.Group)
		editor, err := it.editor("owners")
		if err != nil || owner == "" && group == "" {
			return err
		}
		if err := editor.Chown(sh.ctx, it.Path.Name, owner, group); err != nil {
			return fmt.Errorf("changing ownership of '%s': %s", it.text, describe(err))
		}
		return nil
	})
}
