//go:build (amd64 || arm64) && !race && !asan && !msan

package table

// overread allows load16, which needs unaligned little-endian loads and would alarm a memory checker.
const overread = true
