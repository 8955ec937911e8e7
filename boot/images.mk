# The kernel images.

SOURCES := $(sort $(wildcard boot/*.c kernel/*.c smp/*.c ucode/*.c l1tf/*.c))
# Files that only make sense on bare hardware. Host tests link tests/fake/ in their place.
BARE_SOURCES := boot/multiboot_main.c $(wildcard boot/efi_*.c) kernel/descriptors.c \
	kernel/paging.c kernel/string.c smp/trampoline.c
