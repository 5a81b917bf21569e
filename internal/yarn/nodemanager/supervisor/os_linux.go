package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// executable stays valid when the file on disk is replaced by an upgrade.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes this process, not init, the parent of descendants whose own parent ends.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

func startIn(cgroup *os.File, attributes *syscall.SysProcAttr) {
	attributes.UseCgroupFD, attributes.CgroupFD = true, int(cgroup.Fd())
}

func children() (pids []int) {
	mark := fmt.Appendf(nil, "\nPPid:\t%d\n", os.Getpid())
	entries, _ := os.ReadDir("/proc") // we were started through it
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if status, _ := os.ReadFile("/proc/" + entry.Name() + "/status"); bytes.Contains(status, mark) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
