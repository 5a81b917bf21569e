package job

import (
	"testing"

	"github.com/howdah-dev/howdah/internal/engine/driver"
)

// UseSession sends actions to a driver of the test's own, until it ends.
func UseSession(t testing.TB, config driver.Config) {
	s := newSession(config)
	current.Store(s)
	t.Cleanup(func() {
		current.Store(nil)
		s.close(nil)
	})
}
