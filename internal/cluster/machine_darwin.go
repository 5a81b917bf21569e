package cluster

import "golang.org/x/sys/unix"

// workerHost is the same for every worker: macOS has one loopback address.
func workerHost(int) string { return "127.0.0.1" }

func machineMemoryBytes() (uint64, error) { return unix.SysctlUint64("hw.memsize") }
