#pragma once

#include "boot/boot_info.h"

/* Fills in `rsdp` and `smbios`, where they are 0, from UEFI's configuration table. */
void uefi_tables_find(physical_reader read, struct boot_info *info);
