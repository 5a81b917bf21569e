#include "textflag.h"

// func prefetch(addresses []uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX

next:
	MOVQ       -8(SI)(CX*8), AX
	PREFETCHT0 (AX)
	DECQ       CX
	JNZ        next
	RET
