package limits

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/nodemanager/supervisor"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeRoot makes a tree of the kernel's files, from the groups of /proc/self/cgroup and pairs of name and content.
func fakeRoot(t *testing.T, groups string, files ...string) string {
	root := t.TempDir()
	files = append(files, "../../../proc/self/cgroup", groups)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, cgroupMount, files[i])
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]+"\n"), 0o644)))
	}
	return root
}

func TestAvailable(t *testing.T) {
	for name, c := range map[string]struct {
		root  string
		gb    int64
		cores int
	}{
		"no cgroups": {t.TempDir(), 64, 16},
		"unlimited":  {fakeRoot(t, "0::/a", "a/memory.max", "max", "a/cpu.max", "max 100000"), 64, 16},
		"by a parent": {fakeRoot(t, "0::/a/b", "a/memory.max", "2147483648", "a/b/memory.max", "4294967296",
			"a/b/cpu.max", "250000 100000"), 2, 3},
		"version 1 in Docker": {fakeRoot(t, "4:memory:/docker/x\n2:cpu,cpuacct:/docker/x", "memory/memory.limit_in_bytes", "1073741824",
			"cpu/cpu.cfs_quota_us", "50000", "cpu/cpu.cfs_period_us", "100000"), 1, 1},
		"version 1 unlimited": {fakeRoot(t, "4:memory:/\n2:cpu:/", "memory/memory.limit_in_bytes", "9223372036854771712",
			"cpu/cpu.cfs_quota_us", "-1", "cpu/cpu.cfs_period_us", "100000"), 64, 16},
	} {
		if memory, cores := available(c.root, 64<<30, 16); memory != c.gb<<30 || cores != c.cores {
			t.Errorf("%s: %d bytes and %d cores, want %d GB and %d", name, memory, cores, c.gb, c.cores)
		}
	}
}

func TestCgroupsInAFakeTree(t *testing.T) {
	self := fmt.Sprint(os.Getpid())
	open := func(controllers, processes string, probe error) (*cgroups, string, error) {
		root := fakeRoot(t, "0::/howdah.service", "howdah.service/cgroup.controllers", controllers, "howdah.service/cgroup.procs", processes)
		groups, err := ownCgroups(root, true, func(string) error { return probe })
		return groups, filepath.Join(root, cgroupMount, "howdah.service"), err
	}
	refused := func(text string) func(*cgroups, string, error) {
		return func(_ *cgroups, own string, err error) {
			if err == nil || !strings.Contains(err.Error(), text) || len(words(filepath.Join(own, "worker/cgroup.procs"))) > 0 {
				t.Errorf("got %v, want %q with the worker left where it was", err, text)
			}
		}
	}
	refused("controllers")(open("pids cpu", self, nil))
	refused("share")(open("cpu memory", "1\n"+self, nil))
	refused("clone3")(open("cpu memory", self, errors.New("no clone3")))

	groups, own, err := open("cpu memory", self, nil)
	check(t, err)
	fence, err := groups.Fence("c1", yarn.Resource{MemoryMB: 512, Cores: 3}, nil)
	check(t, err)
	for file, want := range map[string]string{
		"worker/cgroup.procs": self, "cgroup.subtree_control": "+memory +cpu", "containers/cgroup.subtree_control": "+memory +cpu",
		"containers/c1/memory.max": "536870912", "containers/c1/memory.swap.max": "0", "containers/c1/memory.oom.group": "1", "containers/c1/cpu.weight": "300",
	} {
		if got := strings.Join(words(filepath.Join(own, file)), " "); got != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
	check(t, set(fence.Cgroup(), "memory.peak", 536875008))
	for events, want := range map[string]bool{"max 9\noom 0\noom_kill 0": false, "oom 0\noom_kill 1": false, "oom 1\noom_kill 2": true} {
		check(t, set(fence.Cgroup(), "memory.events", events))
		if used, over := fence.Close(); over != want || used != 536875008 {
			t.Errorf("%q gave %d, %v", events, used, over)
		}
	}
}

// This much needs no controllers.
func TestRealCgroupHoldsWhatItsSupervisorLost(t *testing.T) {
	dir := filepath.Join("/", cgroupMount, "unified")
	if len(words(filepath.Join(dir, "cgroup.stat"))) == 0 {
		dir = filepath.Dir(dir)
	}
	dir = filepath.Join(dir, memberships("/")[""], fmt.Sprint("howdah-test-", os.Getpid()))
	if len(words(filepath.Join(dir, "../cgroup.stat"))) == 0 || os.Mkdir(dir, 0o755) != nil {
		t.Skip("needs a cgroup v2 that it may write to")
	}
	defer os.Remove(dir)
	if err := canStartIn(dir); err != nil {
		t.Skip(err)
	}
	var pool supervisor.Pool
	defer pool.Close()
	script := `(setsid sh -c 'echo; exec sleep 600' &) | read x; kill -9 $PPID; sleep 600`
	_, err := pool.Run(t.Context(), supervisor.Program{Args: []string{"/bin/sh", "-c", script}, Cgroup: dir}, nil, func(int) {})
	if left := words(filepath.Join(dir, "cgroup.procs")); err == nil || len(left) == 0 {
		t.Errorf("the supervisor gave %v, and the cgroup holds %v", err, left)
	}
	cgroup{dir: dir}.Close()
	if _, err := os.Stat(dir); err == nil {
		t.Error("the cgroup could not be emptied")
	}
}
