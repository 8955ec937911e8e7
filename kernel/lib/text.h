/*
 * Formatting into bounded buffers, and taking a line apart into words. Text that does not fit is
 * cut, and always ends in NUL.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

struct text {
    char *data;
    size_t capacity;
    size_t length;
    /* If set, writes each character of a %s argument. */
    void (*escape)(struct text *text, char character);
};

struct text text_in(char *buffer, size_t capacity);
void text_put(struct text *text, char character);

/* Knows %c, %s, %d, %u and %x, with -, 0, a width, .* for strings, and l or z. */
void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_list(struct text *text, const char *format, va_list arguments);
void text_format(char *buffer, size_t capacity, const char *format, ...) PRINTF_LIKE(3);

/* In a function whose last parameters are `format, ...`: adds what they say. */
#define TEXT_ADD_VARIADIC(text, format)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        text_add_list(text, format, arguments);                                                    \
        va_end(arguments);                                                                         \
    } while (0)

struct word {
    const char *text; /* NULL once word_split has taken the last piece */
    size_t length;
};

/* Takes the next word from `line`. Spaces between double quotes do not end one. */
bool word_next(const char **line, struct word *word);
/* Takes from `rest` the piece before the first `separator`, or all that is left. */
struct word word_split(struct word *rest, char separator);
struct word word_unquoted(struct word word);

bool word_is(struct word word, const char *text);
/* Removes `prefix` if the word starts with it. */
bool word_strip(struct word *word, const char *prefix);

/* False unless the whole word is a number that is at most `limit`. Base 16 allows 0x. */
bool word_number(struct word word, unsigned base, uint64_t limit, uint64_t *value);
