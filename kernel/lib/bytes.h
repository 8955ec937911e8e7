/* Checked byte ranges and little-endian fields, at any alignment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(position) (UINT64_C(1) << (position))
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_hold(struct bytes range, size_t offset, size_t size)
{
    return offset <= range.size && size <= range.size - offset;
}

/* Empty if the part does not lie wholly inside the range. */
static inline struct bytes bytes_part(struct bytes range, size_t offset, size_t size)
{
    if (!range.data || !bytes_hold(range, offset, size))
        return (struct bytes){0};
    return (struct bytes){range.data + offset, size};
}

/* From `offset` to the end. */
static inline struct bytes bytes_from(struct bytes range, size_t offset)
{
    return bytes_part(range, offset, range.size - offset);
}

/* A field that passes the end of the range reads as 0. */
static inline uint64_t bytes_field(struct bytes range, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (range.data && bytes_hold(range, offset, size))
        __builtin_memcpy(&value, range.data + offset, size);
    return value;
}

static inline uint8_t bytes_u8(struct bytes range, size_t offset)
{
    return (uint8_t)bytes_field(range, offset, 1);
}

static inline uint16_t bytes_u16(struct bytes range, size_t offset)
{
    return (uint16_t)bytes_field(range, offset, 2);
}

static inline uint32_t bytes_u32(struct bytes range, size_t offset)
{
    return (uint32_t)bytes_field(range, offset, 4);
}

static inline uint64_t bytes_u64(struct bytes range, size_t offset)
{
    return bytes_field(range, offset, 8);
}

/* Bits high:low of a register, as the manuals write them. */
static inline uint32_t bit_field(uint64_t value, unsigned high, unsigned low)
{
    return (uint32_t)((value >> low) & (BIT(high - low + 1) - 1));
}

/* -1 for any other character. */
static inline int hex_digit(unsigned character)
{
    if (character >= '0' && character <= '9')
        return (int)(character - '0');
    unsigned lower = character | ('a' - 'A');
    return lower >= 'a' && lower <= 'f' ? (int)(lower - 'a' + 10) : -1;
}

static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Makes physical memory readable. The range is empty if it cannot be. */
typedef struct bytes (*physical_reader)(uint64_t address, size_t size);
