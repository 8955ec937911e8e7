#include "boot/unicode.h"

static void put_continuation(struct text *text, unsigned bits)
{
    text_put(text, (char)(0x80 | (bits & 0x3F)));
}

void unicode_add_utf16(struct text *text, struct bytes units, bool big_endian)
{
    for (size_t at = 0; bytes_u16(units, at); at += 2) {
        unsigned unit = big_endian ? __builtin_bswap16(bytes_u16(units, at)) : bytes_u16(units, at);
        if (unit < 0x80) {
            text_put(text, (char)unit);
            continue;
        }
        if (unit < 0x800) {
            text_put(text, (char)(0xC0 | unit >> 6));
        } else {
            text_put(text, (char)(0xE0 | unit >> 12));
            put_continuation(text, unit >> 6);
        }
        put_continuation(text, unit);
    }
}

size_t unicode_to_utf16(const char *text, uint16_t *units, size_t capacity)
{
    size_t count = 0;
    while (*text && count + 1 < capacity) {
        unsigned unit = (uint8_t)*text++;
        if (unit >= 0xC0) {
            unit &= 0x1F;
            while ((*text & 0xC0) == 0x80)
                unit = unit << 6 | (*text++ & 0x3F);
        }
        units[count++] = (uint16_t)unit;
    }
    units[count] = 0;
    return count;
}
