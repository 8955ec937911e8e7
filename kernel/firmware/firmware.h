/* What the readers of firmware's tables have in common. */
#pragma once

#include "kernel/lib/bytes.h"

enum {
    BIOS_ROM_START = 0xF0000,
    BIOS_ROM_SIZE = 0x10000,
    FIRMWARE_SEARCH_STEP = 16,
};

/* Empty for a range that no physical address can have, or that cannot be mapped. */
struct bytes firmware_read(physical_reader read, uint64_t address, size_t size);

bool firmware_has_signature(struct bytes range, const char *signature);

/* Whether the first `size` bytes exist and add up to 0. */
bool firmware_checksum_ok(struct bytes range, size_t size);

/* The address of the Extended BIOS Data Area, or 0. */
uint64_t firmware_ebda(physical_reader read);

/*
 * The first 16-byte step from `start` at which `accept` holds, or 0; so address 0 is never found.
 * `accept` sees the bytes from there to the end of the area.
 */
uint64_t firmware_search(physical_reader read, uint64_t start, size_t size,
                         bool (*accept)(struct bytes candidate));

/* Copies a name up to its NUL, trimmed, cut to fit, and with '?' for all but printable ASCII. */
void firmware_copy_name(char *name, size_t capacity, struct bytes source);
