package fsshell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/xattr"
)

const xattrFeature = "extended attributes"

func getfattr(sh *shell, args []string) error {
	f, operands, err := toolkit.PickFlags(args, "n=", "e=", "R", "d")
	if err != nil {
		return err
	}
	encode, known := xattr.Encoders[strings.ToUpper(cmp.Or(f["e"], "text"))]
	if !known {
		return toolkit.Misuse("Invalid/unsupported encoding option specified: %s", f["e"])
	}
	if !f.Has("d") && !f.Has("n") {
		return toolkit.Misuse("Must specify '-n name' or '-d' option.")
	}
	if err := onePath(operands, "."); err != nil {
		return err
	}
	var names []string
	if !f.Has("d") {
		names = []string{f["n"]}
	}
	return sh.walk(sh.expand(operands), f.Has("R"), func(it item) error {
		sh.printf("# file: %s\n", it.text)
		client, err := it.client(xattrFeature)
		if err != nil {
			return err
		}
		attributes, err := client.XAttrs(sh.ctx, it.Path.Name, names...)
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			if value := attributes[name]; len(value) == 0 {
				sh.printf("%s\n", name)
			} else {
				sh.printf("%s=%s\n", name, encode(value))
			}
		}
		return badName(err)
	})
}

// badName makes a malformed attribute name a mistake of usage.
func badName(err error) error {
	if errors.Is(err, fs.ErrInvalid) {
		return toolkit.UsageError(describe(err))
	}
	return err
}

func setfattr(sh *shell, args []string) error {
	f, operands, err := toolkit.PickFlags(args, "n=", "v=", "x=")
	if err != nil {
		return err
	}
	value, err := xattr.Decode(f["v"])
	switch {
	case err != nil:
		return fmt.Errorf("-v %s: %w", f["v"], err)
	case f.Has("n") && f.Has("x"):
		return toolkit.Misuse("Can not specify both '-n name' and '-x name' option.")
	case !f.Has("n") && !f.Has("x"):
		return toolkit.Misuse("Must specify '-n name' or '-x name' option.")
	}
	if err := onePath(operands, "."); err != nil {
		return err
	}
	return sh.walk(sh.expand(operands), false, func(it item) error {
		client, err := it.client(xattrFeature)
		if err != nil {
			return err
		}
		if f.Has("x") {
			return badName(client.RemoveXAttr(sh.ctx, it.Path.Name, f["x"]))
		}
		return badName(client.SetXAttr(sh.ctx, it.Path.Name, f["n"], value))
	})
}

func (sh *shell) copyXAttrs(src, target item) error {
	from, err := src.client(xattrFeature)
	if err != nil {
		return err
	}
	to, err := target.client(xattrFeature)
	if err != nil {
		return err
	}
	attributes, err := from.XAttrs(sh.ctx, src.Path.Name)
	for name, value := range attributes {
		if err := to.SetXAttr(sh.ctx, target.Path.Name, name, value); err != nil {
			return err
		}
	}
	return err
}
