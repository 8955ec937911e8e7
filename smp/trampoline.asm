; Runs from a copy at the start of a page below 1 MiB, on all APs at once. Until an AP has a stack,
; it writes only values that every AP would write alike.

%include "kernel/cpu/symbols.inc"
%include "kernel/cpu/x86.inc"
%include "smp/trampoline.inc"

%define at(label) ((label) - trampoline_code)

section .rodata align=16

bits 16
place trampoline_code
    jmp real_mode
    times TRAMPOLINE_LONG_MODE_START - at($) db 0

; The ACPI mailbox enters here, on firmware's identity map.
bits 64
    cli
    lea rbx, [rel trampoline_code]
    mov rax, [rbx + TRAMPOLINE_CR3]
    mov cr3, rax
long_mode:
    mov ebx, ebx ; the upper half is undefined after a change of mode
    cld
    mov eax, 1
    lock xadd [rbx + at(stacks_taken)], eax
    cmp eax, [rbx + TRAMPOLINE_STACK_COUNT]
    jae .no_stack
    inc eax
    imul rsp, rax, TRAMPOLINE_STACK_SIZE
    add rsp, [rbx + TRAMPOLINE_STACKS]
    call [rbx + TRAMPOLINE_ENTRY]
.no_stack:
    hlt
    jmp .no_stack

bits 16
real_mode:
    cli
    mov ax, cs
    mov ds, ax
    movzx ebx, ax
    shl ebx, 4
    lea eax, [ebx + at(gdt)]
    mov [at(gdt_pointer) + 2], eax
    lea eax, [ebx + at(protected_mode)]
    mov [at(to_protected_mode)], eax
    lea eax, [ebx + at(long_mode)]
    mov [at(to_long_mode)], eax
    o32 lgdt [at(gdt_pointer)]
    ; This clears CD and NW too, which INIT leaves as they were.
    mov eax, CR0_PROTECTED
    mov cr0, eax
    o32 jmp far [at(to_protected_mode)]

bits 32
protected_mode:
    mov eax, SELECTOR_DATA
    mov ds, eax
    mov es, eax
    mov ss, eax
    mov eax, [ebx + TRAMPOLINE_CR4]
    mov cr4, eax
    mov eax, [ebx + TRAMPOLINE_CR3]
    mov cr3, eax
    mov ecx, MSR_EFER
    rdmsr
    or eax, EFER_LONG_MODE
    wrmsr
    mov eax, CR0_RUNNING
    mov cr0, eax
    jmp far [ebx + at(to_long_mode)]

; Apart from the code: a write to a line that other CPUs are running would stall them all.
align 128, db 0
gdt:
    dq 0, SEGMENT_CODE, SEGMENT_DATA, SEGMENT_CODE32
gdt_pointer:
    dw $ - gdt - 1
    dd 0
align 8, db 0
to_protected_mode:
    dd 0, SELECTOR_CODE32
to_long_mode:
    dd 0, SELECTOR_CODE
stacks_taken:
    dd 0

place trampoline_code_size
    dd at($)
