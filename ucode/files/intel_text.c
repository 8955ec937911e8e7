/* Reads Intel's microcode.dat: the binary format as hex dwords, with commas and comments. */
#include "ucode/files/source.h"

#include "kernel/lib/string.h"

#define END_OF_TEXT 0x10000 /* no UTF-16 unit */
#define BYTE_ORDER_MARK 0xfeff
#define NO_BREAK_SPACE 0xa0
#define DOS_END_OF_FILE 0x1a
#define HEADER_WORDS 12
#define WORD_DIGITS 8
#define WORD_LENGTH (2 + WORD_DIGITS)

/* Reads ASCII, UTF-8 or UTF-16 of either byte order, with any line ends. */
struct scanner {
    struct bytes bytes;
    size_t position;
    size_t unit; /* bytes in a character */
    bool big_endian;
    size_t line;
};

static struct scanner scanner_for(struct bytes bytes)
{
    uint8_t first = bytes_u8(bytes, 0);
    uint8_t second = bytes_u8(bytes, 1);
    bool little = bytes_u16(bytes, 0) == BYTE_ORDER_MARK || (bytes.size > 1 && first && !second);
    bool big = __builtin_bswap16(bytes_u16(bytes, 0)) == BYTE_ORDER_MARK || (!first && second);
    return (struct scanner){bytes, .unit = little || big ? 2 : 1, .big_endian = big, .line = 1};
}

static inline unsigned peek(const struct scanner *scanner, size_t ahead)
{
    size_t position = scanner->position + ahead * scanner->unit;
    if (!bytes_hold(scanner->bytes, position, scanner->unit))
        return END_OF_TEXT;
    if (scanner->unit == 1)
        return scanner->bytes.data[position];
    uint16_t unit = bytes_u16(scanner->bytes, position);
    return scanner->big_endian ? __builtin_bswap16(unit) : unit;
}

static void advance(struct scanner *scanner)
{
    unsigned character = peek(scanner, 0);
    if (character == END_OF_TEXT)
        return;
    scanner->position += scanner->unit;
    if (character == '\n' || (character == '\r' && peek(scanner, 0) != '\n'))
        scanner->line++;
}

static bool looking_at(const struct scanner *scanner, const char *text)
{
    for (size_t i = 0; text[i]; i++) {
        if (peek(scanner, i) != (uint8_t)text[i])
            return false;
    }
    return true;
}

static bool skip_text(struct scanner *scanner, const char *text)
{
    if (!looking_at(scanner, text))
        return false;
    scanner->position += strlen(text) * scanner->unit;
    return true;
}

static bool is_separator(unsigned character)
{
    return character == ',' || character == ' ' || (character >= '\t' && character <= '\r') ||
           character == BYTE_ORDER_MARK || character == NO_BREAK_SPACE ||
           character == DOS_END_OF_FILE;
}

/* Intel's licence lines start with a lone slash. False if a block comment never ends. */
static bool skip_comment(struct scanner *scanner)
{
    bool block = skip_text(scanner, "/*");
    for (unsigned next; (next = peek(scanner, 0)) != END_OF_TEXT; advance(scanner)) {
        if (block ? skip_text(scanner, "*/") : next == '\n' || next == '\r')
            return true;
    }
    return !block;
}

/* Stops at the next word, at the end, or at a comment that never ends. */
static void skip_filler(struct scanner *scanner)
{
    for (;;) {
        unsigned next = peek(scanner, 0);
        if (is_separator(next)) {
            advance(scanner);
        } else if (next == '/' || next == ';' || next == '#') {
            struct scanner after = *scanner;
            if (!skip_comment(&after))
                return;
            *scanner = after;
        } else if (next < 0x80 ||
                   !(skip_text(scanner, "\xef\xbb\xbf") || skip_text(scanner, "\xc2\xa0"))) {
            return; /* those two are UTF-8's byte order mark and no-break space */
        }
    }
}

static bool take_word(struct scanner *scanner, uint32_t *word)
{
    if (peek(scanner, 0) != '0' || (peek(scanner, 1) != 'x' && peek(scanner, 1) != 'X'))
        return false;
    *word = 0;
    for (size_t i = 2; i < WORD_LENGTH; i++) {
        int digit = hex_digit(peek(scanner, i));
        if (digit < 0)
            return false;
        *word = *word << 4 | (uint32_t)digit;
    }
    if (hex_digit(peek(scanner, WORD_LENGTH)) >= 0)
        return false;
    scanner->position += WORD_LENGTH * scanner->unit;
    return true;
}

enum detection intel_text_detect(struct bytes bytes)
{
    struct scanner scanner = scanner_for(bytes);
    while (is_separator(peek(&scanner, 0)) || looking_at(&scanner, "\xef\xbb\xbf")) {
        if (!skip_text(&scanner, "\xef\xbb\xbf"))
            advance(&scanner);
    }
    bool licensed = looking_at(&scanner, "/+++");
    skip_filler(&scanner);
    bool cut = looking_at(&scanner, "0x") && peek(&scanner, WORD_LENGTH - 1) == END_OF_TEXT;
    struct scanner second = scanner;
    uint32_t word;
    if (take_word(&scanner, &word) && word == 1)
        return DETECT_STRONG;

    /* With the first word damaged, three valid words still follow. */
    while (peek(&second, 0) != END_OF_TEXT && !is_separator(peek(&second, 0)))
        advance(&second);
    unsigned words = 0;
    for (skip_filler(&second); words < 3 && take_word(&second, &word); skip_filler(&second))
        words++;
    return licensed || cut || words == 3 ? DETECT_WEAK : DETECT_NONE;
}

bool intel_text_is_update(struct bytes bytes)
{
    struct scanner scanner = scanner_for(bytes);
    for (size_t i = 0; i <= HEADER_WORDS; i++) {
        uint32_t word;
        if (!take_word(&scanner, &word) || (i == 0 && word != 1))
            return false;
        /* Not comments: a caller that tries every offset would scan each of them many times. */
        while (is_separator(peek(&scanner, 0)))
            advance(&scanner);
    }
    return true;
}

bool intel_text_read(const struct source *source)
{
    /* catalog_add was given these bytes to write. Ten characters make four bytes, so the writing
     * never overtakes the reading. */
    uint8_t *binary = (uint8_t *)source->bytes.data;
    size_t size = 0;
    struct scanner scanner = scanner_for(source->bytes);
    for (skip_filler(&scanner); peek(&scanner, 0) != END_OF_TEXT; skip_filler(&scanner)) {
        uint32_t word;
        if (!take_word(&scanner, &word))
            return source_error(source, scanner.position, "text-syntax",
                                "line %zu of this Intel text file is cut or damaged: %s",
                                scanner.line,
                                looking_at(&scanner, "/*") ? "a comment never ends"
                                                           : "expected 0x and 8 hex digits");
        memcpy(binary + size, &word, sizeof(word));
        size += sizeof(word);
    }
    struct source decoded = *source;
    decoded.bytes.size = size;
    decoded.base = 0;
    decoded.decoded = true;
    return intel_file_read(&decoded);
}
