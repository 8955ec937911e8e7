; The model's MSRs as guest code; resident.py puts it in place and reads the result. RDMSR and WRMSR
; are replaced by interrupts that lead here. This code counts as guest time, so keep it short.

bits 64
org 0x6000

MSR_PLATFORM_ID equ 0x17
MSR_REVISION equ 0x8B
MSR_GS_BASE equ 0xC0000101
EVENT_STARTED equ 0
EVENT_ACCESS equ 1
EVENT_LOADING equ 2
EVENT_LOADED equ 3
EVENT_SIZE equ 16
EVENT_BYTES equ 0x80000
CORES equ 2048
LEAF_X2APIC_ID equ 0xB
PACKAGES equ 1024
LEAVES equ 8
LOOPS equ 16

; On a page of their own: QEMU is slow to write beside code.
absolute 0x8000
load_ticks: resq 1
platform: resd 1        ; the upper half of MSR 0x17
load_msr: resd 1
revision_offset: resq 1 ; from the address that is written to the load MSR
revision_half: resd 1   ; 0 or 4: where in MSR 0x8B the revision lies
event_bytes: resd 1
thread_bits: resq 1     ; of an APIC ID; the rest is the core
revisions: resq CORES   ; MSR 0x8B, by core
loading: resb CORES     ; threads, by core

; Invented effects. The first two apply to cores whose MSR 0x8B has reached `since`.
since: resq 1
slowdown: resq 1
lost_bits: resd 4 * LEAVES ; EAX to EDX of subleaf 0
has_causes: resq 1         ; whether the following apply
locked_ticks: resq 1       ; of each load, under its package's lock
core_bits: resq 1          ; of a core's number; the rest is the package
straggler: resq 1          ; a core
straggler_ticks: resq 1    ; that it takes longer
odd_core: resq 1           ; the only one that has the first two effects, or -1
lock_free_at: resq PACKAGES
loops: resq LOOPS

absolute 0x10000
events:

section .text

; What resident.py needs to know.
    dq on_rdmsr, on_wrmsr, load_ticks, event_bytes, events, EVENT_BYTES, CORES
    dq on_cpuid, slowed_loops, since
    dq form_stubs, on_slow_form, on_wrong_integer, on_wrong_vector, on_stuck_form

; The kernel calls its MSR functions as C functions, so R8 to R11 are free. DR0 holds the CPU's
; APIC ID, and DR1 its core.

; One CPU runs at a time, and XADD keeps the order even if this one is interrupted. When the log is
; full it wraps, which resident.py notices.
%macro record 1
    mov r9d, EVENT_SIZE
    xadd [event_bytes], r9d
    and r9d, EVENT_BYTES - 1
    mov r11, dr0
    mov [events + r9], r11w
    mov word [events + r9 + 2], %1
    mov [events + r9 + 4], ecx
%endmacro

; Records any MSR access made while a sibling is loading. Leaves the core in R8.
%macro record_if_core_is_loading 0
    mov r8, dr1
    cmp byte [loading + r8], 0
    je %%idle
    record EVENT_ACCESS
%%idle:
%endmacro

%macro read_tsc 0
    rdtsc
    shl rdx, 32
    or rax, rdx
%endmacro

%macro jump_unless_updated 1
    mov r10, dr1
    cmp r10, [odd_core]
    je %%counts
    cmp qword [odd_core], -1
    jne %1
%%counts:
    mov r10, [revisions + 8 * r10]
    cmp r10, [since]
    jb %1
%endmacro

on_rdmsr:
    record_if_core_is_loading
    cmp ecx, MSR_REVISION
    jne .other
    mov eax, [revisions + 8 * r8]
    mov edx, [revisions + 8 * r8 + 4]
    iretq
.other:
    rdmsr
    cmp ecx, MSR_PLATFORM_ID
    cmove edx, [platform]
    iretq

on_wrmsr:
    record_if_core_is_loading
    cmp ecx, MSR_REVISION
    jne .other
    iretq
.other:
    cmp ecx, [load_msr]
    je .load
    wrmsr
    ; A CPU's first MSR access sets its GS base. Note its APIC ID and core then.
    cmp ecx, MSR_GS_BASE
    jne .done
    mov r10, rbx
    mov eax, LEAF_X2APIC_ID
    xor ecx, ecx
    cpuid
    mov dr0, rdx
    mov ecx, [thread_bits]
    shr edx, cl
    mov dr1, rdx
    mov rbx, r10
    record EVENT_STARTED
.done:
    iretq
.load:
    inc byte [loading + r8]
    record EVENT_LOADING
    shl rdx, 32
    lea r10, [rax + rdx]
    mov [events + r9 + 8], r10
    add r10, [revision_offset]
    mov r10d, [r10]
    read_tsc
    mov r11, [load_ticks]
    add r11, rax
    cmp byte [has_causes], 0
    jne .planted
.busy:
    pause
    read_tsc
    cmp rax, r11
    jb .busy
    mov edx, [revision_half]
    mov [revisions + 8 * r8 + rdx], r10d
    dec byte [loading + r8]
    record EVENT_LOADED
    iretq
.planted:
    ; The lock is kept by arithmetic, so that QEMU's turns add nothing to the wait. Cores take it
    ; in small slices, so all that want it are done with it when the last is.
    mov r11, rax
    mov ecx, [core_bits]
    mov r9, r8
    shr r9, cl
    mov rax, [lock_free_at + 8 * r9]
.queue:
    mov rdx, rax
    cmp rdx, r11
    cmovb rdx, r11
    mov rcx, [locked_ticks]
    add rcx, rdx
    lock cmpxchg [lock_free_at + 8 * r9], rcx
    jne .queue
.share:
    pause
    read_tsc
    mov r11, [lock_free_at + 8 * r9]
    cmp rax, r11
    jb .share
    add r11, [load_ticks]
    sub r11, [locked_ticks]
    cmp r8, [straggler]
    jne .busy
    add r11, [straggler_ticks]
    jmp .busy

%macro clear_lost_bits 2
    mov r10d, [lost_bits + r9 + %2]
    not r10d
    and %1, r10d
%endmacro

; hardware_cpuid still has the leaf in EDI and the subleaf in ESI, and needs R8.
on_cpuid:
    cpuid
    jump_unless_updated .done
    cmp edi, LEAVES
    jae .done
    test esi, esi
    jnz .done
    imul r9d, edi, 16
    clear_lost_bits eax, 0
    clear_lost_bits ebx, 4
    clear_lost_bits ecx, 8
    clear_lost_bits edx, 12
.done:
    iretq

; The table of probes points at these, 16 bytes apart, in place of the loops. EDI is the count.
align 16
slowed_loops:
%assign slot 0
%rep LOOPS
    mov r9, [loops + 8 * slot]
    jmp on_loop
    align 16
%assign slot slot + 1
%endrep

on_loop:
    jump_unless_updated .run
    imul edi, [slowdown]
.run:
    jmp r9

; A form's row points at a stub, which pushes the address of its own code and comes here. R15D is
; the count of turns. R10 and R11 are no part of a result.
on_slow_form:
    jump_unless_updated .run
    imul r15d, [slowdown]
.run:
    ret

%macro run_check_and 1+
    pop r11
    call r11
    pushfq
    jump_unless_updated %%done
    %1
%%done:
    popfq
    ret
%endmacro

on_wrong_integer:
    run_check_and xor rax, 1
on_wrong_vector:
    run_check_and pxor xmm0, [one_bit]
on_stuck_form:
    run_check_and or rax, -1

align 16
one_bit:
    dq 1, 0
form_stubs:
