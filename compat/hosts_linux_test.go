//go:build compat

package compat

import (
	"errors"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

// deployHowdah starts a cluster on test hosts for the length of a test, or skips the test.
func deployHowdah(t *testing.T, plan harness.Plan) *harness.Fleet {
	t.Helper()
	fleet, err := howdah(t).Deploy(t.Context(), plan)
	if errors.Is(err, harness.ErrNoHosts) {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(fleet.LogTails())
		}
		check(t, fleet.Close())
	})
	return fleet
}
