; The least that `qemu -kernel` can run: a Multiboot image that exits with a pass.

bits 32
org 0x100000

MAGIC equ 0x1BADB002
HAS_ADDRESSES equ 0x10000

header:
    dd MAGIC, HAS_ADDRESSES, -(MAGIC + HAS_ADDRESSES), header, header, 0, 0, entry
entry:
    mov al, 0x10
    out 0xF4, al
    hlt
