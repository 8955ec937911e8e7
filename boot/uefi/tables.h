/* UEFI's memory map and configuration table, which GRUB also passes on. */
#pragma once

#include "boot/boot_info.h"

/*
 * Fills `free_memory` from UEFI's last memory map, whose descriptors are `step` bytes apart.
 * `image` and the modules must be known already.
 */
void uefi_memory_take(struct bytes map, size_t step, struct boot_info *info);

/* Fills in `rsdp` and `smbios`, where they are 0, from UEFI's configuration table. */
void uefi_tables_find(physical_reader read, struct boot_info *info);
