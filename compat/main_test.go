//go:build compat

package compat

import (
	"context"
	"flag"
	"log"
	"os"
	"sync"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

// binDir lasts as long as the tests do.
var binDir string

func TestMain(m *testing.M) {
	harness.BriefJVMs = true
	var err error
	if binDir, err = os.MkdirTemp("", "compat-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var runLong = flag.Bool("long", false, "also run the tests that take too long for CI")

// long skips a test unless -long is given.
func long(t *testing.T) {
	t.Helper()
	if !*runLong {
		t.Skip("takes too long for CI; run it with -long")
	}
}

var buildHowdah = sync.OnceValues(func() (harness.Howdah, error) {
	return harness.BuildHowdah(context.Background(), binDir)
})

// howdah returns the howdah command, built from this repository.
func howdah(t *testing.T) harness.Howdah {
	t.Helper()
	binary, err := buildHowdah()
	check(t, err)
	return binary
}

// startHowdah starts a Howdah cluster, with any further flags of "howdah up", for the length of a test.
func startHowdah(t *testing.T, flags ...string) *harness.Cluster {
	t.Helper()
	cluster, err := howdah(t).Start(t.Context(), flags...)
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Stop()) })
	return cluster
}
