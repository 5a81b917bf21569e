// Package runner runs bound plans: in this process if they read little, and
// otherwise as stages of the engine.
package runner

import (
	"context"
	"errors"
	"io"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/storage"
)

// Config is what a Runner works with.
type Config struct {
	Conf     *conf.Conf
	Files    *storage.Store
	Terminal io.Writer // for the progress bar; nil for none
	Warnings io.Writer // nil for none
}

// A Runner runs one session's queries, one at a time, and keeps its executors between them.
// Ending a call's context cancels its query and nothing else.
type Runner struct{ config Config }

// New returns a runner, which must be closed. It connects to nothing yet.
func New(config Config) *Runner { return &Runner{config} }

// Configure sets what later queries run with.
func (r *Runner) Configure(c *conf.Conf) { r.config.Conf = c }

// Close stops the executors.
func (r *Runner) Close() error { return nil }

var errNotBuilt = errors.New("this build cannot run queries yet")

// Query calls each with every row of the result, in order. Values have the Go types
// that [plan.Kind] names, and the slice is reused.
func (r *Runner) Query(ctx context.Context, query plan.Node, each func(row []any) error) error {
	return errNotBuilt
}

// A Target is where and how a query's rows are written.
type Target struct {
	// Folder must not exist, though its parent must. It appears whole or not at all.
	Folder  string
	Storage plan.Storage
	// Columns names the query's first columns, which go into the files and must have these types.
	Columns []plan.Field
	// PartitionColumns names the rest. They become folders such as day=2026-01-31, escaped as Hive does.
	PartitionColumns []plan.Field
}

// Written is what a write made.
type Written struct {
	Rows int64
	// Partitions lists the folders that hold files, relative to the target's and sorted. Unpartitioned, it is empty.
	Partitions []string
}

// Write stores a query's rows in few, large files, whose names no other write uses.
func (r *Runner) Write(ctx context.Context, query plan.Node, target Target) (Written, error) {
	return Written{}, errNotBuilt
}

// Explain describes the stages that a query would run as.
func (r *Runner) Explain(ctx context.Context, query plan.Node) (string, error) {
	return "", errNotBuilt
}

// Describe makes a table of a file, a folder or a glob, with the columns of its first
// file, and partition columns from folders such as day=2026-01-31. An empty format is
// taken from the file.
func (r *Runner) Describe(ctx context.Context, pattern string, format plan.Format) (*plan.Table, error) {
	return nil, errNotBuilt
}

// ServeIfHelper does this process's work if a runner started it, with the runner's
// own command line, and reports whether that was so. The command must call it before anything else.
func ServeIfHelper() (served bool, err error) { return false, nil }
