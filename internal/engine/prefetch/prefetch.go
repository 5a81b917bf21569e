//go:build amd64 || arm64

package prefetch

// Each asks for some addresses, of which there must be at least one.
//
//go:noescape
func Each(addresses []uintptr)

// Lines asks for the cache line at an address, and the next.
func Lines(address uintptr)
