package yarn_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// hog holds so many megabytes, for as long as the pipe is not read.
func hog(mb int) string { return "dd if=/dev/zero count=1 bs=" + strconv.Itoa(mb) + "M | " }

func TestContainerOverItsMemoryIsKilled(t *testing.T) {
	c := startCluster(t, 1, conf.MemoryCheckInterval.Name, "10ms")
	d := c.drive()
	// Each is within the limit, and one has left the process group.
	greedy := d.start(c.shell(`(setsid sh -c '` + hog(150) + `sleep 600' &); ` + hog(150) + `sleep 600`))
	end := d.expect(greedy, yarn.ExitOverMemory, " MB of 256 MB physical memory used")
	if used := must(strconv.Atoi(regexp.MustCompile(`(\d+) MB of`).FindStringSubmatch(end.Diagnostics)[1])); used <= 256 || used > 320 {
		t.Errorf("it is said to have used %d MB", used)
	}
	// Forked children, like Python's workers, share their parent's pages.
	d.succeed(c.shell(`printf -v big '%*s' 20000000 ''; for i in {1..16}; do (sleep 0.5; true) & done; wait`))
}
