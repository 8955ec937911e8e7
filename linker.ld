/* The flat images. They relocate themselves; `qemu -kernel` puts the .bin at LINK_ADDRESS. */

ENTRY(entry)

SECTIONS
{
    . = LINK_ADDRESS;
    .text : {
        KEEP(*(.head))
        *(.text.privileged)
        *(.text .text.*)
    }
    .rodata : { *(.rodata .rodata.*) }
    .rela.dyn : ALIGN(8) {
        relocations_start = .;
        *(.rela.*)
        relocations_end = .;
    }
    .dynamic : { *(.dynamic) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.hash : { *(.gnu.hash) }

    /* A write to a page that holds code would make CPUs, and emulators, flush it. */
    .data : ALIGN(4096) {
        *(.data .data.* .got .got.*)
        image_file_end = .;
    }
    .bss : ALIGN(4096) {
        *(.bss .bss.* COMMON)
        image_end = .;
    }

    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}
