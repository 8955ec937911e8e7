; Entry points for exceptions and interrupts.

%include "kernel/cpu/symbols.inc"
%include "kernel/cpu/x86.inc"

default rel
bits 64

extern descriptors_on_exception

; The vectors for which the CPU pushes an error code: 8, 10 to 14, 17, 21, 29 and 30.
HAS_ERROR_CODE equ 0x60227D00
SAVED_REGISTERS equ 9

section .text

align EXCEPTION_STUB_SIZE
place traps_exception_stubs
%assign vector 0
%rep EXCEPTION_COUNT
%if !(HAS_ERROR_CODE >> vector & 1)
    push 0
%endif
    push vector
    jmp exception
align EXCEPTION_STUB_SIZE
%assign vector vector + 1
%endrep

; Seven words are on the aligned stack by now; nine more align it again for C.
exception:
    push rax
    push rcx
    push rdx
    push rsi
    push rdi
    push r8
    push r9
    push r10
    push r11
    cld
    lea rdi, [rsp + SAVED_REGISTERS * 8]
    call descriptors_on_exception
    pop r11
    pop r10
    pop r9
    pop r8
    pop rdi
    pop rsi
    pop rdx
    pop rcx
    pop rax
    add rsp, 16
; An interrupt only ends hardware_sleep, whose caller acknowledges it.
place traps_ignore_interrupt
    iretq

; FS and GS stay as they are: loading GS would clear the pointer to this CPU's state.
function traps_load_tables
    cli
    lgdt [rdi]
    mov eax, SELECTOR_DATA
    mov ds, eax
    mov es, eax
    mov ss, eax
    lidt [rsi]
    pop rax
    push SELECTOR_CODE
    push rax
    retfq
