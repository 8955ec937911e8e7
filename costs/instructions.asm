; The real side of costs/instructions.h.

%include "kernel/cpu/symbols.inc"
%include "kernel/cpu/x86.inc"

default rel
bits 64

PAGE equ 4096
LINE equ 64
LINES_PER_TURN equ 16

TSS_SIZE equ 104
TSS_RSP0 equ 4
TSS_AVAILABLE equ 0x89
SELECTOR_TSS equ 0x18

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

function instructions_flush_line
    clflush [rdi]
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

function instructions_enable_vectors
    mov r8, cr4
    mov rax, r8
    or rax, CR4_OSFXSR
    mov cr4, rax
    xor edx, edx
    test edi, edi
    jz .done
    or rax, CR4_OSXSAVE
    mov cr4, rax
    xor ecx, ecx
    xgetbv
    mov esi, eax
    or eax, edi
    xsetbv
    shl rdx, 32
    or rdx, rsi
.done:
    mov rax, r8
    ret

function instructions_restore_vectors
    test rsi, rsi
    jz .done
    xor ecx, ecx
    mov eax, esi
    mov rdx, rsi
    shr rdx, 32
    xsetbv
.done:
    mov cr4, rdi
    ret

; Ring 3 never touches the stack, so it keeps ours. Interrupts stay off.
function instructions_syscalls
    mov [tss + TSS_RSP0], rsp
    pushfq
    pop r11
.leave:
    mov rcx, rsi
    o64 sysret
align 16
place instructions_syscall_entry
    dec edi
    jnz instructions_syscalls.leave
    ret

align 2
place instructions_user_code
    syscall

; The descriptor lies on the stack, in a GDT that lasts only for the LTR. An NMI needs the code
; segment meanwhile, so that is copied.
function instructions_load_task_register
    lea rax, [tss]
    mov rdx, rax
    shr rdx, 32
    push rdx
    push TSS_SIZE - 1
    mov [rsp + 2], eax
    mov byte [rsp + 5], TSS_AVAILABLE
    shr eax, 24
    mov [rsp + 7], al
    mov rax, SEGMENT_DATA
    push rax
    mov rax, SEGMENT_CODE
    push rax
    push 0
    mov rax, rsp
    sub rsp, 32
    sgdt [rsp]
    mov word [rsp + 16], SELECTOR_TSS + 15
    mov [rsp + 18], rax
    lgdt [rsp + 16]
    mov eax, SELECTOR_TSS
    ltr ax
    lgdt [rsp]
    add rsp, 32 + SELECTOR_TSS + 16
    ret

section .bss

alignb 128
tss:
    resb TSS_SIZE

section .rodata

align 2
writable_selector:
    dw SELECTOR_DATA
