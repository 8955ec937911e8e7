/*
 * A UEFI application for tests, never shipped. It makes OVMF behave like awkward firmware, then
 * starts \ucodebench.efi. Each file in \quirks turns on the quirk of its name. What the launcher
 * sees goes to QEMU's debug port, a line at a time.
 */
#pragma once

#include <efi.h>
#include <efilib.h>
#include <stdbool.h>

struct map {
    UINTN size, key, step;
    UINT32 version;
    _Alignas(8) UINT8 descriptors[96 * 1024];
};

/* Declares `range`. */
#define FOR_EACH_RANGE(start, size, step)                                                          \
    for (EFI_MEMORY_DESCRIPTOR *range = (void *)(start);                                           \
         (UINT8 *)range < (UINT8 *)(start) + (size); range = NextMemoryDescriptor(range, step))

/*
 * For after ExitBootServices. Moves to five-level page tables in which free memory is absent, all
 * pages are global, the code of the two images is read-only, and nothing else can be run.
 */
void strict_paging_start(const struct map *map, const UINT8 *application);
