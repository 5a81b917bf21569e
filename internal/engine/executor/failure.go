package executor

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/storage"
)

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error that another attempt would only repeat. Nil stays nil.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

var faultsOfTheData = []error{format.ErrUnreadable, format.ErrUnwritable, compress.ErrCorrupt, storage.ErrChanged}

func (t *Task) describe(err error) *wire.Failure {
	_, final := errors.AsType[finalError](err)
	_, malformed := errors.AsType[*format.RecordError](err)
	failure := &wire.Failure{Message: err.Error(), Final: final}
	if malformed || slices.ContainsFunc(faultsOfTheData, func(fault error) bool { return errors.Is(err, fault) }) {
		failure.Final = true
	}
	if lost, ok := errors.AsType[*fetchError](err); ok {
		failure.Lost = &lost.output
	}
	if t.reading != "" && !strings.Contains(failure.Message, t.reading) {
		failure.Message += fmt.Sprintf(" (while reading %s)", t.reading)
	}
	return failure
}

const module = "github.com/howdah-dev/howdah/"

// userStack formats the stack of the panic being recovered, leaving out the
// engine's and the runtime's frames unless there are no others.
func userStack() string {
	pcs := make([]uintptr, 64)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	var all, users strings.Builder
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		text := fmt.Sprintf("%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		all.WriteString(text)
		if !plumbing(frame) {
			users.WriteString(text)
		}
	}
	if users.Len() == 0 {
		return all.String()
	}
	return users.String()
}

func plumbing(frame runtime.Frame) bool {
	for _, prefix := range []string{module + "internal/", module + "job.", "runtime.", "reflect.", "sync."} {
		if strings.HasPrefix(frame.Function, prefix) {
			return true
		}
	}
	return false
}
