package main

import "syscall"

// directIO is the flag that opens a file past the page cache.
const directIO = syscall.O_DIRECT

func adviseHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
