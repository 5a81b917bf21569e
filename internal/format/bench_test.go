package format

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type order struct {
	Item   string
	Amount int64
}

var menu = []order{{"tea", 15}, {"coffee", 18}, {"samosa", 20}, {"juice", 25}, {"noodles", 30}, {"sandwich", 45}, {"thali", 80}}

// diskFile writes a header and rows to a real file, so that reading it counts.
func diskFile(b *testing.B, header string, rows int, row func(buf []byte, r *rand.Rand, i int) []byte) File {
	r, content := rand.New(rand.NewPCG(1, 0)), []byte(header)
	for i := range rows {
		content = append(row(content, r, i), '\n')
	}
	name := filepath.Join(b.TempDir(), "in")
	if err := os.WriteFile(name, content, 0o600); err != nil {
		b.Fatal(err)
	}
	return File{Name: name, Size: int64(len(content)), Open: func(offset int64) (io.ReadCloser, error) {
		f, err := os.Open(name)
		if err == nil {
			_, err = f.Seek(offset, io.SeekStart)
		}
		return f, err
	}}
}

func benchmarkRead[T any](b *testing.B, file File, read func(File, Split, *Progress, func(T)) error) {
	var p Progress
	var last T
	b.SetBytes(file.Size)
	for b.Loop() {
		if err := read(file, Split{End: file.Size}, &p, func(record T) { last = record }); err != nil {
			b.Fatal(err, last)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(p.Records), "ns/row")
}

func benchmarkCSV[T any](b *testing.B, header string, rows int, row func([]byte, *rand.Rand, int) []byte) {
	benchmarkRead(b, diskFile(b, header+"\n", rows, row), mustCSV[T](b).Read)
}

func orderRow(format string) func([]byte, *rand.Rand, int) []byte {
	return func(buf []byte, r *rand.Rand, i int) []byte {
		o := pick(r, menu...)
		return fmt.Appendf(buf, format, i, o.Item, o.Amount)
	}
}

func BenchmarkOrders(b *testing.B) {
	benchmarkCSV[order](b, "order_id,item,amount", 9_000_000, orderRow("%d,%s,%d"))
}

func BenchmarkQuotedCRLF(b *testing.B) {
	benchmarkCSV[order](b, "order_id,item,amount", 2_000_000, orderRow(`"%d","%s, hot","%d"`+"\r"))
}

func BenchmarkEscaped(b *testing.B) {
	benchmarkCSV[order](b, "order_id,item,amount", 2_000_000, orderRow(`%d,"5"" %s",%d`))
}

func BenchmarkWide(b *testing.B) {
	header := "order_id,item,amount" + strings.Repeat(",other", 47)
	benchmarkCSV[order](b, header, 200_000, func(buf []byte, r *rand.Rand, i int) []byte {
		buf = orderRow("%d,%s,%d")(buf, r, i)
		for range 47 {
			buf = fmt.Appendf(buf, ",%d", r.IntN(1<<r.IntN(30)))
		}
		return buf
	})
}

func BenchmarkFloats(b *testing.B) {
	for name, format := range map[string]string{"short": "%.2f,%.6f", "full": "%v,%v"} {
		b.Run(name, func(b *testing.B) {
			benchmarkCSV[struct{ X, Y float64 }](b, "x,y", 2_000_000, func(buf []byte, r *rand.Rand, _ int) []byte {
				return fmt.Appendf(buf, format, r.Float64()*2000, r.NormFloat64()*50)
			})
		})
	}
}

func BenchmarkTimesAndPointers(b *testing.B) {
	type event struct {
		At    time.Time
		Count *int
	}
	benchmarkCSV[event](b, "at,count", 2_000_000, func(buf []byte, r *rand.Rand, _ int) []byte {
		buf = time.Unix(r.Int64N(2e9), 0).UTC().AppendFormat(buf, time.DateTime)
		return append(buf, pick(r, ",", ",7", ",1234", ",56")...)
	})
}

func BenchmarkLines(b *testing.B) {
	benchmarkRead(b, diskFile(b, "", 2_000_000, func(buf []byte, r *rand.Rand, _ int) []byte {
		return append(buf, strings.Repeat("word, ", 8+r.IntN(8))...)
	}), ReadLines)
}

func BenchmarkTSV(b *testing.B) {
	w, err := NewTSV[order](io.Discard)
	for i := 0; err == nil && b.Loop(); i++ {
		err = w.Write(order{menu[i%len(menu)].Item, int64(i)})
	}
	if err != nil {
		b.Fatal(err)
	}
}
