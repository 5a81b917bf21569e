package examples

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// That these programs' files equal Apache's is shown in compat/.
func TestTeraPrograms(t *testing.T) {
	generated, text := run(t, TeraGen, "3k")
	var rows []string
	var checksum uint64
	for row := range slices.Chunk([]byte(text), rowBytes) {
		rows, checksum = append(rows, string(row)), checksum+uint64(crc32.ChecksumIEEE(row))
	}
	if len(rows) != 3000 || !strings.HasPrefix(text, "JimGrayRIP\x00\x11") {
		t.Fatalf("teragen wrote %d rows, beginning %.20q", len(rows), text)
	}
	slices.Sort(rows)
	sorted, text := run(t, TeraSort, generated)
	if text != strings.Join(rows, "") {
		t.Error("terasort's output is not its input in order")
	}
	want := fmt.Sprintf("checksum\t%x\n", checksum)
	if _, report := run(t, TeraValidate, sorted); report != want {
		t.Errorf("the report is %q, want %q", report, want)
	}
	if _, report := run(t, TeraValidate, generated); !strings.HasPrefix(report, want+"error\tmisorder in part-m-00000 between ") {
		t.Errorf("the report on rows that are not sorted begins %.200q", report)
	}

	if err := os.WriteFile(filepath.Join(sorted, "part-r-99999"), []byte(rows[0]), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, report := run(t, TeraValidate, sorted); !strings.Contains(report, "error\tbad key partitioning:") {
		t.Errorf("the report on files that are not in order is %q", report)
	}
	if err := os.Truncate(filepath.Join(sorted, "part-r-99999"), 99); err != nil {
		t.Fatal(err)
	}
	if err := TeraSort(t.Context(), []string{sorted, filepath.Join(t.TempDir(), "out")}); err == nil || !strings.Contains(err.Error(), "has 99 bytes") {
		t.Errorf("sorting a row that is cut short: %v", err)
	}
}
