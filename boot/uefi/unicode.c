/* Converts between UEFI's UTF-16 and the kernel's UTF-8, within the basic plane. */
#include "boot/uefi/options.h"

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

static bool is_continuation(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static uint16_t take_character(const char **text)
{
    const char *next = *text;
    uint8_t lead = (uint8_t)next[0];
    if ((lead & 0xE0) == 0xC0 && lead >= 0xC2 && is_continuation(next[1])) {
        *text += 2;
        return (uint16_t)((lead & 0x1F) << 6 | (next[1] & 0x3F));
    }
    if ((lead & 0xF0) == 0xE0 && is_continuation(next[1]) && is_continuation(next[2])) {
        *text += 3;
        return (uint16_t)((lead & 0x0F) << 12 | (next[1] & 0x3F) << 6 | (next[2] & 0x3F));
    }
    *text += 1;
    return lead;
}

size_t unicode_to_utf16(const char *text, uint16_t *units, size_t capacity)
{
    size_t count = 0;
    while (*text && count + 1 < capacity)
        units[count++] = take_character(&text);
    units[count] = 0;
    return count;
}
