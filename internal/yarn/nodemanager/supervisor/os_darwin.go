package supervisor

import (
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

// macOS gives every orphan to launchd, so there a program is its process group.

func adoptOrphans() error                    { return nil }
func dieWithParent(*syscall.SysProcAttr)     {}
func startIn(*os.File, *syscall.SysProcAttr) {}
func children() []int                        { return nil }
