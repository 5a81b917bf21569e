package cluster

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// workerHost gives each local worker an address of its own, so that hosts,
// racks and locality are real.
func workerHost(number int) string { return fmt.Sprintf("127.0.0.%d", number+1) }

func machineMemoryBytes() (uint64, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	return uint64(info.Totalram) * uint64(info.Unit), err //nolint:unconvert // 32 bits wide on some machines
}
