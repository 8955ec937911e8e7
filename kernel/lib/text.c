/* A small printf, and the words and numbers of a command line. */
#include "kernel/lib/text.h"

#include <stdbool.h>
#include <stdint.h>

#include "kernel/lib/bytes.h"
#include "kernel/lib/string.h"

struct field {
    size_t width;
    bool left;
    char fill;
};

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

void text_put(struct text *text, char character)
{
    if (text->length + 1 >= text->capacity)
        return;
    text->data[text->length++] = character;
    text->data[text->length] = '\0';
}

static void add_field(struct text *text, struct field field, const char *value, size_t length)
{
    void (*put)(struct text *, char) = text->escape ? text->escape : text_put;
    for (size_t i = length; !field.left && i < field.width; i++)
        text_put(text, field.fill);
    for (size_t i = 0; i < length; i++)
        put(text, value[i]);
    for (size_t i = length; field.left && i < field.width; i++)
        text_put(text, ' ');
}

static void add_string(struct text *text, struct field field, const char *value, size_t limit)
{
    size_t length = 0;
    while (length < limit && value[length])
        length++;
    add_field(text, field, value, length);
}

static void add_number(struct text *text, struct field field, uint64_t value, unsigned base,
                       bool negative)
{
    char digits[21];
    size_t start = sizeof(digits);
    do {
        digits[--start] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    if (negative)
        digits[--start] = '-';
    add_field(text, field, digits + start, sizeof(digits) - start);
}

static const char *parse_field(const char *format, struct field *field)
{
    *field = (struct field){.fill = ' '};
    for (; *format == '-' || *format == '0'; format++) {
        if (*format == '-')
            field->left = true;
        else
            field->fill = '0';
    }
    for (; *format >= '0' && *format <= '9'; format++)
        field->width = field->width * 10 + (size_t)(*format - '0');
    return format;
}

void text_add_list(struct text *text, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%') {
            text_put(text, *format);
            continue;
        }
        struct field field;
        format = parse_field(format + 1, &field);
        size_t limit = SIZE_MAX;
        if (format[0] == '.' && format[1] == '*') {
            limit = (size_t)va_arg(arguments, int);
            format += 2;
        }
        bool wide = false;
        for (; *format == 'l' || *format == 'z'; format++)
            wide = true;

        if (*format == 's') {
            add_string(text, field, va_arg(arguments, const char *), limit);
        } else if (*format == 'c') {
            char character = (char)va_arg(arguments, int);
            add_field(text, field, &character, 1);
        } else if (*format == 'd') {
            int64_t value = wide ? va_arg(arguments, int64_t) : va_arg(arguments, int);
            add_number(text, field, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0);
        } else if (*format == 'u' || *format == 'x') {
            uint64_t value = wide ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned);
            add_number(text, field, value, *format == 'u' ? 10 : 16, false);
        } else {
            text_put(text, *format);
        }
    }
}

void text_add(struct text *text, const char *format, ...)
{
    TEXT_ADD_VARIADIC(text, format);
}

void text_format(char *buffer, size_t capacity, const char *format, ...)
{
    struct text text = text_in(buffer, capacity);
    TEXT_ADD_VARIADIC(&text, format);
}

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
