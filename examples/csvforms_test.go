package examples

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/howdah-dev/howdah/job/jobtest"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

const (
	header     = "order_id,item,amount\n"
	someOrders = "1,thé,15\n2,pie,40\n3,thé,5\n"
	moreOrders = "4,jam,7\n5,pie,2\n6,thé,1\n7,jam,-3\n"
	clean      = header + someOrders + moreOrders
)

func folderOf(t *testing.T, extension string, files ...string) string {
	dir := t.TempDir()
	for i, content := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, extension)), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func inUTF16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text) // any text can be
	return encoded
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // into memory
	_ = w.Close()
	return out.String()
}

// Each form is read whole in this process, and in splits of a few lines by executors.
func TestItemRevenueOnEachFormOfCSV(t *testing.T) {
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	note := `"` + strings.Repeat("8,pie,\"\"9\"\"\r\n", 12) + `"`
	forms := map[string][]string{
		"clean":                          {clean},
		"a byte-order mark":              {"\ufeffitem,amount\nthé,15\npie,40\nthé,5\njam,7\npie,2\nthé,1\njam,-3\n"},
		"CRLF":                           {replaced("\n", "\r\n")},
		"CR":                             {replaced("\n", "\r")},
		"no final line end":              {strings.TrimSpace(clean)},
		"empty rows":                     {"\n" + replaced("\n", "\n\n \n")},
		"bare separators":                {replaced("\n", "\n,,\n")},
		"a title":                        {"Orders of January,,\n\"Made on 1 February\"\n\n" + clean},
		"names in another case":          {replaced(header, "Order ID,ITEM,Amount\n")},
		"names with spaces":              {replaced(header, "order_id, item ,amount  \n")},
		"names in another order":         {"amount,item\n15,thé\n40,pie\n5,thé\n7,jam\n2,pie\n1,thé\n-3,jam\n"},
		"extra columns":                  {replaced("\n", ",#N/A,03/04/2026\n")},
		"semicolons":                     {replaced(",", ";")},
		"tabs":                           {replaced(",", "\t")},
		"quoted separators, line breaks": {replaced("\n", ","+note+"\n", "pie", `"pie"`)},
		"UTF-16, little-endian":          {inUTF16(unicode.LittleEndian, replaced(",", "\t", "\n", "\r\n"))},
		"UTF-16, big-endian":             {inUTF16(unicode.BigEndian, clean)},
		"a header in each file":          {header + someOrders, "", header, "ITEM;x;Amount\r\njam;;7\r\npie;;2\r\nthé;;1\r\njam;;-3"},
		"gzip":                           {gzipped(header+someOrders) + gzipped(moreOrders), ""},
	}
	executors := jobtest.Context(t)
	for name, files := range forms {
		in := folderOf(t, map[bool]string{false: ".csv", true: ".csv.gz"}[name == "gzip"], files...)
		for _, ctx := range []context.Context{t.Context(), executors} {
			got, err := highestFirst(revenueByItem(in)).Collect(ctx)
			if want := "[{pie {2 42}} {thé {3 21}} {jam {2 4}}]"; err != nil || fmt.Sprint(got) != want {
				t.Errorf("%s: got %v, %v; want %s", name, got, err, want)
			}
		}
	}
}

func TestItemRevenueGuessesNothing(t *testing.T) {
	executors, whole := jobtest.Context(t), gzipped(clean)
	for want, in := range map[string]string{
		`0.csv: line 9, byte 90, column "amount": "1,234" has marks that may group thousands`: folderOf(t, ".csv", clean+`8,pie,"1,234"`),
		`0.csv: line 9, byte 83, column "amount": the header has 3 fields`:                    folderOf(t, ".csv", clean+"8,pie\n"),
		`0.csv: line 9, byte 89, column "amount": the cell is empty`:                          folderOf(t, ".csv", clean+"8,pie,\n"),
		"0.gz: the gzip data is damaged or cut short":                                         folderOf(t, ".gz", whole[:len(whole)-1]),
	} {
		if err := ItemRevenue(executors, []string{in, t.TempDir() + "/out"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
