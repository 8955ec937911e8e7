; The Multiboot 1 and 2 headers, and the entry that both name.

%include "kernel/cpu/symbols.inc"

extern image_file_end, image_end

%define offset(symbol) (symbol - $$)
%define linked(symbol) (LINK_ADDRESS + offset(symbol))

V1_MAGIC equ 0x1BADB002
; Page-aligned modules, a memory map, a video mode, and load addresses in the header.
V1_FLAGS equ 0x00010007
V2_MAGIC equ 0xE85250D6
TAG_OPTIONAL equ 1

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

section .head progbits alloc exec nowrite align=4096

v1_header:
    dd V1_MAGIC, V1_FLAGS, -(V1_MAGIC + V1_FLAGS)
    dd linked(v1_header), LINK_ADDRESS, linked(image_file_end), linked(image_end)
    dd linked(entry)
    ; Any framebuffer. Without a request Limine assumes text mode, and refuses that under UEFI.
    dd 0, 0, 0, 0

align 8, db 0
v2_header:
    dd V2_MAGIC, 0, .end - v2_header, 0x100000000 - V2_MAGIC - (.end - v2_header)
    ; Load addresses, and the entry.
    tag 2, 0, linked(v2_header), LINK_ADDRESS, linked(image_file_end), linked(image_end)
    tag 3, 0, linked(entry)
    ; VGA text will do; so will any framebuffer, or no screen at all.
    tag 4, TAG_OPTIONAL, 2
    tag 5, TAG_OPTIONAL, 0, 0, 0
    ; Relocatable: any page below 4 GiB. The lowest, since Limine puts modules only above the image,
    ; but past the link address, so that every such boot exercises the relocation.
    tag 10, TAG_OPTIONAL, 2 * LINK_ADDRESS, 0xFFFFFFFF, 4096, 1
    tag 0, 0
.end:

bits 32
function entry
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

%include "boot/long_mode.inc"
