; From a loader's 32-bit mode to C, at whatever address the image was put. An adapter's entry.asm
; includes this in the image's first section, and jumps to one of its two labels. Both end in
; loader_main(EDI, RSI, the image's start, its end).

%include "kernel/cpu/x86.inc"

extern image_end, relocations_start, relocations_end, loader_main

PAGE equ 4096
PRESENT_WRITABLE equ 0x03
LARGE equ 0x80
MAPPED_GIB equ 4
CPUID_LONG_MODE equ 1 << 29
RELOCATION_SIZE equ 24
COM1 equ 0x3F8
VGA_TEXT equ 0xB8000

; With the image's address in EBP, and its .bss cleared.
bits 32
enter_long_mode:
    lea esp, [ebp + offset(stack_top)]
    mov eax, 0x80000001
    cpuid
    test edx, CPUID_LONG_MODE
    jz no_long_mode

    lea ebx, [ebp + offset(page_tables)]
    lea eax, [ebx + PAGE + PRESENT_WRITABLE]
    mov [ebx], eax
    ; The same again from 512 GiB, so that address 0 can be read through a pointer that is not NULL.
    mov [ebx + 8], eax
    xor ecx, ecx
.directory:
    add eax, PAGE
    mov [ebx + PAGE + 8 * ecx], eax
    inc ecx
    cmp ecx, MAPPED_GIB
    jb .directory
    mov eax, LARGE | PRESENT_WRITABLE
    lea edx, [ebx + 2 * PAGE]
.large_page:
    mov [edx], eax
    add edx, 8
    add eax, 2 << 20
    jnc .large_page

    mov cr3, ebx
    mov eax, CR4_PAE
    mov cr4, eax
    mov ecx, MSR_EFER
    rdmsr
    or eax, EFER_LONG_MODE
    wrmsr
    lea eax, [ebp + offset(gdt)]
    push eax
    push dword (gdt.end - gdt - 1) << 16
    lgdt [esp + 2]
    mov eax, CR0_RUNNING
    mov cr0, eax
    lea eax, [ebp + offset(long_mode)]
    push SELECTOR_CODE
    push eax
    retf

no_long_mode:
    lea esi, [ebp + offset(.message)]
    mov edi, VGA_TEXT
    mov ah, 0x07
.character:
    mov dx, COM1 + 5
    mov ecx, 100000
.busy:
    in al, dx
    test al, 0x20
    loopz .busy
    lodsb
    stosw
    mov dx, COM1
    out dx, al
    cmp al, 10
    jne .character
.halt:
    hlt
    jmp .halt
.message:
    db "ucodebench needs a 64-bit CPU.", 13, 10

bits 64
default rel
long_mode:
    ; The upper halves of registers are undefined after a change of mode.
    mov edi, edi
    mov esi, esi
; For a CPU that is in long mode already.
relocate_and_start:
    lea rsp, [stack_top]
    lea rdx, [$$]
    lea r8, [rdx - LINK_ADDRESS]

    ; The Makefile has checked that every relocation is R_X86_64_RELATIVE.
    lea r9, [relocations_start]
    lea r10, [relocations_end]
.relocate:
    cmp r9, r10
    jae .relocated
    mov rax, [r9 + 16]
    add rax, r8
    mov rcx, [r9]
    mov [rcx + r8], rax
    add r9, RELOCATION_SIZE
    jmp .relocate
.relocated:
    lea rcx, [image_end]
    call loader_main

align 8, db 0
gdt:
    dq 0, SEGMENT_CODE
.end:

section .bss align=4096
page_tables:
    resb (2 + MAPPED_GIB) * PAGE
    resb 0x10000
stack_top:
