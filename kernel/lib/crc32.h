#pragma once

#include <stddef.h>
#include <stdint.h>

/* zlib's CRC-32. Start with 0, or continue from an earlier result. */
uint32_t crc32_add(uint32_t crc, const void *data, size_t size);
