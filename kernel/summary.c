/* Collects the lines of the summary, and prints them on serial and on the screen. */
#include "kernel/summary.h"

#include "kernel/digest.h"
#include "kernel/drivers/console.h"
#include "kernel/drivers/screen.h"
#include "kernel/lib/string.h"
#include "kernel/reporter.h"

enum {
    LINE_SIZE = 640,
    LINE_LIMIT = 400,
    HARM_LIMIT = 6,
    TABLE_INDENT = 2,
};

/* The results, then the details, then the closing lines. */
static struct line {
    enum summary_rank rank;
    char text[LINE_SIZE];
} lines[LINE_LIMIT];
static size_t line_count, left_out;

/* A file name must not steer the terminal, nor pass for a record with its checksum. */
static void keep_plain(struct text *text, char character)
{
    bool plain = character >= ' ' && character <= '~' && character != '*';
    text_put(text, (char)(plain ? character : '?'));
}

static struct line format_line(enum summary_rank rank, const char *format, va_list arguments)
{
    struct line line = {.rank = rank};
    struct text text = text_in(line.text, sizeof(line.text));
    text.escape = keep_plain;
    text_add_list(&text, format, arguments);
    return line;
}

/* Only a table has a gap between two words. */
static bool has_columns(const char *text)
{
    for (size_t i = 0; text[i]; i++) {
        if (text[i] != ' ' && text[i + 1] == ' ' && text[i + 2] == ' ')
            return true;
    }
    return false;
}

static void leave_out(size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        left_out += lines[i].text[0] != '\0';
    memmove(lines + first, lines + end, (line_count - end) * sizeof(lines[0]));
    line_count -= end - first;
}

/* Whether the line before this one ends in a colon, and would have nothing left to introduce. */
static bool ends_a_list(size_t index)
{
    if (!index || lines[index].text[0] != ' ')
        return false;
    const char *title = lines[index - 1].text;
    bool has_more = title[0] != ' ' && index + 1 < line_count && lines[index + 1].text[0] == ' ';
    return title[0] && title[strlen(title) - 1] == ':' && !has_more;
}

/* False if nothing is left that may go. */
static bool leave_out_least(void)
{
    struct choice {
        enum summary_rank rank;
        size_t first, end;
    } least = {.rank = SUMMARY_HARM};
    for (size_t heading = 0; heading < line_count;) {
        struct choice group = {lines[heading].rank, heading, heading + 1};
        for (; group.end < line_count && lines[group.end].text[0] == ' '; group.end++) {
            enum summary_rank rank = lines[group.end].rank;
            if (rank < lines[heading].rank && rank <= least.rank)
                least = (struct choice){rank, group.end, group.end + 1};
            group.rank = larger(group.rank, rank);
        }
        if (group.rank <= least.rank)
            least = group;
        heading = group.end;
    }
    leave_out(least.first - ends_a_list(least.first), least.end);
    return least.end;
}

static void keep(const struct line *line)
{
    bool is_result = line->rank >= SUMMARY_ASIDE && line->rank != SUMMARY_CLOSING;
    size_t place = line_count;
    while (is_result && place && lines[place - 1].rank < SUMMARY_ASIDE)
        place--;
    memmove(lines + place + 1, lines + place, (line_count - place) * sizeof(lines[0]));
    lines[place] = *line;
    if (++line_count == LINE_LIMIT)
        leave_out_least();
}

void summary_line(enum summary_rank rank, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct line line = format_line(rank, format, arguments);
    va_end(arguments);

    static unsigned harms;
    reporter_enter();
    if (rank == SUMMARY_HARM && ++harms > HARM_LIMIT)
        line.rank = SUMMARY_ASIDE;
    if (rank == SUMMARY_DETAIL && (!line.text[0] || has_columns(line.text)))
        line.rank = SUMMARY_TABLE;
    keep(&line);
    reporter_leave();
}

static const char *shortening_notice(void)
{
    static char notice[LINE_SIZE];
    struct text text = text_in(notice, sizeof(notice));
    text_add(&text, "Shortened to fit: %zu lines are left out.", left_out);
    digest_list_totals(&text, " In all:");
    return notice;
}

/* Serial lines stay whole, so that they can be searched; a terminal wraps them itself. */
static void print_line(const char *line)
{
    console_write(line, strlen(line));
    console_write("\r\n", 2);
}

void summary_print(void)
{
    reporter_enter();
    /* A trap has cut an earlier ending short, and changed its verdict. */
    while (line_count && lines[line_count - 1].rank == SUMMARY_CLOSING)
        line_count--;
    print_line("");
    for (size_t i = 0; i < line_count; i++) {
        if (i && lines[i - 1].rank >= SUMMARY_ASIDE && lines[i].rank < SUMMARY_ASIDE)
            print_line("");
        print_line(lines[i].text);
    }
    if (left_out)
        print_line(shortening_notice());
    print_line("");
    reporter_leave();
}

void summary_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct line line = format_line(SUMMARY_CLOSING, format, arguments);
    va_end(arguments);

    reporter_enter();
    print_line(line.text);
    keep(&line);
    reporter_leave();
}

/* Takes out one column that is blank in every row, as is the next. False if there is none. */
static bool narrow_table(struct line *first, struct line *end)
{
    for (size_t column = TABLE_INDENT; first->text[column]; column++) {
        struct line *row = first;
        while (row < end && (!row->text[column] || !memcmp(row->text + column, "  ", 2)))
            row++;
        if (row < end)
            continue;
        for (row = first; row < end; row++)
            memmove(row->text + column, row->text + column + 1, strlen(row->text + column));
        return true;
    }
    return false;
}

/* A wrapped table cannot be read, so one that stays too wide is left out. */
static void fit_tables(void)
{
    for (size_t first = 0; first < line_count;) {
        size_t end = first, width = 0;
        for (; end < line_count && lines[end].rank == SUMMARY_TABLE && lines[end].text[0]; end++)
            width = larger(width, strlen(lines[end].text));
        if (width <= screen_columns())
            first = end + 1;
        else if (!narrow_table(lines + first, lines + end))
            leave_out(first, end);
    }
}

static size_t rows_needed(const char *footer)
{
    size_t count = footer ? screen_rows_for(footer) : 0;
    for (size_t i = 0; i < line_count; i++)
        count += screen_rows_for(lines[i].text);
    return count + (left_out ? screen_rows_for(shortening_notice()) : 0);
}

void summary_show(const char *footer)
{
    if (!screen_rows())
        return;
    reporter_enter();
    fit_tables();
    while (rows_needed(footer) > screen_rows() && leave_out_least())
        continue;
    screen_clear();
    if (left_out)
        screen_print(shortening_notice());
    for (size_t i = 0; i < line_count; i++)
        screen_print(lines[i].text);
    if (footer)
        screen_print(footer);
    screen_show();
    reporter_leave();
}
