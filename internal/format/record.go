package format

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// A Record is a user's struct as every reader of rows sees it: the fields that a file
// fills, those that its folders do, and the conditions that a row must meet.
type Record[T any] struct {
	Fields     []Field
	partitions []textField
	tests      []test
}

// NewRecord fails unless T is a struct with fields, and each condition suits one.
func NewRecord[T any](where []Condition) (*Record[T], error) { return newRecord[T](where, false) }

func newRecord[T any](where []Condition, flat bool) (*Record[T], error) {
	t := reflect.TypeFor[T]()
	var fields []Field
	if t.Kind() == reflect.Struct && !IsTime(t) {
		var err error
		if fields, err = structFields(t, namePrefix(t), 0, flat); err != nil {
			return nil, err
		}
	}
	r := &Record[T]{Fields: slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return isPartition(f.Tag) })}
	if len(r.Fields) == 0 {
		return nil, fmt.Errorf("%s has no fields to fill; use a struct with a field for each column that you need", t)
	}
	var err error
	if r.tests, err = compileTests(where, fields); err == nil {
		r.partitions, err = compileText(slices.DeleteFunc(fields, func(f Field) bool { return !isPartition(f.Tag) }), false)
	}
	return r, err
}

// For returns a record with the values of a file's folders in it, the fields that
// are left to fill, and whether any of the file's rows could meet the conditions.
func (r *Record[T]) For(file File) (template T, fields []Field, wanted bool, err error) {
	if len(r.partitions) == 0 {
		return template, r.Fields, true, nil
	}
	filled := new(T)
	for _, f := range r.partitions {
		if err := f.fillFromPath(unsafe.Pointer(filled), file.Name); err != nil {
			return template, nil, false, unreadable(file, "%v", err)
		}
	}
	excluded := slices.ContainsFunc(r.tests, func(t test) bool { return isPartition(t.field.Tag) && !t.passes(unsafe.Pointer(filled)) })
	return *filled, r.Fields, !excluded, nil
}

// Wants reports whether a file is worth reading. One whose folders are at fault is, so that the fault is reported.
func (r *Record[T]) Wants(path string) bool {
	_, _, wanted, err := r.For(File{Name: path})
	return wanted || err != nil
}

// Filter returns a function that passes on the records that meet the conditions.
func (r *Record[T]) Filter(emit func(T)) func(T) {
	if len(r.tests) == 0 {
		return emit
	}
	held := new(T) // a test needs an address, and this one costs no allocation for each record
	return func(record T) {
		*held = record
		for _, t := range r.tests {
			if !t.passes(unsafe.Pointer(held)) {
				return
			}
		}
		emit(record)
	}
}

// MayMatch reports whether a row could meet the conditions if a field lay between two values.
func (r *Record[T]) MayMatch(f Field, least, greatest any) bool {
	return !slices.ContainsFunc(r.tests, func(t test) bool { return t.field.Name == f.Name && !t.mayPass(least, greatest) })
}
