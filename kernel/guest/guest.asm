; The guest, and the way in and out. It keeps to the registers that a C function may overwrite.

%include "kernel/cpu/symbols.inc"
%include "kernel/guest/guest_layout.inc"

default rel
bits 64

section .text

; workload.c does the same sums in C, to check these.
align 64
place guest_code_work
    xor r10, rax
    mov ecx, eax
.step:
    add r8, [rsi + LINE_VALUE]
    rol r8, ROTATE_FIRST
    xor r9, r8
    rol r9, ROTATE_SECOND
    add r10, r9
    rol r10, ROTATE_THIRD
    mov [rsi + LINE_SCRATCH], r10
    mov rsi, [rsi + LINE_NEXT]
    inc r11
    mov [rdi], r11
    dec ecx
    jnz .step
    in eax, dx
    jmp guest_code_work

place guest_code_idle
    hlt
    jmp guest_code_idle

function guest_code_enter
    push rdi
    mov eax, VMCS_HOST_RSP
    vmwrite rax, rsp
    test sil, sil
    mov rax, [rdi + SAVED_RAX]
    mov rcx, [rdi + SAVED_RCX]
    mov rdx, [rdi + SAVED_RDX]
    mov rsi, [rdi + SAVED_RSI]
    mov r8, [rdi + SAVED_R8]
    mov r9, [rdi + SAVED_R9]
    mov r10, [rdi + SAVED_R10]
    mov r11, [rdi + SAVED_R11]
    mov rdi, [rdi + SAVED_RDI]
    jz .launch
    vmresume
    jmp .refused
.launch:
    vmlaunch
.refused:
    pop rdi
    xor eax, eax
    ret

; The guest never changes RDX or RDI.
place guest_code_exit
    pop rdi
    mov [rdi + SAVED_RAX], rax
    mov [rdi + SAVED_RCX], rcx
    mov [rdi + SAVED_RSI], rsi
    mov [rdi + SAVED_R8], r8
    mov [rdi + SAVED_R9], r9
    mov [rdi + SAVED_R10], r10
    mov [rdi + SAVED_R11], r11
    mov eax, 1
    ret
