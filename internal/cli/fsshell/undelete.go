package fsshell

import (
	"strconv"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cli/toolkit"
)

func undelete(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 0, 2, "list", "purge", "id=")
	switch {
	case err != nil:
		return err
	case len(f) > 1:
		return toolkit.Misuse("Give only one of -list, -purge and -id")
	case f.Has("list"):
		operands = orDefault(operands, "/")
	case len(operands) == 0:
		return toolkit.Misuse("<path> is missing")
	}
	if len(operands) == 2 && (f.Has("list") || f.Has("purge")) {
		return toolkit.Misuse("Too many arguments")
	}
	it, err := resolve(sh.store, operands[0])
	if err != nil {
		return err
	}
	client, err := it.client("undelete")
	switch {
	case err != nil:
		return err
	case f.Has("list"):
		return sh.listDeleted(client, it.Path.Name)
	case f.Has("purge"):
		trees, err := client.PurgeDeleted(sh.ctx, it.Path.Name)
		if err == nil {
			sh.printf("Purged %d deletions under %s\n", trees, it.text)
		}
		return err
	}

	var options hdfs.UndeleteOptions
	if f.Has("id") {
		if options.ID, err = strconv.ParseUint(f["id"], 10, 64); err != nil {
			return badNumber(f["id"])
		}
	}
	target, err := resolve(sh.store, operands[len(operands)-1])
	if err != nil {
		return err
	}
	if target.Path.Root() != it.Path.Root() {
		return it.fail("Does not match target filesystem")
	}
	options.To = target.Path.Name
	if err := client.Undelete(sh.ctx, it.Path.Name, options); err != nil {
		return err
	}
	sh.printf("Restored %s\n", target.text)
	return nil
}

func (sh *shell) listDeleted(client *hdfs.Client, under string) error {
	var rows [][]string
	for tree, err := range client.ListDeleted(sh.ctx, under) {
		if err != nil {
			return err
		}
		if tree.IsDir {
			tree.Path += "/"
		}
		rows = append(rows, []string{
			strconv.FormatUint(tree.ID, 10), tree.Time.Format(time.DateTime), tree.By,
			strconv.FormatInt(tree.Files, 10), strconv.FormatInt(tree.Length, 10), tree.Path,
		})
	}
	sh.printTable([]string{"ID", "DELETED", "BY", "FILES", "SIZE", "PATH"}, rows, false)
	return nil
}
