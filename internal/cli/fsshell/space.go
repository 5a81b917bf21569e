package fsshell

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

// printTable prints rows under an optional header, or nothing if there are no rows.
func (sh *shell) printTable(header []string, rows [][]string, alignNumbers bool) {
	if len(rows) == 0 {
		return
	}
	if header != nil {
		rows = slices.Insert(rows, 0, header)
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			if alignNumbers && i > 0 {
				row[i] = fmt.Sprintf("%*s", widths[i], cell)
			} else if i < len(row)-1 {
				row[i] = fmt.Sprintf("%-*s", widths[i], cell)
			}
		}
		sh.printf("%s\n", strings.Join(row, "  "))
	}
}

// summarize totals a tree. HDFS does it on the server.
func (sh *shell) summarize(it item) (hdfs.Summary, error) {
	if client := storage.HDFS(it.fs); client != nil {
		return client.Summary(sh.ctx, it.Path.Name)
	}
	summary := hdfs.Summary{NameQuota: hdfs.NoQuota, SpaceQuota: hdfs.NoQuota}
	add := func(it item) error {
		if it.IsDir() {
			summary.Directories++
		} else {
			summary.Files++
			summary.Length += it.Size
			summary.SpaceConsumed += it.Size
		}
		return nil
	}
	objects, flat := it.fs.(storage.ObjectStore)
	if err := sh.walk([]item{it}, !flat, add); err != nil || !flat || !it.IsDir() {
		return summary, err
	}
	for info, err := range objects.Walk(sh.ctx, it.Path.Name) {
		if err = cmp.Or(err, add(item{Info: info})); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

func df(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 0, toolkit.Many, "h")
	if err != nil {
		return err
	}
	var rows [][]string
	err = sh.walk(sh.expand(orDefault(operands, "/")), false, func(it item) error {
		editor, err := it.editor("measuring its space")
		if err != nil {
			return err
		}
		space, err := editor.Space(sh.ctx, it.Path.Name)
		if err != nil {
			return err
		}
		root := it.Path.Root()
		if root.Authority != "" {
			root.Name = ""
		}
		rows = append(rows, []string{
			root.String(), formatSize(space.Capacity, f.Has("h")), formatSize(space.Used, f.Has("h")), formatSize(space.Remaining, f.Has("h")),
			fmt.Sprintf("%.0f%%", math.Round(100*float64(space.Used)/float64(space.Capacity))),
		})
		return nil
	})
	sh.printTable([]string{"Filesystem", "Size", "Used", "Available", "Use%"}, rows, true)
	return err
}

func du(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 0, toolkit.Many, "h", "s", "v", "x")
	if err != nil {
		return err
	}
	var header []string
	if f.Has("v") {
		header = []string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"}
	}
	var rows [][]string
	addRow := func(it item) error {
		summary, err := sh.summarize(it)
		if err != nil {
			return err
		}
		totals := shownTotals(summary, f.Has("x"))
		rows = append(rows, []string{formatSize(totals.Length, f.Has("h")), formatSize(totals.SpaceConsumed, f.Has("h")), it.text})
		return nil
	}
	err = sh.walk(sh.expand(orDefault(operands, ".")), false, func(it item) error {
		if f.Has("s") || !it.IsDir() {
			return addRow(it)
		}
		entries, err := sh.children(it)
		if err != nil {
			return err
		}
		return sh.each(entries, addRow)
	})
	sh.printTable(header, rows, false)
	return err
}

func shownTotals(summary hdfs.Summary, withoutSnapshots bool) hdfs.Totals {
	totals := summary.Totals
	if withoutSnapshots {
		totals.Length -= summary.InSnapshots.Length
		totals.Files -= summary.InSnapshots.Files
		totals.Directories -= summary.InSnapshots.Directories
		totals.SpaceConsumed -= summary.InSnapshots.SpaceConsumed
	}
	return totals
}

// countColumn is one column of -count.
type countColumn struct {
	title string
	width int
	value func(hdfs.Summary) string
}

func count(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "q", "h", "v", "u", "x", "e", "s", "t=")
	if err != nil {
		return err
	}
	if f.Has("x") && (f.Has("q") || f.Has("u")) {
		sh.printf("q or u option is given, the -x option is ignored.\n")
		delete(f, "x")
	}
	columns, err := countColumns(f)
	if err != nil {
		return err
	}
	if f.Has("v") {
		for _, c := range columns {
			sh.printf("%*s ", c.width, c.title)
		}
		sh.printf("PATHNAME\n")
	}
	return sh.walk(sh.expand(operands), false, func(it item) error {
		summary, err := sh.summarize(it)
		if err != nil {
			return err
		}
		summary.Totals = shownTotals(summary, f.Has("x"))
		for _, c := range columns {
			sh.printf("%*s ", c.width, c.value(summary))
		}
		sh.printf("%s\n", it.text)
		return nil
	})
}

func countColumns(f toolkit.Flags) (columns []countColumn, err error) {
	number := func(title string, width int, get func(hdfs.Summary) int64) {
		columns = append(columns, countColumn{title, width, func(s hdfs.Summary) string { return formatSize(get(s), f.Has("h")) }})
	}
	quota := func(title string, width, remainingWidth int, get func(hdfs.Summary) (limit, used int64)) {
		show := func(s hdfs.Summary) (string, string) {
			limit, used := get(s)
			if limit == hdfs.NoQuota {
				return "none", "inf"
			}
			return formatSize(limit, f.Has("h")), formatSize(limit-used, f.Has("h"))
		}
		columns = append(columns,
			countColumn{title, width, func(s hdfs.Summary) string { limit, _ := show(s); return limit }},
			countColumn{"REM_" + title, remainingWidth, func(s hdfs.Summary) string { _, left := show(s); return left }})
	}

	quotas := f.Has("q") || f.Has("u")
	byType := quotas && f.Has("t")
	if byType {
		types, err := storageTypes(f["t"])
		if err != nil {
			return nil, err
		}
		for _, name := range types {
			quota(name+"_QUOTA", 14, 18, func(s hdfs.Summary) (int64, int64) {
				if q, ok := s.TypeQuotas[name]; ok {
					return q.Limit, q.Used
				}
				return hdfs.NoQuota, 0
			})
		}
	} else if quotas {
		quota("QUOTA", 12, 15, func(s hdfs.Summary) (int64, int64) { return s.NameQuota, s.Files + s.Directories })
		quota("SPACE_QUOTA", 15, 15, func(s hdfs.Summary) (int64, int64) { return s.SpaceQuota, s.SpaceConsumed })
	}
	if !byType && !f.Has("u") {
		number("DIR_COUNT", 12, func(s hdfs.Summary) int64 { return s.Directories })
		number("FILE_COUNT", 12, func(s hdfs.Summary) int64 { return s.Files })
		number("CONTENT_SIZE", 18, func(s hdfs.Summary) int64 { return s.Length })
	}
	if f.Has("e") {
		columns = append(columns, countColumn{"ERASURECODING_POLICY", 20, func(s hdfs.Summary) string {
			if s.ErasureCodingPolicy == "Replicated" {
				return s.ErasureCodingPolicy
			}
			return "EC:" + s.ErasureCodingPolicy
		}})
	}
	if f.Has("s") {
		number("SNAPSHOT_LENGTH", 18, func(s hdfs.Summary) int64 { return s.InSnapshots.Length })
		number("SNAPSHOT_FILE_COUNT", 24, func(s hdfs.Summary) int64 { return s.InSnapshots.Files })
		number("SNAPSHOT_DIR_COUNT", 24, func(s hdfs.Summary) int64 { return s.InSnapshots.Directories })
		number("SNAPSHOT_SPACE_CONSUMED", 28, func(s hdfs.Summary) int64 { return s.InSnapshots.SpaceConsumed })
	}
	return columns, nil
}

func storageTypes(list string) ([]string, error) {
	withQuotas := []string{"SSD", "DISK", "ARCHIVE", "PROVIDED", "NVDIMM"}
	if list = strings.ToUpper(list); list == "" || list == "ALL" {
		return withQuotas, nil
	}
	names := strings.Split(list, ",")
	for _, name := range names {
		if name != "RAM_DISK" && !slices.Contains(withQuotas, name) {
			return nil, toolkit.Misuse("No enum constant org.apache.hadoop.fs.StorageType.%s", name)
		}
	}
	return names, nil
}
