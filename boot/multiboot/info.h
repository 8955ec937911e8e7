/* The adapter for Multiboot 1 and 2 loaders. */
#pragma once

#include "boot/boot_info.h"

#define MULTIBOOT_1_MAGIC 0x2BADB002
#define MULTIBOOT_2_MAGIC 0x36D76289

/* `info` is zeroed but for its `image`. What goes wrong is left in its `problem`. */
void multiboot_parse(physical_reader read, uint32_t magic, uint32_t address,
                     struct boot_info *info);
