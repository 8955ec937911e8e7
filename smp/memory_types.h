#pragma once

#include <stdbool.h>

/*
 * Warns of CPUs whose MTRRs or PAT differ from the boot CPU's, which can make a load crawl. In a
 * virtual machine it is only a note: they govern no real cache, and QEMU's INIT clears the MTRRs.
 */
void memory_types_compare(bool is_virtual);
