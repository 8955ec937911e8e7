/* CRC-32 for log records, and SHA-256 to identify an update. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernel/lib/bytes.h"

/* zlib's CRC-32. Start with 0, or continue from an earlier result. */
uint32_t crc32_add(uint32_t crc, const void *data, size_t size);

struct sha256 {
    char hex[65];
};

struct sha256 sha256_of(struct bytes message);
