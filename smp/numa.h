/* Memory for each CPU from its own NUMA node, as an operating system would give it. */
#pragma once

#include "kernel/firmware/acpi.h"

struct numa_block {
    uint8_t *data; /* page-aligned and not cleared */
    size_t size;
};

/* Without an SRAT, firmware says that all memory is equally near. */
void numa_open(const struct acpi *acpi);

/*
 * Gives a block for each CPU, by index. Both sizes are whole pages. Where memory is short, blocks
 * are halved, down to `least`; below that the boot is aborted with an error that names `purpose`.
 */
struct numa_block *numa_allocate(size_t wanted, size_t least, const char *purpose);
