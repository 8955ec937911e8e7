; From a Multiboot loader's 32-bit mode to C, at whatever address the image was put.

%include "kernel/cpu/symbols.inc"
%include "kernel/cpu/x86.inc"

extern image_file_end, image_end, relocations_start, relocations_end, multiboot_main

%define offset(symbol) (symbol - $$)
%define linked(symbol) (LINK_ADDRESS + offset(symbol))

V1_MAGIC equ 0x1BADB002
; Page-aligned modules, a memory map, and load addresses in the header.
V1_FLAGS equ 0x00010003
V2_MAGIC equ 0xE85250D6
TAG_OPTIONAL equ 1
PAGE equ 4096
PRESENT_WRITABLE equ 0x03
LARGE equ 0x80
MAPPED_GIB equ 4
CPUID_LONG_MODE equ 1 << 29
RELOCATION_SIZE equ 24
COM1 equ 0x3F8
VGA_TEXT equ 0xB8000

; A tag of the Multiboot 2 header: type, flags and 32-bit fields.
%macro tag 2-*
align 8, db 0
    dw %1, %2
    dd 4 * %0
%rep %0 - 2
    dd %3
%rotate 1
%endrep
%endmacro

section .multiboot progbits alloc exec nowrite align=4096

v1_header:
    dd V1_MAGIC, V1_FLAGS, -(V1_MAGIC + V1_FLAGS)
    dd linked(v1_header), LINK_ADDRESS, linked(image_file_end), linked(image_end)
    dd linked(multiboot_entry)

align 8, db 0
v2_header:
    dd V2_MAGIC, 0, .end - v2_header, 0x100000000 - V2_MAGIC - (.end - v2_header)
    ; Load addresses, and the entry.
    tag 2, 0, linked(v2_header), LINK_ADDRESS, linked(image_file_end), linked(image_end)
    tag 3, 0, linked(multiboot_entry)
    ; VGA text will do; so will any framebuffer, or no screen at all.
    tag 4, TAG_OPTIONAL, 2
    tag 5, TAG_OPTIONAL, 0, 0, 0
    ; Relocatable: any page from the link address up to 4 GiB, the highest preferred.
    tag 10, TAG_OPTIONAL, LINK_ADDRESS, 0xFFFFFFFF, PAGE, 2
    tag 0, 0
.end:

bits 32
function multiboot_entry
    cli
    cld
    mov edi, eax
    mov esi, ebx
    ; There is no stack yet, so the first word of the loader's information stands in for one.
    mov edx, [esi]
    lea esp, [esi + 4]
    call .here
.here:
    pop ebp
    mov [esi], edx
    sub ebp, offset(.here)
    lea esp, [ebp + offset(stack_top)]

    mov eax, 0x80000001
    cpuid
    test edx, CPUID_LONG_MODE
    jz no_long_mode

    lea ebx, [ebp + offset(page_tables)]
    lea eax, [ebx + PAGE + PRESENT_WRITABLE]
    mov [ebx], eax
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
    call multiboot_main

align 8, db 0
gdt:
    dq 0, SEGMENT_CODE
.end:

section .bss align=4096
page_tables:
    resb (2 + MAPPED_GIB) * PAGE
    resb 0x10000
stack_top:
