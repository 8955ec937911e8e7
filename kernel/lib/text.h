/* Formatting into bounded buffers. Text that does not fit is cut, and always ends in NUL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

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
