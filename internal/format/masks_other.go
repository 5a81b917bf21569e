//go:build !amd64 || purego

package format

func classify(out []masks, text []byte, separator byte) { classifyPortable(out, text, separator) }
