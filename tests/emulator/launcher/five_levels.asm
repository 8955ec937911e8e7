; CR4.LA57 changes only with paging off, and paging goes off only in compatibility mode.

%include "kernel/cpu/symbols.inc"
%include "kernel/cpu/x86.inc"

EFER_NO_EXECUTE equ 0x800

default rel
section .text
bits 64

; Takes the root table in RDI. It, this code and the stack lie below 4 GiB.
function strict_paging_switch
    push rbx
    push rbp
    push r12
    push r13
    push r14
    push r15
    lea rax, [gdt]
    push rax
    push word gdt.end - gdt - 1
    lgdt [rsp]
    add rsp, 10
    mov eax, SELECTOR_DATA
    mov ss, eax
    lea rsi, [.long_mode]
    lea rax, [.compatibility_mode]
    push SELECTOR_CODE32
    push rax
    retfq
bits 32
.compatibility_mode:
    mov eax, CR0_PROTECTED
    mov cr0, eax
    mov eax, cr4
    or eax, CR4_FIVE_LEVELS | CR4_GLOBAL_PAGES
    mov cr4, eax
    mov cr3, edi
    mov ecx, MSR_EFER
    rdmsr
    or eax, EFER_NO_EXECUTE
    wrmsr
    mov eax, CR0_RUNNING
    mov cr0, eax
    push SELECTOR_CODE
    push esi
    retf
bits 64
.long_mode:
    mov esp, esp
    pop r15
    pop r14
    pop r13
    pop r12
    pop rbp
    pop rbx
    ret

align 8, db 0
gdt:
    dq 0, SEGMENT_CODE, SEGMENT_DATA, SEGMENT_CODE32
.end:
