; The two entries of Linux's x86 boot protocol: 32-bit at the image's start, and 64-bit at 0x200.
; Both get the address of boot_params in ESI or RSI. Unlike Multiboot, it leaves .bss uncleared.

%include "kernel/cpu/symbols.inc"

extern image_file_end, image_end

%define offset(symbol) (symbol - $$)

; Four bytes of boot_params that are meant for this.
SCRATCH equ 0x1E4

section .head progbits alloc exec nowrite align=4096

bits 32
function entry
    cli
    cld
    lea esp, [esi + SCRATCH + 4]
    call .here
.here:
    pop ebp
    sub ebp, offset(.here)
    lea edi, [ebp + offset(image_file_end)]
    lea ecx, [ebp + offset(image_end)]
    sub ecx, edi
    xor eax, eax
    rep stosb
    jmp enter_long_mode

    times 0x200 - offset($) int3

; kexec comes here, with only Linux's memory mapped, and may have put everything above 4 GiB.
bits 64
    cli
    cld
    lea rdi, [rel image_file_end]
    lea rcx, [rel image_end]
    sub rcx, rdi
    xor eax, eax
    rep stosb
    jmp relocate_and_start

%include "boot/long_mode.inc"
