//go:build !cgo || nosql

package duck

import (
	"context"

	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// BuiltIn reports whether this build has DuckDB.
const BuiltIn = false

// A DB cannot be had in this build, and neither can a Statement.
type (
	DB        struct{}
	Statement struct{}
)

// Open fails.
func Open(Options) (*DB, error) { return nil, ErrNotBuiltIn }

func (*DB) Close()                                     {}
func (*DB) Begin(context.Context) *Statement           { return nil }
func (*Statement) End()                                {}
func (*Statement) Feed(Feed) string                    { return "" }
func (*Statement) Mount(File) (string, error)          { return "", ErrNotBuiltIn }
func (*Statement) TempFile() string                    { return "" }
func (*Statement) Exec(string) error                   { return ErrNotBuiltIn }
func (*Statement) Fields(string) ([]plan.Field, error) { return nil, ErrNotBuiltIn }

func (*Statement) Query(string, *batch.Column, func() error) error { return ErrNotBuiltIn }
