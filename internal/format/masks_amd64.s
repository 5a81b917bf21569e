//go:build !purego

#include "textflag.h"

// SPLAT fills the vector y, whose lower half is x, with the byte in AX.
#define SPLAT(x, y) \
	VMOVD        AX, x \
	VPBROADCASTB x, y

// MATCH sets a bit of mask for each byte of low and high that equals want's.
#define MATCH(low, high, want, mask) \
	VPCMPEQB  low, want, Y2  \
	VPCMPEQB  high, want, Y3 \
	VPMOVMSKB Y2, mask       \
	VPMOVMSKB Y3, DX         \
	SHLQ      $32, DX        \
	ORQ       DX, mask

// func classifyAVX2(out []masks, text []byte, separator byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-49
	MOVQ    out_base+0(FP), DI
	MOVQ    out_len+8(FP), CX
	MOVQ    text_base+24(FP), SI
	MOVBLZX separator+48(FP), AX
	SPLAT(X4, Y4)
	MOVL    $0x22, AX // quote
	SPLAT(X5, Y5)
	MOVL    $0x0a, AX // LF
	SPLAT(X6, Y6)
	MOVL    $0x0d, AX // CR
	SPLAT(X7, Y7)
	JMP     test

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	MATCH(Y0, Y1, Y4, AX)
	MOVQ    AX, (DI)
	MATCH(Y0, Y1, Y5, AX)
	MOVQ    AX, 8(DI)
	MATCH(Y0, Y1, Y6, AX)
	MATCH(Y0, Y1, Y7, BX)
	MOVQ    BX, 24(DI)

	// lineEnd = LF | CR &^ (LF one byte on)
	MATCH(1(SI), 33(SI), Y6, R8)
	NOTQ R8
	ANDQ R8, BX
	ORQ  BX, AX
	MOVQ AX, 16(DI)

	ADDQ $64, SI
	ADDQ $32, DI

test:
	DECQ CX
	JGE  block
	VZEROUPPER
	RET
