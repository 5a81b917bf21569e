//go:build !purego

package format

import "golang.org/x/sys/cpu"

func classify(out []masks, text []byte, separator byte) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(out, text, separator)
	} else {
		classifyPortable(out, text, separator)
	}
}

//go:noescape
func classifyAVX2(out []masks, text []byte, separator byte)
