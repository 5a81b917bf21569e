//go:build !linux

package main

// directIO is zero where no flag opens a file past the page cache.
const directIO = 0

func adviseHugePages([]byte) {}
