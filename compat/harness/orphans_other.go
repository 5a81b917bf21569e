//go:build !linux

package harness

import "syscall"

// diesWithUs asks for nothing, since only Linux can tie a child's life to its parent's.
func diesWithUs() *syscall.SysProcAttr { return nil }
