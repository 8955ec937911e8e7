; The guest's programs, and the ways in and out. They keep to the registers that a C function may
; overwrite.

%include "kernel/cpu/symbols.inc"
%include "kernel/guest/guest_layout.inc"

default rel
bits 64

section .text

; ECX steps. ring.c does the same sums in C, to check these.
%macro take_steps 0
%%step:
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
    jnz %%step
%endmacro

align 64
place guest_code_work
    xor r10, rax
    mov ecx, eax
    take_steps
    in eax, dx
    jmp guest_code_work

place guest_code_idle
    hlt
    jmp guest_code_idle

align 64
place guest_code_tenant
    mov ecx, TENANT_BATCH_STEPS
    take_steps
    pause ; an emulator turns to another CPU here
    rdtsc
    shl rdx, 32
    or rdx, rax
    mov rax, rdx
    sub rax, [rdi + CLOCK_LAST_TSC]
    mov [rdi + CLOCK_LAST_TSC], rdx
    cmp rax, [rdi + CLOCK_LONGEST_GAP]
    jle .counted
    mov [rdi + CLOCK_LONGEST_GAP], rax
.counted:
    dec qword [rdi + CLOCK_BATCHES_LEFT]
    jnz guest_code_tenant
    in eax, GUEST_PORT
    jmp guest_code_tenant

; Both take struct guest_registers in RDI, and leave RAX and the flags alone.
%macro load_registers 0
    mov rcx, [rdi + SAVED_RCX]
    mov rdx, [rdi + SAVED_RDX]
    mov rsi, [rdi + SAVED_RSI]
    mov r8, [rdi + SAVED_R8]
    mov r9, [rdi + SAVED_R9]
    mov r10, [rdi + SAVED_R10]
    mov r11, [rdi + SAVED_R11]
    mov rdi, [rdi + SAVED_RDI]
%endmacro

; The guest never changes RDI.
%macro save_registers 0
    mov [rdi + SAVED_RCX], rcx
    mov [rdi + SAVED_RDX], rdx
    mov [rdi + SAVED_RSI], rsi
    mov [rdi + SAVED_R8], r8
    mov [rdi + SAVED_R9], r9
    mov [rdi + SAVED_R10], r10
    mov [rdi + SAVED_R11], r11
%endmacro

function guest_code_enter
    push rdi
    mov eax, VMCS_HOST_RSP
    vmwrite rax, rsp
    test sil, sil
    mov rax, [rdi + SAVED_RAX]
    load_registers
    jz .launch
    vmresume
    jmp .refused
.launch:
    vmlaunch
.refused:
    pop rdi
    xor eax, eax
    ret

place guest_code_exit
    pop rdi
    mov [rdi + SAVED_RAX], rax
    save_registers
    mov eax, 1
    ret

; The host's IF at VMRUN decides whether an interrupt ends the guest. GIF, which is clear before the
; entry and after the exit, keeps the host itself from taking one.
function guest_code_vmrun
    push rdi
    mov rax, [rdi + SAVED_RAX]
    mov [rsi + VMCB_RAX], rax
    mov rax, rsi
    clgi
    sti
    load_registers
    vmrun
    cli
    pop rdi
    mov rax, [rax + VMCB_RAX]
    mov [rdi + SAVED_RAX], rax
    save_registers
    stgi
    ret
