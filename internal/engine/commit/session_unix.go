//go:build unix

package commit

import "syscall"

// ownSession spares a process the signals that are sent to its parent's group or terminal.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
