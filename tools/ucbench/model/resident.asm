; The model's MSRs as guest code; resident.py puts it in place and reads the result. RDMSR and WRMSR
; are replaced by interrupts that lead here. Instructions in here count as guest time, so they are few.

bits 64
org 0x6000

MSR_PLATFORM_ID equ 0x17
MSR_REVISION equ 0x8B
EVENT_READ equ 0
EVENT_WRITE equ 1
EVENT_LOADED equ 2
EVENT_SIZE equ 16
EVENT_LIMIT equ 0x7000

; On a page of their own: QEMU is slow to write beside code.
absolute 0x8000
load_ticks: resq 1
platform: resd 1        ; the upper half of MSR 0x17
load_msr: resd 1
revision_offset: resq 1 ; from the address that is written to the load MSR
revision_half: resd 1   ; 0 or 4: where in MSR 0x8B the revision lies
event_bytes: resd 1
core_of: resb 256       ; by APIC ID
revisions: resq 256     ; MSR 0x8B, by core

absolute 0x10000
events:

section .text

; What resident.py needs to know.
    dq on_rdmsr, on_wrmsr, load_ticks, event_bytes, events, EVENT_LIMIT * EVENT_SIZE

; The kernel calls its MSR functions as C functions, so R8 to R11 are free.
; Leaves the APIC ID in R8, and the MSR's number and value in R9 and R10.
%macro begin 0
    mov r11, rbx
    mov r9d, ecx
    shl rdx, 32
    lea r10, [rax + rdx]
    mov eax, 1
    cpuid
    shr ebx, 24
    mov r8d, ebx
    mov rbx, r11
%endmacro

; One CPU runs at a time, and XADD keeps the order even if this one is interrupted.
%macro record 1
    mov eax, EVENT_SIZE
    xadd [event_bytes], eax
    cmp eax, EVENT_LIMIT * EVENT_SIZE
    jae %%full
    lea ecx, [4 * r8 + %1]
    mov [events + rax], ecx
    mov [events + rax + 4], r9d
    mov [events + rax + 8], r10
%%full:
%endmacro

%macro read_tsc 0
    rdtsc
    shl rdx, 32
    or rax, rdx
%endmacro

on_rdmsr:
    begin
    record EVENT_READ
    cmp r9d, MSR_REVISION
    jne .other
    movzx ecx, byte [core_of + r8]
    mov eax, [revisions + 8 * rcx]
    mov edx, [revisions + 8 * rcx + 4]
    iretq
.other:
    mov ecx, r9d
    rdmsr
    cmp ecx, MSR_PLATFORM_ID
    cmove edx, [platform]
    iretq

on_wrmsr:
    cmp ecx, [load_msr]
    je .load
    wrmsr
    begin
    record EVENT_WRITE
    iretq
.load:
    begin
    record EVENT_WRITE
    read_tsc
    mov r11, [load_ticks]
    add r11, rax
.busy:
    pause
    read_tsc
    cmp rax, r11
    jb .busy
    mov rax, [revision_offset]
    mov eax, [r10 + rax]
    movzx ecx, byte [core_of + r8]
    mov edx, [revision_half]
    mov [revisions + 8 * rcx + rdx], eax
    record EVENT_LOADED
    iretq
