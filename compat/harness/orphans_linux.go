package harness

import "syscall"

// diesWithUs makes a child end when this process does.
func diesWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
