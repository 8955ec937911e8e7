#pragma once

#include "boot/boot_info.h"

/*
 * Fills `free_memory` from UEFI's last memory map, whose descriptors are `step` bytes apart.
 * `image` and the modules must be known already.
 */
void uefi_memory_take(struct bytes map, size_t step, struct boot_info *info);
