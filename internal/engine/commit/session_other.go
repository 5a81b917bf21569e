//go:build !unix

package commit

import "syscall"

func ownSession() *syscall.SysProcAttr { return nil }
