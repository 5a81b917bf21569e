package plan

import "context"

// A Table says where rows are stored, and how.
type Table struct {
	Name             string  // for EXPLAIN and errors
	Columns          []Field // those in the files
	PartitionColumns []Field
	MaxLengths       map[string]int // in characters, of each VARCHAR and CHAR among the columns
	// Partitions holds one, with no values, if the table is not partitioned.
	Partitions []Partition
	// Locate, if set, completes the partitions that a query needs, which until then have only names and values.
	Locate func(context.Context, []Partition) ([]Partition, error)
	// Listed says that the partitions were just found, so that a missing one is an error.
	Listed bool
	// Lenient makes NULL of a value that does not fit its column, as Hive does. Otherwise that is an error.
	Lenient bool
	// Unchanged, if set, fails if files that have been listed may show only a part of a write.
	Unchanged func(context.Context) error
}

// A Partition is files that share the values of a table's partition columns.
type Partition struct {
	// Location is a file or a folder, which is listed with all below it but for names
	// that start with "_" or ".", and only if the query needs it. A missing one is empty.
	Location string
	Name     string    // in the catalog
	Values   []*string // unescaped, as text that casts to the columns' types; nil is NULL
	Storage  Storage
}

// A Format is a kind of file.
type Format string

// The formats. Columns are found by place in the first two, and in the rest by
// name, whatever the case. A column that a file lacks is NULL.
const (
	Text         Format = "text"         // Hive's delimited text
	SequenceFile Format = "sequencefile" // whose values are lines of Text
	CSV          Format = "csv"          // with a header; read only
	JSON         Format = "json"         // an object on each line
	Parquet      Format = "parquet"
	Avro         Format = "avro"
	ORC          Format = "orc" // read only
)

// Storage is a format with its options. The zero value of each is Hive's default.
type Storage struct {
	Format Format
	// For Text and SequenceFile: what separates fields, elements, and a map's keys from its values.
	FieldSeparator, ElementSeparator, KeySeparator string
	Escape                                         string  // for Text and SequenceFile
	NullText                                       *string // for Text and SequenceFile; nil is \N
	HeaderLines                                    int     // for Text: the lines to skip in each file
	Compression                                    string  // to write with, in lower case: "none", "snappy", "gzip", "zstd" and so on
}
