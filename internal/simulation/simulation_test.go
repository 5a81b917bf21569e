package simulation

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
)

var (
	seeds = flag.Uint64("seeds", 100, "how many histories to simulate")
	first = flag.Uint64("first", 0, "the first seed")
	trace = flag.Bool("trace", false, "print all that happens")
)

func TestSeeds(t *testing.T) {
	out := io.Discard
	if *trace {
		out = os.Stdout
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var total Summary
	failures := 0
	for seed := *first; seed < *first+*seeds; seed++ {
		summary, err := Run(seed, out)
		if err != nil {
			t.Errorf("%v\nto see it: go test ./internal/simulation -run Seeds -first %d -seeds 1 -trace", err, seed)
			if failures++; failures == 5 {
				t.FailNow()
			}
		}
		total.Operations, total.Terms, total.Copies = total.Operations+summary.Operations, total.Terms+summary.Terms, total.Copies+summary.Copies
	}
	t.Logf("%d seeds: %d operations, %d terms, %d copies ordered", *seeds, total.Operations, total.Terms, total.Copies)
}

func TestSeedGivesOneHistory(t *testing.T) {
	seen := map[uint64]bool{}
	for seed := range uint64(6) {
		var once, again bytes.Buffer
		summary, err := Run(seed, &once)
		if _, _ = Run(seed, &again); err != nil || once.String() != again.String() || seen[summary.Digest] {
			t.Errorf("seed %d does not replay, or is like another: %v", seed, err)
		}
		seen[summary.Digest] = true
	}
}

// Each of these is taken out of a copy of the product's source, if REMOVED names it.
var safeguards = []struct{ name, file, before, insert, symptom string }{
	{"fsync", "../consensus/logfile.go", "return l.file.SyncData()", "return nil", "lost|damaged|not linearizable"},
	{"retry cache", "../namenode/namespace/retry.go", "if t.command.Call == nil {\n\t\treturn nil, false", "return nil, false", "must succeed|not linearizable"},
	{"leadership check", "../consensus/office.go", "if o.askedNext = append(o.askedNext, done)", "done(nil); return", "not linearizable"},
}

func TestRemovedSafeguardsAreMissed(t *testing.T) {
	dir, replace := t.TempDir(), map[string]string{}
	overlay := func(path, text string) {
		path, _ = filepath.Abs(path)
		replace[path] = filepath.Join(dir, strings.ReplaceAll(path, string(filepath.Separator), "_"))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range safeguards {
		source, err := os.ReadFile(s.file)
		if err != nil || bytes.Count(source, []byte(s.before)) != 1 {
			t.Fatalf("the %s is no longer at %q in %s: %v", s.name, s.before, s.file, err)
		}
		overlay(s.file, strings.Replace(string(source), s.before, `if removed == "`+s.name+`" { `+s.insert+" }; "+s.before, 1))
		folder := filepath.Dir(s.file)
		overlay(filepath.Join(folder, "removed.go"), "package "+filepath.Base(folder)+`; import "os"; var removed = os.Getenv("REMOVED")`)
	}
	index, _ := json.Marshal(map[string]any{"Replace": replace})
	program, indexFile := filepath.Join(dir, "simulation"), filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(indexFile, index, 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", indexFile, "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, s := range safeguards {
		run := exec.CommandContext(t.Context(), program, "-test.run=Seeds", "-seeds=2000")
		run.Env = append(os.Environ(), "REMOVED="+s.name)
		output, _ := run.CombinedOutput()
		found := regexp.MustCompile(`seed \d+, tick \d+: .*(` + s.symptom + `).*`).Find(output)
		if found == nil {
			t.Errorf("without the %s:\n%s", s.name, output)
		}
		t.Logf("without the %s: %s", s.name, found)
	}
}
