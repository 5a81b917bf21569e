package job

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/format"
)

// A FileOption changes how files are read or written. Each function that takes
// some says which, and refuses the others.
type FileOption struct {
	// Plain data, so that a plan function can take an option as an argument.
	name  string
	texts []string
	kind  reflect.Kind // of a condition's value, which is the last of texts or one of these
	whole int64
	real  float64
	at    time.Time
}

// Where keeps only the rows in which a column compares so with a value: a number,
// string, bool or time.Time. The operator is <, <=, =, !=, >= or >, and a null meets
// none. The struct must have a field for the column. Unlike [Dataset.Filter], it
// spares reading the partition folders, and Parquet's row groups, that hold no such row.
func Where(column, operator string, value any) FileOption {
	o, v := FileOption{name: "Where", texts: []string{column, operator}}, reflect.ValueOf(value)
	switch at, isTime := value.(time.Time); {
	case isTime:
		o.kind, o.at = reflect.Struct, at
	case v.CanInt():
		o.kind, o.whole = reflect.Int64, v.Int()
	case v.CanUint():
		o.kind, o.whole = reflect.Uint64, int64(v.Uint())
	case v.CanFloat():
		o.kind, o.real = reflect.Float64, v.Float()
	case v.Kind() == reflect.Bool:
		o.kind, o.texts = reflect.Bool, append(o.texts, fmt.Sprint(v.Bool()))
	case v.Kind() == reflect.String:
		o.kind, o.texts = reflect.String, append(o.texts, v.String())
	}
	return o
}

func (o FileOption) condition() format.Condition {
	text, value := o.texts[len(o.texts)-1], any(nil)
	switch o.kind {
	case reflect.Struct:
		value = o.at
	case reflect.Int64:
		value = o.whole
	case reflect.Uint64:
		if value = o.whole; o.whole < 0 {
			value = uint64(o.whole)
		}
	case reflect.Float64:
		value = o.real
	case reflect.Bool:
		value = text == "true"
	case reflect.String:
		value = text
	default:
	}
	return format.Condition{Column: o.texts[0], Operator: o.texts[1], Value: value}
}

// Columns names the columns of CSV files that have no header.
func Columns(names ...string) FileOption {
	return FileOption{name: "Columns", texts: append([]string{}, names...)}
}

// Separator gives the character between a line's fields.
func Separator(c byte) FileOption { return FileOption{name: "Separator", whole: int64(c)} }

// A Codec is a way to compress, and its name.
type Codec string

// The codecs, and the extensions by which they are known in text files.
const (
	Uncompressed Codec = "none"
	Gzip         Codec = "gzip"    // .gz
	Deflate      Codec = "deflate" // .deflate
	Snappy       Codec = "snappy"  // .snappy
	LZ4          Codec = "lz4"     // .lz4
	Zstd         Codec = "zstd"    // .zst
	Bzip2        Codec = "bzip2"   // .bz2; can be split
	LZO          Codec = "lzo"     // .lzo; can be split once "howdah lzo-index" has seen it
)

// Compress has files written with a codec.
func Compress(codec Codec) FileOption {
	return FileOption{name: "Compress", texts: []string{string(codec)}}
}

// EachValue has a SequenceFile's values compressed one by one, not in blocks of records.
func EachValue() FileOption { return FileOption{name: "EachValue"} }

// fileOptions are some options, sorted out.
type fileOptions struct {
	where     []format.Condition
	dialect   format.Dialect
	codec     Codec
	eachValue bool
}

func sortOptions(options []FileOption, allowed ...string) (all fileOptions, _ error) {
	for _, o := range options {
		if !slices.Contains(allowed, o.name) {
			return all, fmt.Errorf("the option %s does not apply here; only %s can", o.name, strings.Join(allowed, ", "))
		}
		switch o.name {
		case "Where":
			all.where = append(all.where, o.condition())
		case "Columns":
			all.dialect.Columns = append([]string{}, o.texts...)
		case "Separator":
			if all.dialect.Separator = byte(o.whole); !strings.Contains(format.Separators, string(rune(o.whole))) {
				return all, fmt.Errorf("%q cannot separate fields; use one of %q", rune(o.whole), format.Separators)
			}
		case "Compress":
			all.codec = Codec(o.texts[0])
		default:
			all.eachValue = true
		}
	}
	return all, nil
}
