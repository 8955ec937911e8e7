#include "kernel/lib/word.h"

#include "kernel/lib/bytes.h"
#include "kernel/lib/string.h"

static bool is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

bool word_next(const char **line, struct word *word)
{
    const char *next = *line;
    while (is_space(*next))
        next++;
    word->text = next;
    for (bool quoted = false; *next && (quoted || !is_space(*next)); next++)
        quoted ^= *next == '"';
    word->length = (size_t)(next - word->text);
    *line = next;
    return word->length;
}

struct word word_split(struct word *rest, char separator)
{
    struct word piece = {rest->text, 0};
    while (piece.length < rest->length && piece.text[piece.length] != separator)
        piece.length++;
    if (piece.length < rest->length)
        *rest = (struct word){piece.text + piece.length + 1, rest->length - piece.length - 1};
    else
        *rest = (struct word){0};
    return piece;
}

struct word word_unquoted(struct word word)
{
    if (word.length >= 2 && word.text[0] == '"' && word.text[word.length - 1] == '"')
        return (struct word){word.text + 1, word.length - 2};
    return word;
}

bool word_strip(struct word *word, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!word->text || length > word->length || memcmp(word->text, prefix, length) != 0)
        return false;
    *word = (struct word){word->text + length, word->length - length};
    return true;
}

bool word_is(struct word word, const char *text)
{
    return word_strip(&word, text) && !word.length;
}

bool word_number(struct word word, unsigned base, uint64_t limit, uint64_t *value)
{
    if (base == 16 && !word_strip(&word, "0x"))
        word_strip(&word, "0X");
    uint64_t total = 0;
    for (size_t i = 0; i < word.length; i++) {
        int value_of_digit = hex_digit((uint8_t)word.text[i]);
        unsigned digit = value_of_digit < 0 ? base : (unsigned)value_of_digit;
        if (digit >= base || digit > limit || total > (limit - digit) / base)
            return false;
        total = total * base + digit;
    }
    *value = total;
    return word.length;
}
