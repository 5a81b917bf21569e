package fsshell

import (
	"io/fs"
	"slices"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

// onePath checks the operands of the ACL and attribute commands, which differ by a full stop.
func onePath(operands []string, stop string) error {
	switch {
	case len(operands) == 0:
		return toolkit.Misuse("<path> is missing%s", stop)
	case len(operands) > 1:
		return toolkit.Misuse("Too many arguments%s", stop)
	}
	return nil
}

func (sh *shell) acl(it item) ([]hdfs.ACLEntry, error) {
	if !it.HasACL {
		return hdfs.PlainACL(it.Mode), nil
	}
	return storage.HDFS(it.fs).ACL(sh.ctx, it.Path.Name)
}

func (sh *shell) copyACL(src, target item) error {
	entries, err := sh.acl(src)
	if err != nil {
		return err
	}
	client, err := target.client("ACLs")
	if err != nil {
		return err
	}
	return client.SetACL(sh.ctx, target.Path.Name, entries)
}

func getfacl(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 0, toolkit.Many, "R")
	if err != nil {
		return err
	}
	if err := onePath(operands, ""); err != nil {
		return err
	}
	return sh.walk(sh.expand(operands), f.Has("R"), func(it item) error {
		sh.printf("# file: %s\n# owner: %s\n# group: %s\n", it.text, it.Owner, it.Group)
		if it.Mode&fs.ModeSticky != 0 {
			sh.printf("# flags: --%s\n", symbolicMode(it.Mode)[8:])
		}
		entries, err := sh.acl(it)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			sh.printf("%s", entry)
			mask := slices.IndexFunc(entries, func(e hdfs.ACLEntry) bool { return e.Kind == hdfs.ACLMask && e.Default == entry.Default })
			if mask >= 0 && (entry.Name != "" || entry.Kind == hdfs.ACLGroup) {
				if effective := entry.Perm & entries[mask].Perm; effective != entry.Perm {
					sh.printf("\t#effective:%s", symbolicMode(effective)[6:])
				}
			}
			sh.printf("\n")
		}
		sh.printf("\n")
		return nil
	})
}

func setfacl(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 0, toolkit.Many, "b", "k", "R", "m", "x", "-set")
	if err != nil {
		return err
	}
	recursive := f.Has("R")
	if delete(f, "R"); len(f) > 1 {
		return toolkit.Misuse("Specified flags contains both remove and modify flags")
	}
	var entries []hdfs.ACLEntry
	if f.Has("m") || f.Has("x") || f.Has("-set") {
		switch len(operands) {
		case 0:
			return toolkit.Misuse("Missing arguments: <acl_spec> <path>")
		case 1:
			return toolkit.Misuse("Missing either <acl_spec> or <path>")
		}
		if entries, err = hdfs.ParseACL(operands[0], !f.Has("x")); err != nil {
			return toolkit.UsageError(err.Error())
		}
		if operands = operands[1:]; len(entries) == 0 {
			return toolkit.Misuse("Missing <acl_spec> entry")
		}
	}
	if err := onePath(operands, ""); err != nil {
		return err
	}
	if len(f) == 0 {
		return toolkit.Misuse("Expected one of -b, -k, -m, -x or --set options")
	}
	return sh.walk(sh.expand(operands), recursive, func(it item) error {
		entries := entries
		if recursive && !it.IsDir() { // only directories have default entries
			entries = slices.DeleteFunc(slices.Clone(entries), func(e hdfs.ACLEntry) bool { return e.Default })
		}
		client, err := it.client("ACLs")
		switch name := it.Path.Name; {
		case err != nil:
			return err
		case f.Has("b"):
			return client.RemoveACL(sh.ctx, name)
		case f.Has("k"):
			return client.RemoveDefaultACL(sh.ctx, name)
		case len(entries) == 0:
			return nil
		case f.Has("m"):
			return client.ModifyACL(sh.ctx, name, entries)
		case f.Has("x"):
			return client.RemoveACLEntries(sh.ctx, name, entries)
		default:
			return client.SetACL(sh.ctx, name, entries)
		}
	})
}
