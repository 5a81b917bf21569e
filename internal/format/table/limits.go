package table

import (
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/compress"
)

// This file lets writers refuse what readers would.

// CheckBlock fails if some rows take more than a block may, compressed or not.
func CheckBlock(block []byte) error {
	if len(block) <= compress.MaxBlockBytes {
		return nil
	}
	return fmt.Errorf("%w a record that makes a block of %d bytes: one over %d MiB could not be read back; split the record up",
		format.ErrUnwritable, len(block), compress.MaxBlockBytes>>20)
}

// CheckElements returns how many elements the lists of a batch have, in the column
// that has most. A writer keeps that within [MaxBatchValues] for rows that are read together.
func CheckElements(t *Type, v *Vector) (most int, _ error) {
	if most = v.Start(len(v.Ends)); most > MaxBatchValues {
		return 0, fmt.Errorf("%w column %q: its lists have %d elements in a few rows, and the limit is %d; make rows of the elements",
			format.ErrUnwritable, t.Name, most, MaxBatchValues)
	}
	for i, child := range t.Children {
		n, err := CheckElements(child, v.Children[i])
		if err != nil {
			return 0, err
		}
		most = max(most, n)
	}
	return most, nil
}

// CheckTextTimes fails if a batch has a day that text cannot spell.
func CheckTextTimes(t *Type, v *Vector) error { return checkTimes(t, v, format.CheckYear) }

// CheckMicroseconds fails if a batch has a time that 64 bits of microseconds cannot count.
func CheckMicroseconds(t *Type, v *Vector) error {
	return checkTimes(t, v, func(at time.Time) error {
		const mostSeconds = (1<<63-1)/1_000_000 - 1
		if seconds := at.Unix(); seconds > mostSeconds || seconds < -mostSeconds {
			return fmt.Errorf("%w a time in the year %d: it is over 292,000 years from 1970", format.ErrUnwritable, at.Year())
		}
		return nil
	})
}

func checkTimes(t *Type, v *Vector, check func(time.Time) error) (err error) {
	for i := 0; i < len(v.Times) && err == nil; i++ {
		const usualSeconds = 1 << 35 // a thousand years, which any format holds
		if seconds := v.Times[i].Unix(); seconds < -usualSeconds || seconds > usualSeconds {
			err = check(v.Times[i])
		}
	}
	for i := 0; t.Kind == Date && i < len(v.Ints) && err == nil; i++ {
		err = check(TimeOf(v.Ints[i]*SecondsPerDay, time.Second))
	}
	for i := 0; i < len(t.Children) && err == nil; i++ {
		err = checkTimes(t.Children[i], v.Children[i], check)
	}
	return err
}
