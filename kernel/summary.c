/* Collects the lines of the summary, and prints them on serial and on the screen. */
#include "kernel/summary.h"

#include "kernel/drivers/console.h"
#include "kernel/drivers/screen.h"
#include "kernel/lib/string.h"
#include "kernel/reporter.h"

enum {
    LINE_SIZE = 640,
};

static struct part {
    char lines[16384]; /* each ending in NUL */
    size_t used;
    bool overflowed;
} lead, details;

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

static void add_line(struct part *part, const char *format, va_list arguments)
{
    char line[LINE_SIZE];
    size_t size = format_line(line, format, arguments) + 1;
    reporter_enter();
    part->overflowed |= size > sizeof(part->lines) - part->used;
    if (!part->overflowed) {
        memcpy(part->lines + part->used, line, size);
        part->used += size;
    }
    reporter_leave();
}

void summary_lead(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(&lead, format, arguments);
    va_end(arguments);
}

void summary_add(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(&details, format, arguments);
    va_end(arguments);
}

void summary_gap(void)
{
    summary_add("%s", "");
}

static void print_part(const struct part *part)
{
    for (size_t offset = 0; offset < part->used; offset += strlen(part->lines + offset) + 1)
        print_line(part->lines + offset);
    if (part->overflowed)
        print_line("The summary is cut here; the records hold the rest.");
    print_line("");
}

void summary_print(void)
{
    reporter_enter();
    screen_clear();
    console_write("\r\n", 2);
    print_part(&lead);
    screen_pin();
    print_part(&details);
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
