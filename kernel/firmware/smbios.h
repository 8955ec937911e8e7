/* The machine's name and firmware version. Serial numbers and UUIDs are never read. */
#pragma once

#include "kernel/lib/bytes.h"

/* Trimmed, and empty where unknown. */
struct smbios_names {
    char maker[65];
    char product[65];
    char firmware_maker[65];
    char firmware_version[65];
};

/* `entry_point` is the loader's pointer, version 2 or 3. With 0, BIOS memory is searched. */
void smbios_read(physical_reader read, uint64_t entry_point, struct smbios_names *names);
