/* Collects the lines of the summary, and prints them on serial and on the screen. */
#include "kernel/summary.h"

#include "kernel/drivers/console.h"
#include "kernel/drivers/screen.h"
#include "kernel/lib/string.h"
#include "kernel/reporter.h"

enum {
    LINE_SIZE = 640,
};

/* Lines, each ending in NUL. */
static char lines[16384];
static size_t used;
static bool overflowed;

/* A file name must not steer the terminal, nor pass for a record with its checksum. */
static void keep_plain(struct text *text, char character)
{
    bool plain = character >= ' ' && character <= '~' && character != '*';
    text_put(text, (char)(plain ? character : '?'));
}

static size_t format_line(char *line, const char *format, va_list arguments)
{
    struct text text = text_in(line, LINE_SIZE);
    text.escape = keep_plain;
    text_add_list(&text, format, arguments);
    return text.length;
}

/* Serial lines stay whole, so that they can be searched; a terminal wraps them itself. */
static void print_line(const char *line)
{
    size_t length = strlen(line);
    console_write(line, length);
    console_write("\r\n", 2);
    screen_print(line);
}

void summary_add(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    size_t size = format_line(line, format, arguments) + 1;
    va_end(arguments);

    reporter_enter();
    overflowed |= size > sizeof(lines) - used;
    if (!overflowed) {
        memcpy(lines + used, line, size);
        used += size;
    }
    reporter_leave();
}

void summary_gap(void)
{
    summary_add("%s", "");
}

void summary_print(void)
{
    reporter_enter();
    screen_clear();
    console_write("\r\n", 2);
    for (size_t offset = 0; offset < used; offset += strlen(lines + offset) + 1)
        print_line(lines + offset);
    if (overflowed)
        print_line("The summary is cut here; the records hold the rest.");
    print_line("");
    reporter_leave();
}

void summary_say(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_line(line, format, arguments);
    va_end(arguments);

    reporter_enter();
    print_line(line);
    screen_show();
    reporter_leave();
}
