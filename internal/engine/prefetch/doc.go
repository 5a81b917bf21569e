// Package prefetch asks the CPU to bring memory into its cache, and does not wait.
// Any address is harmless. On other processors than amd64 and arm64 it does nothing.
package prefetch
