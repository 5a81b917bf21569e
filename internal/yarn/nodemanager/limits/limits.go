// Package limits holds containers to their memory, and finds what a machine has to give.
//
// With a cgroup v2 of its own, a worker lets the kernel do it: memory is a hard
// limit, and busy containers share the processors by their cores. Without one
// it measures each container's processes at intervals, so a container can be over
// its memory for about that long. Off Linux nothing is enforced.
package limits

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// A Limiter gives each container a [Fence]. It is safe for concurrent use.
type Limiter interface {
	// Fence prepares for a container. Kill is called if it must be stopped for its memory.
	Fence(name string, size yarn.Resource, kill func()) (Fence, error)
}

// A Fence holds one container.
type Fence interface {
	// Cgroup is the folder of the cgroup to start it in, or "".
	Cgroup() string
	// Started names the process of which all of the container's are descendants.
	Started(supervisor int)
	// Close is called once it has ended. If that was for its memory, it says how much it used.
	Close() (usedBytes int64, overMemory bool)
}

// Config says what to enforce.
type Config struct {
	Memory   bool
	Interval time.Duration // between measurements
}

// New returns the best limiter that this process may have, and why that is not a cgroup's, if it is not.
func New(config Config) (_ Limiter, whyNot error) {
	group, err := ownCgroups("/", config.Memory, canStartIn)
	if err != nil {
		return &watcher{Config: config, watched: map[*tree]bool{}}, err
	}
	return group, nil
}

// numbers reads a file of the kernel's that has a name and a number on each line.
func numbers(path string) (map[string]int64, error) {
	text, err := os.ReadFile(path)
	all := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 {
			all[strings.TrimSuffix(words[0], ":")], _ = strconv.ParseInt(words[1], 10, 64)
		}
	}
	return all, err
}

// words reads a file of the kernel's. A missing one has none.
func words(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.Fields(string(text))
}

// number gives the first word of a file, or 0 for one such as "max".
func number(path string) int64 {
	n, _ := strconv.ParseInt(cmp.Or(words(path)...), 10, 64)
	return n
}
