package format

import (
	"errors"
	"fmt"
	"time"
)

// ErrUnwritable marks a value that a format cannot hold, or that could not be read back. Trying again cannot help.
var ErrUnwritable = errors.New("cannot write")

// CheckRecord refuses to write a record, with its line end, that readers would refuse.
func CheckRecord(record []byte) error {
	if len(record) <= MaxRecordBytes {
		return nil
	}
	return tooLongToWrite(record)
}

func tooLongToWrite(record []byte) error {
	return fmt.Errorf("%w the record %s: it takes %d bytes, and one over %d MiB could not be read back; split it up, or write Parquet",
		ErrUnwritable, excerpt(view(record)), len(record), MaxRecordBytes>>20)
}

// CheckYear refuses to write as text a time whose year has not four digits.
func CheckYear(at time.Time) error {
	const safeFrom, safeUntil = -62167132800, 253402214400 // a day within those years, so in any zone
	if seconds := at.Unix(); safeFrom <= seconds && seconds < safeUntil || 0 <= at.Year() && at.Year() <= 9999 {
		return nil
	}
	return fmt.Errorf("%w a time in the year %d as text, which has the years 0 to 9999; write Parquet or Avro", ErrUnwritable, at.Year())
}
