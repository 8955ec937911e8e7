#include "kernel/lib/crc32.h"

#define REVERSED_POLYNOMIAL 0xEDB88320U

uint32_t crc32_add(uint32_t crc, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (unsigned bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (REVERSED_POLYNOMIAL & -(crc & 1));
    }
    return ~crc;
}
