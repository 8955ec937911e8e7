; The real side of costs/instructions.h.

%include "kernel/cpu/symbols.inc"
%include "kernel/cpu/x86.inc"

default rel
bits 64

PAGE equ 4096
LINE equ 64
LINES_PER_TURN equ 16

section .text

; The first pass fills the TLB, so that no page walk brings other data in during the second.
function instructions_displace_l1d
    add rsi, rdi
    mov r8, rdi
.page:
    movzx eax, byte [r8]
    add r8, PAGE
    cmp r8, rsi
    jb .page
    mov r8, rbx
    xor eax, eax
    cpuid
    mov rbx, r8
.lines:
%assign line 0
%rep LINES_PER_TURN
    movzx eax, byte [rdi + line * LINE]
%assign line line + 1
%endrep
    add rdi, LINES_PER_TURN * LINE
    cmp rdi, rsi
    jb .lines
    lfence
    ret

; Only the memory operand is documented to clear buffers.
function instructions_verw
    verw [writable_selector]
    ret

; The handler only returns, so the sign of an interrupt is the frame that it leaves below RSP. The
; CPU aligns RSP to 16, which skips a word here, and pushes SS and then RSP, which is never 0.
%define PUSHED_RSP qword [rsp - 24]
function instructions_await_interrupt
    xor eax, eax
    mov PUSHED_RSP, rax
    sti
.spin:
    pause
    cmp PUSHED_RSP, rax
    jne .over
    dec edi
    jnz .spin
.over:
    cli
    cmp PUSHED_RSP, rax
    setne al
    ret

section .rodata

align 2
writable_selector:
    dw SELECTOR_DATA
