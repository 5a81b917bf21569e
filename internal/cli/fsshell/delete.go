package fsshell

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/conf"
)

func rm(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "f", "r", "R", "skipTrash", "safely")
	if err != nil {
		return err
	}
	var items []item
	if f.Has("f") {
		for _, operand := range operands {
			matches, err := sh.glob(operand)
			sh.report(err)
			if len(matches) > 0 && matches[0].exists {
				items = append(items, matches...)
			}
		}
	} else {
		items = sh.expand(operands)
	}
	var answers *bufio.Scanner
	if f.Has("safely") {
		answers = bufio.NewScanner(sh.input())
	}
	return sh.walk(items, false, func(it item) error {
		if it.IsDir() && !f.Has("r") && !f.Has("R") {
			return it.fail(isDirectory)
		}
		if !f.Has("skipTrash") {
			if moved, err := sh.moveToTrash(it); moved || err != nil {
				return err
			}
		}
		if f.Has("safely") {
			if agreed, err := sh.confirmDelete(it, answers); !agreed {
				return err
			}
		}
		switch {
		case it.Path.Name == "/":
			err = it.fail(ioFailure)
		case it.IsDir():
			err = it.fs.RemoveAll(sh.ctx, it.Path.Name)
		default:
			err = sh.removeWithChecksums(it)
		}
		if err == nil {
			sh.printf("Deleted %s\n", it.text)
		}
		return err
	})
}

func (sh *shell) moveToTrash(it item) (bool, error) {
	trash, err := sh.store.Trash(sh.ctx, it.Path.String())
	if err != nil {
		return false, err
	}
	moved, err := trash.Put(sh.ctx, it.Path.Name, time.Now())
	if err != nil {
		return false, fmt.Errorf("%s. Consider using -skipTrash option", describe(err))
	}
	if moved != "" {
		fmt.Fprintf(sh.stderr, "Moved: '%s' to trash at: %s\n", javaPath(it.Path), javaPath(it.Path.WithName(moved)))
	}
	return moved != "", nil
}

func (sh *shell) confirmDelete(it item, answers *bufio.Scanner) (bool, error) {
	summary, err := sh.summarize(it)
	if limit := int64(conf.SafelyDeleteLimit.Get(sh.conf)); err != nil || limit <= 0 || summary.Files <= limit {
		return err == nil, err
	}
	for {
		fmt.Fprintf(sh.stderr, "Proceed deleting %d files? (Y or N) ", summary.Files)
		answer := "n"
		if answers.Scan() {
			answer = answers.Text()
		}
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true, nil
		case "n", "no":
			fmt.Fprint(sh.stderr, "Delete aborted at user request.\n\n")
			return false, nil
		}
		fmt.Fprintln(sh.stderr, "Invalid input:", answer)
	}
}

func rmdir(sh *shell, args []string) error {
	const tolerant = "-ignore-fail-on-non-empty"
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, tolerant)
	if err != nil {
		return err
	}
	return sh.walk(sh.expand(operands), false, func(it item) error {
		if !it.IsDir() {
			return it.fail(notDirectory)
		}
		entries, err := sh.children(it)
		switch {
		case err != nil:
			return err
		case len(entries) == 0:
			return it.fs.Remove(sh.ctx, it.Path.Name)
		case f.Has(tolerant):
			return nil
		}
		return it.fail("Directory is not empty")
	})
}

func expunge(sh *shell, args []string) error {
	f, _, err := toolkit.ParseFlags(args, 0, 0, "immediate", "fs=")
	if err != nil {
		return err
	}
	trash, err := sh.store.Trash(sh.ctx, cmp.Or(f["fs"], "/"))
	if err != nil {
		return err
	}
	if f.Has("immediate") {
		return trash.Empty(sh.ctx, time.Now())
	}
	return trash.Expunge(sh.ctx, time.Now())
}
