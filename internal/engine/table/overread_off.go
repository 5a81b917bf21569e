//go:build !(amd64 || arm64) || race || asan || msan

package table

const overread = false
