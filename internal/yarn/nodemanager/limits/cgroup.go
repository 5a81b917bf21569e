package limits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/nodemanager/supervisor"
)

const (
	cgroupMount   = "sys/fs/cgroup"
	weightPerCore = 100 // the kernel's default for a group
	maxWeight     = 10_000
)

// memberships gives this process's cgroup in each hierarchy, by controller. Version 2's is under "".
func memberships(root string) map[string]string {
	text, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup")) // only Linux has it
	groups := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if parts := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); len(parts) == 3 {
			for controller := range strings.SplitSeq(parts[1], ",") {
				groups[controller] = parts[2]
			}
		}
	}
	return groups
}

// cgroups makes a cgroup for each container, below the worker's own:
//
//	worker/               the worker and the supervisors
//	containers/CONTAINER/
//
// So all containers together weigh as much as the worker, and cannot starve its DataNode.
type cgroups struct {
	dir    string
	memory bool
}

// ownCgroups takes over this process's cgroup, if it has that to itself and may.
func ownCgroups(root string, memory bool, probe func(dir string) error) (*cgroups, error) {
	own, self := filepath.Join(root, cgroupMount, memberships(root)[""]), strconv.Itoa(os.Getpid())
	if have := words(filepath.Join(own, "cgroup.controllers")); !slices.Contains(have, "memory") || !slices.Contains(have, "cpu") {
		return nil, errors.New("this process has no cgroup v2 with the memory and cpu controllers")
	}
	if !slices.Equal(words(filepath.Join(own, "cgroup.procs")), []string{self}) {
		return nil, fmt.Errorf("other processes share the cgroup %s", own)
	}
	worker, containers := filepath.Join(own, "worker"), filepath.Join(own, "containers")
	for _, dir := range []string{worker, containers} {
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	if err := probe(worker); err != nil {
		return nil, fmt.Errorf("start a process in a cgroup: %w", err)
	}
	// A group that hands controllers down may have no process of its own.
	if err := set(worker, "cgroup.procs", self); err != nil {
		return nil, err
	}
	for _, dir := range []string{own, containers} {
		if err := set(dir, "cgroup.subtree_control", "+memory +cpu"); err != nil {
			return nil, err
		}
	}
	return &cgroups{containers, memory}, nil
}

func set(dir, file string, value any) error {
	return os.WriteFile(filepath.Join(dir, file), fmt.Append(nil, value), 0o644)
}

type cgroup struct {
	dir        string
	limitBytes int64
}

func (c *cgroups) Fence(name string, size yarn.Resource, _ func()) (Fence, error) {
	group := cgroup{filepath.Join(c.dir, name), size.MemoryMB << 20}
	if err := os.Mkdir(group.dir, 0o755); err != nil {
		return nil, err
	}
	err := set(group.dir, "cpu.weight", min(max(size.Cores, 1)*weightPerCore, maxWeight))
	if c.memory {
		_ = set(group.dir, "memory.swap.max", 0) // a kernel without swap lacks it
		err = errors.Join(err, set(group.dir, "memory.max", group.limitBytes), set(group.dir, "memory.oom.group", 1))
	}
	if err != nil {
		group.Close()
		return nil, err
	}
	return group, nil
}

func (g cgroup) Cgroup() string { return g.dir }
func (g cgroup) Started(int)    {}

func (g cgroup) Close() (usedBytes int64, overMemory bool) {
	// Without "oom", it was the machine that ran out, and the container is not to blame.
	events, _ := numbers(filepath.Join(g.dir, "memory.events"))
	overMemory = events["oom"] > 0 && events["oom_kill"] > 0
	usedBytes = cmp.Or(number(filepath.Join(g.dir, "memory.peak")), g.limitBytes)
	// It is busy only if its supervisor was killed.
	for tries := 0; tries < 100 && errors.Is(syscall.Rmdir(g.dir), syscall.EBUSY); tries++ {
		_ = set(g.dir, "cgroup.kill", 1)
		time.Sleep(10 * time.Millisecond)
	}
	return usedBytes, overMemory
}

// canStartIn tries what an old kernel, or a container runtime's filter, may refuse.
func canStartIn(dir string) error {
	var pool supervisor.Pool
	defer pool.Close()
	_, err := pool.Run(context.Background(), supervisor.Program{Args: []string{"/bin/true"}, Cgroup: dir}, nil, func(int) {})
	return err
}
