package fsshell

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

func put(sh *shell, args []string) error { return sh.upload(args, false) }

func moveFromLocal(sh *shell, args []string) error {
	if slices.Contains(args, "-t") {
		return toolkit.Misuse("Illegal option -t")
	}
	return sh.upload(args, true)
}

func moveToLocal(*shell, []string) error {
	return sentence("Option '-moveToLocal' is not implemented yet.")
}

func (sh *shell) upload(args []string, move bool) error {
	c, operands, err := sh.newCopier(args, 1, "p", "l", "d")
	if err != nil {
		return err
	}
	c.move = move
	operands, dst, err := sh.destination(operands)
	if err != nil {
		return err
	}
	if len(operands) == 1 && operands[0] == "-" {
		target, err := sh.target(item{Info: storage.Info{Path: storage.Path{Name: "-"}}}, dst)
		if err != nil {
			return err
		}
		defer c.showProgress()()
		return c.write(target, func(w io.Writer) error {
			_, err := pour(w, sh.input())
			return err
		})
	}
	return c.copyAll(sh.localItems(operands), dst)
}

func (sh *shell) localItems(operands []string) (items []item) {
	for _, operand := range operands {
		it, err := sh.lookUpLocal(operand)
		if sh.report(err); err == nil {
			items = append(items, it)
		}
	}
	return items
}

func get(sh *shell, args []string) error {
	c, operands, err := sh.newCopier(args, 1, "p", "crc", "ignoreCrc")
	if err != nil {
		return err
	}
	operands, text := splitDestination(operands)
	dst, err := sh.lookUpLocal(text)
	if err != nil {
		return err
	}
	return c.copyAll(sh.expand(operands), dst)
}

func cp(sh *shell, args []string) error {
	preserve := ""
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == "--" || strings.HasPrefix(arg, "-p") }); i >= 0 && args[i] != "--" {
		if preserve = strings.ToLower(args[i][2:]); preserve == "" {
			preserve = preservedByDefault
		}
		if unknown := strings.Trim(preserve, "topax"); unknown != "" {
			return toolkit.Misuse("No attribute for %c", unknown[0])
		}
		args = slices.Concat(args[:i], args[i+1:])
	}
	c, operands, err := sh.newCopier(args, 2, "d")
	if err != nil {
		return err
	}
	c.preserve = preserve
	operands, dst, err := sh.destination(operands)
	if err != nil {
		return err
	}
	return c.copyAll(sh.expand(operands), dst)
}

// newCopier parses the flags that every copy takes, and those in spec.
func (sh *shell) newCopier(args []string, leastOperands int, spec ...string) (*copier, []string, error) {
	f, operands, err := toolkit.ParseFlags(args, leastOperands, toolkit.Many, append(spec, "f", "t=", "q=")...)
	if err != nil {
		return nil, nil, err
	}
	c := &copier{shell: sh, flags: f, threads: defaultThreads, queueLength: defaultQueueLength}
	if f.Has("p") {
		c.preserve = preservedByDefault
	}
	for name, setting := range map[string]*int{"t": &c.threads, "q": &c.queueLength} {
		if f.Has(name) {
			n, err := strconv.Atoi(f[name])
			if err != nil {
				return nil, nil, badNumber(f[name])
			}
			*setting = min(max(n, 1), maxThreadsOrQueue)
		}
	}
	return c, operands, nil
}

func getmerge(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many, "nl", "skip-empty-file")
	if err != nil {
		return err
	}
	operands, text := splitDestination(operands)
	dst, err := sh.lookUpLocal(text)
	if err != nil {
		return err
	}
	if err := dst.mustBeFile(); err != nil {
		return err
	}
	var files []item
	err = sh.walk(sh.expand(operands), false, func(it item) error {
		if !it.IsDir() {
			files = append(files, it)
			return nil
		}
		entries, err := sh.children(it)
		files = append(files, slices.DeleteFunc(entries, item.IsDir)...)
		return err
	})
	if err != nil || sh.failed {
		return err
	}
	c := &copier{shell: sh, flags: toolkit.Flags{"f": ""}}
	defer c.showProgress()()
	for _, file := range files {
		c.progress.expect(file.Size)
	}
	return c.write(dst, func(w io.Writer) error {
		for _, file := range files {
			n, err := sh.pourFile(w, file, false)
			if err == nil && f.Has("nl") && (n > 0 || !f.Has("skip-empty-file")) {
				_, err = io.WriteString(w, "\n")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (sh *shell) pourFile(w io.Writer, it item, ignoreChecksums bool) (n int64, err error) {
	err = sh.read(it, ignoreChecksums, func(file storage.File) error {
		n, err = pour(w, file)
		return err
	})
	return n, err
}

func appendToFile(sh *shell, args []string) error {
	if len(args) < 2 {
		return errors.New("missing destination argument")
	}
	f, operands, err := toolkit.ParseFlags(args, 2, toolkit.Many, "n")
	if err != nil {
		return err
	}
	operands, dst, err := sh.destination(operands)
	if err != nil {
		return err
	}
	var sources []item
	if fromStdin := slices.Contains(operands, "-"); fromStdin && len(operands) > 1 {
		return errors.New("stdin (-) must be the sole input argument when present")
	} else if !fromStdin {
		// An append cannot be taken back, so every source is checked first.
		sources = sh.localItems(operands)
		err := sh.walk(sources, false, func(src item) error {
			if src.isSame(dst) {
				return src.fail("Cannot be appended to itself")
			}
			return src.mustBeFile()
		})
		if err != nil || sh.failed {
			return err
		}
	}

	w, err := sh.openEnd(dst, f.Has("n"))
	if err != nil {
		return err
	}
	defer w.Abort()
	if sources == nil {
		_, err = pour(w, sh.input())
	}
	for i := 0; i < len(sources) && err == nil; i++ {
		_, err = sh.pourFile(w, sources[i], false)
	}
	if err != nil {
		return err
	}
	return errors.Join(w.Close(), sh.removeChecksums(dst))
}

func (sh *shell) openEnd(it item, newBlock bool) (storage.Writer, error) {
	if !it.exists {
		return it.fs.Create(sh.ctx, it.Path.Name, storage.CreateOptions{})
	}
	editor, err := it.editor("appending")
	if err != nil {
		return nil, err
	}
	return editor.Append(sh.ctx, it.Path.Name, newBlock)
}
