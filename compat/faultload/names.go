package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	// All callers fight over a few names in one folder. They move to another
	// now and then, and after each unknown outcome, since every one of those
	// doubles what the checker may have to try.
	folderNames = 4
	folderLife  = 15 * time.Second
	namePause   = 60 * time.Millisecond
)

// A folder is the model's state: each name's file, or 0. A file is told from
// all others by its block size, which is set and seen in a single call.
type folder [folderNames]int64

type call struct {
	kind     string // create, rename, replace, remove or list
	from, to int
	file     int64
}

type result struct {
	refused, unknown bool
	listed           folder
}

// apply returns the state after a call, and whether the call is refused.
func (f folder) apply(c call) (folder, bool) {
	switch {
	case c.kind == "list":
	case c.kind == "create" && f[c.to] == 0:
		f[c.to] = c.file
	case c.kind == "remove" && f[c.from] != 0:
		f[c.from] = 0
	case f[c.from] != 0 && (c.kind == "replace" || c.kind == "rename" && f[c.to] == 0):
		f[c.to], f[c.from] = f[c.from], 0
	default:
		return f, true
	}
	return f, false
}

// A call of unknown outcome never returns, so it may be placed after all others, where it changes nothing.
var model = porcupine.Model{
	Init: func() any { return folder{} },
	Step: func(state, input, output any) (bool, any) {
		c, got := input.(call), output.(result)
		next, refused := state.(folder).apply(c)
		return got.unknown || got.refused == refused && (c.kind != "list" || got.listed == next), next
	},
}

type history struct {
	report *report
	dir    string
	began  time.Time
	files  atomic.Int64
	doubts atomic.Int64

	mu      sync.Mutex
	folders map[string][]porcupine.Operation
}

func newHistory(r *report, dir string) *history {
	return &history{report: r, dir: dir, began: time.Now(), folders: map[string][]porcupine.Operation{}}
}

func (h *history) work(running context.Context, c client, random *rand.Rand) {
	kinds := []string{"create", "create", "rename", "replace", "remove", "list", "list"}
	for pause(running, random, namePause) {
		from := random.IntN(folderNames)
		next := call{kind: kinds[random.IntN(len(kinds))], from: from, to: (from + 1 + random.IntN(folderNames-1)) % folderNames}
		if err := h.do(c, fmt.Sprint(h.dir, "/", int64(time.Since(h.began)/folderLife)+h.doubts.Load()), next); err != nil {
			h.doubts.Add(1)
			pause(running, random, time.Second)
		}
	}
}

// do makes a call and records it. It returns an error only if the outcome is unknown.
func (h *history) do(c client, dir string, next call) (err error) {
	from, to := fmt.Sprint(dir, "/", next.from), fmt.Sprint(dir, "/", next.to)
	var got result
	began := time.Since(h.began)
	switch next.kind {
	case "create":
		next.file = 1<<20 + 512*h.files.Add(1)
		if err = c.create(to, next.file); err == nil {
			defer c.close() // another caller may have removed it by then
		}
	case "rename", "replace":
		err = c.rename(from, to, next.kind == "replace")
	case "remove":
		err = c.remove(from)
	case "list":
		var files map[string]int64
		if files, err = c.list(dir); errors.Is(err, fs.ErrNotExist) { // the first create makes it
			err = nil
		}
		for name := range got.listed {
			got.listed[name] = files[fmt.Sprint(name)]
		}
	}
	ended := time.Since(h.began)
	if got.refused = isRefusal(err); got.refused {
		err = nil
	}
	if got.unknown = !h.report.outcome(c.language()+" namespace calls", err); got.unknown {
		ended = math.MaxInt64
	}
	if !got.unknown || next.kind != "list" {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.folders[dir] = append(h.folders[dir], porcupine.Operation{Input: next, Output: got, Call: int64(began), Return: int64(ended)})
	}
	return err
}

// check ends each folder's history with a listing, so that nothing lost since can hide.
func (h *history) check() {
	c := newGoClient()
	for _, dir := range slices.Sorted(maps.Keys(h.folders)) {
		if err := persist(func() error { return h.do(c, dir, call{kind: "list"}) }); err != nil {
			h.report.violation("%s cannot be listed: %v", dir, err)
		}
		if verdict := porcupine.CheckOperationsTimeout(model, h.folders[dir], settlePatience); verdict != porcupine.Ok {
			h.report.violation("the history of %s is not shown to be linearizable: %s\n%s", dir, verdict, describe(h.folders[dir]))
		}
		h.report.count("namespace calls checked", int64(len(h.folders[dir])))
	}
}

// describe shows the calls around the point past which no order could be found.
func describe(calls []porcupine.Operation) string {
	_, info := porcupine.CheckOperationsVerbose(model, calls, settlePatience)
	reached := 0
	for _, order := range info.PartialLinearizations()[0] {
		reached = max(reached, len(order))
	}
	var text strings.Builder
	for _, c := range calls[max(0, reached-20):min(len(calls), reached+20)] {
		fmt.Fprintf(&text, "%v to %v: %+v gave %+v\n", time.Duration(c.Call), time.Duration(c.Return), c.Input, c.Output)
	}
	return text.String()
}
