/* Reads options from ucodebench.conf and from the load options, in any encoding. */
#include "boot/uefi/options.h"

#define UTF8_MARK "\xEF\xBB\xBF"

enum {
    FILE_LIMIT = 16384,
    UTF16_MARK = 0xFEFF,
    UTF16_MARK_SWAPPED = 0xFFFE,
};

/* UEFI Specification, "Load Options" and "Generic Device Path Structures". */
enum {
    ENTRY_PATH_SIZE = 4,
    ENTRY_DESCRIPTION = 6,
    ENTRY_KNOWN_ATTRIBUTES = 0x1F0B,
    NODE_SIZE = 2,
    NODE_HEAD_SIZE = 4,
    NODE_END_OF_PATH = 0x0004FF7F,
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
    bool quoted = false;
    for (char *next = start; *next; next++) {
        if (*next == '\r' || *next == '\n')
            in_comment = quoted = false;
        else if (*next == '"')
            quoted = !quoted;
        else if (*next == '#' && !quoted && (next == start || (uint8_t)next[-1] <= ' '))
            in_comment = true;
        if (in_comment)
            *next = ' ';
    }
    boot_info_add_options(info, start);
}

/*
 * Some Dell firmware passes the whole boot entry, not just the data at its end. Linux allows for
 * that too, in efi_apply_loadoptions_quirk.
 */
static struct bytes without_boot_entry(struct bytes given)
{
    if (bytes_u32(given, 0) & ~(uint32_t)ENTRY_KNOWN_ATTRIBUTES)
        return given;
    size_t at = ENTRY_DESCRIPTION;
    while (bytes_u16(given, at))
        at += 2;
    at += 2;
    size_t end = at + bytes_u16(given, ENTRY_PATH_SIZE);
    while (at + NODE_HEAD_SIZE < end && bytes_u16(given, at + NODE_SIZE) >= NODE_HEAD_SIZE)
        at += bytes_u16(given, at + NODE_SIZE);
    if (at + NODE_HEAD_SIZE != end || bytes_u32(given, at) != NODE_END_OF_PATH)
        return given;
    return bytes_from(given, end);
}

static bool starts_as_option(struct word word)
{
    word = word_unquoted(word);
    size_t letters = 0;
    while (letters < word.length && word.text[letters] >= 'a' && word.text[letters] <= 'z')
        letters++;
    return letters >= 2 && letters < word.length && word.text[letters] == '=';
}

/* Binary data can hold an = by chance, but hardly behind a name. */
static bool is_text(const char *line)
{
    bool printable = true;
    for (struct word word; word_next(&line, &word);) {
        if (starts_as_option(word))
            return true;
        for (size_t i = 0; i < word.length; i++)
            printable &= word.text[i] >= ' ' && word.text[i] <= '~';
    }
    return printable;
}

void uefi_options_add_load_options(struct boot_info *info, struct bytes load_options)
{
    struct text text = decode(without_boot_entry(load_options));
    if (is_text(without_mark(&text)))
        boot_info_add_options(info, cmdline_skip_path(without_mark(&text)));
}
