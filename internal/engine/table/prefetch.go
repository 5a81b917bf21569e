//go:build amd64 || arm64

package table

// prefetch asks the CPU to bring some addresses into its cache, and does not wait.
// There must be at least one.
//
//go:noescape
func prefetch(addresses []uintptr)
