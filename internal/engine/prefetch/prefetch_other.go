//go:build !amd64 && !arm64

package prefetch

// Each would ask for some addresses.
func Each([]uintptr) {}

// Lines would ask for two cache lines.
func Lines(uintptr) {}
