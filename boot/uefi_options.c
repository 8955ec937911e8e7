#include "boot/uefi_options.h"

#include "boot/unicode.h"
#include "kernel/string.h"

#define UTF8_MARK "\xEF\xBB\xBF"

enum {
    FILE_LIMIT = 16384,
    UTF16_MARK = 0xFEFF,
    UTF16_MARK_SWAPPED = 0xFFFE,
};

static char decoded[FILE_LIMIT + 2];

static struct text decode(struct bytes raw)
{
    struct text text = text_in(decoded, sizeof(decoded));
    bool big_endian =
        bytes_u16(raw, 0) == UTF16_MARK_SWAPPED || (!bytes_u8(raw, 0) && bytes_u8(raw, 1));
    bool little_endian = bytes_u16(raw, 0) == UTF16_MARK || (raw.size >= 2 && !bytes_u8(raw, 1));
    if (big_endian || little_endian)
        unicode_add_utf16(&text, raw, big_endian);
    else
        text_add(&text, "%.*s", (int)smaller(raw.size, sizeof(decoded)), (const char *)raw.data);
    return text;
}

static const char *without_mark(const struct text *text)
{
    struct word all = {text->data, text->length};
    word_strip(&all, UTF8_MARK);
    return all.text;
}

void uefi_options_add_file(struct boot_info *info, struct bytes file)
{
    struct text text = decode(file);
    if (text.length > FILE_LIMIT) {
        boot_info_fail(info, "option", UEFI_OPTIONS_FILE " is longer than %u bytes", FILE_LIMIT);
        return;
    }
    char *start = decoded + (without_mark(&text) - decoded);
    bool in_comment = false;
    for (char *next = start; *next; next++) {
        if (*next == '\r' || *next == '\n')
            in_comment = false;
        else if (*next == '#' && (next == start || (uint8_t)next[-1] <= ' '))
            in_comment = true;
        if (in_comment)
            *next = ' ';
    }
    boot_info_add_options(info, start);
}

void uefi_options_add_load_options(struct boot_info *info, struct bytes load_options)
{
    struct text text = decode(load_options);
    bool has_option = false;
    bool plain = true;
    for (size_t i = 0; i < text.length; i++) {
        has_option |= decoded[i] == '=';
        plain &= decoded[i] >= ' ' && decoded[i] <= '~';
    }
    if (has_option || plain)
        boot_info_add_options(info, options_skip_path(without_mark(&text)));
}
