package tables

import (
	"context"
	"math"
	"strings"

	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	sampledFiles = 8
	// Where no footer says, a value is taken to be stored in valueBytes, or a third of that if it is compressed.
	valueBytes, compression = 9, 3
)

// A Range is what is known of a column's values.
type Range struct {
	Least, Greatest float64 // NaN if unknown; of dates, in days
	Distinct        float64 // 0 if unknown
}

// Unknown is the range of a column that nothing is known of.
var Unknown = Range{Least: math.NaN(), Greatest: math.NaN()}

func (r Range) join(other Range) Range {
	return Range{min(r.Least, other.Least), max(r.Greatest, other.Greatest), max(r.Distinct, other.Distinct)}
}

// Statistics is a guess at what an input holds. It steers the planner, and never decides an answer.
type Statistics struct {
	Rows   float64
	Ranges []Range // of the table's columns, then its partition columns
}

// Statistics reads the footers of a few of the input's files.
func (in *Input) Statistics(ctx context.Context, store *storage.Store, table *plan.Table) (stats Statistics, _ error) {
	var parquet []storage.Info
	var parquetBytes, sampleBytes, sampleRows float64
	for i, files := range in.Files {
		for _, file := range files {
			if kind := in.Partitions[i].Storage.Format; kind == plan.Parquet {
				parquet, parquetBytes = append(parquet, file), parquetBytes+float64(file.Size)
			} else {
				stats.Rows += float64(guessRows(file, kind, len(table.Columns)))
			}
		}
	}
	sample := make([]storage.Info, min(len(parquet), sampledFiles))
	for i := range sample { // with the first and the last, which have the ends of what is sorted
		sample[i] = parquet[i*(len(parquet)-1)/max(len(sample)-1, 1)]
	}
	files, closeAll, err := openAll(Whole(ctx, store, sample...))
	if closeAll(); err != nil {
		return stats, err
	}
	for i, p := range files {
		sampleBytes += float64(sample[i].Size)
		for _, g := range p.groups {
			sampleRows += float64(g.rows)
		}
	}
	stats.Rows += sampleRows * parquetBytes / max(sampleBytes, 1)
	for _, column := range table.Columns {
		stats.Ranges = append(stats.Ranges, columnRange(files, column))
	}
	for place := range table.PartitionColumns {
		values := map[string]bool{}
		for _, partition := range in.Partitions {
			if value := partition.Values[place]; value != nil {
				values[*value] = true
			}
		}
		stats.Ranges = append(stats.Ranges, Range{Unknown.Least, Unknown.Greatest, float64(len(values))})
	}
	return stats, nil
}

func columnRange(files []*parquetFile, column plan.Field) Range {
	all, seen := Unknown, false
	for _, p := range files {
		if r, known := p.ranges[strings.ToLower(column.Name)]; known && seen {
			all = all.join(r)
		} else if known {
			all, seen = r, true
		}
	}
	if !column.Type.IsNumeric() && column.Type.Kind != plan.Date {
		all.Least, all.Greatest = Unknown.Least, Unknown.Greatest
	}
	unit := math.Pow10(column.Type.Scale)
	return Range{all.Least / unit, all.Greatest / unit, all.Distinct}
}

func guessRows(file storage.Info, kind plan.Format, columns int) int64 {
	rows := file.Size / int64(valueBytes*max(columns, 1))
	if kind == plan.ORC || kind == plan.Avro || compress.ForFile(file.Path.Name) != nil {
		return compression * rows
	}
	return rows
}

// GuessRows returns about how many rows the files have, from their sizes alone.
func (p *Part) GuessRows() (rows int64) {
	for _, file := range p.Files {
		rows += guessRows(file, p.Storage.Format, len(p.Columns))
	}
	return rows
}
