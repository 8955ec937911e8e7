/* Builds what a Multiboot loader hands over, as one image to be put at LOADER_BASE. */
#pragma once

#include "tests/support/firmware_tables.h"

enum {
    LOADER_BASE = 0x10000,
    /* Both loaders report RAM below 639 KiB and from 1 to 128 MiB, with a reserved hole in it. */
    LOADER_HOLE = 0x4000000,
    LOADER_HOLE_SIZE = 0x100000,
    /* They give one module, named "update.bin", at the very top of it. */
    LOADER_MODULE = 0x7FFE000,
    LOADER_MODULE_SIZE = 0x1234,
};

void loader_multiboot_1(struct table *image, const char *command_line);

void loader_multiboot_2(struct table *image, const char *command_line);
/* Adds a tag before the end tag, and returns the offset of its body. */
size_t loader_tag(struct table *image, uint32_t type, const void *body, size_t size);

/* boot_params with a command line, two E820 entries, an initrd and kexec's data for UEFI. */
void loader_linux(struct table *image, const char *command_line);
