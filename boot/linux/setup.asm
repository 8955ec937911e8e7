; The bzImage: a setup header as in Linux's Documentation/arch/x86/boot.rst, real-mode code for the
; loaders that start there (QEMU, PXELINUX), and then the flat image. PAYLOAD names its file, and
; MEMORY_SIZE is what it needs with its .bss.

%include "kernel/cpu/x86.inc"

SECTOR equ 512
SETUP_SECTORS equ 9
LOADED_HIGH equ 1
; A 64-bit entry; anywhere above 4 GiB; XLF_EFI_KEXEC, without which kexec-tools passes none of
; UEFI's tables on; with five-level paging too.
EXTENDED_FLAGS equ 0x73

; Offsets in boot_params, which is this very segment.
E820_COUNT equ 0x1E8
E820_TABLE equ 0x2D0
E820_ENTRY_SIZE equ 20
E820_LIMIT equ 128
E820_MAGIC equ 0x534D4150

%define at(offset) times (offset) - ($ - $$) db 0

bits 16
    at(0x1F1)
    db SETUP_SECTORS
    dw 0
    dd (payload.end - payload) / 16
    at(0x1FA)
    dw 0xFFFF                   ; vid_mode: leave the screen as it is
    dw 0, 0xAA55
    jmp short header_end
    db "HdrS"
    dw 0x020D
    at(0x20E)
    dw version - $$ - SECTOR
    db 0, LOADED_HIGH
    dw 0
code32_start:
    dd 0x100000
    at(0x22C)
    dd 0x7FFFFFFF               ; initrd_addr_max
    dd 0x200000                 ; kernel_alignment
    db 1, 12                    ; relocatable_kernel, min_alignment
    dw EXTENDED_FLAGS
    dd 8191                     ; cmdline_size: more than we take, so that we refuse and nobody cuts
    at(0x258)
    dq 0x1000000                ; pref_address
    dd MEMORY_SIZE              ; init_size
    dd 0
header_end:
    jmp real_mode

    ; The rest of boot_params.
    at(0x1000)

; The loader has pointed DS, ES and the stack at this segment.
real_mode:
    cld
    xor ebx, ebx
    mov di, E820_TABLE
.next_range:
    mov eax, 0xE820
    mov ecx, E820_ENTRY_SIZE
    mov edx, E820_MAGIC
    push di
    int 0x15
    pop di
    jc .listed
    cmp eax, E820_MAGIC
    jne .listed
    add di, E820_ENTRY_SIZE
    inc byte [E820_COUNT]
    cmp byte [E820_COUNT], E820_LIMIT
    jae .listed
    test ebx, ebx
    jnz .next_range
.listed:
    ; A20, by the BIOS and by the chipset's port.
    mov ax, 0x2401
    int 0x15
    cli
    in al, 0x92
    or al, 2
    and al, ~1
    out 0x92, al

    mov esi, ds
    movzx esi, si
    shl esi, 4
    add [gdt_pointer + 2], esi
    add [to_protected_mode], esi
    o32 lgdt [gdt_pointer]
    mov eax, cr0
    or al, CR0_PROTECTED
    mov cr0, eax
    o32 jmp far [to_protected_mode]

bits 32
protected_mode:
    mov eax, SELECTOR_DATA
    mov ds, eax
    mov es, eax
    mov ss, eax
    jmp [esi + code32_start]

align 8, db 0
gdt:
    dq 0, SEGMENT_CODE32, SEGMENT_DATA
gdt_pointer:
    dw $ - gdt - 1
    dd gdt
to_protected_mode:
    dd protected_mode
    dw SELECTOR_CODE
version:
    db "ucodebench ", VERSION, 0

    at((1 + SETUP_SECTORS) * SECTOR)
payload:
    incbin PAYLOAD
    align 16, db 0
.end:
