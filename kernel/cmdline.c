/* The parsers of values, and the messages that name a bad option with what would be valid. */
#include "kernel/cmdline.h"

#include "kernel/lib/bytes.h"

enum {
    /* How much of a refused word is quoted. */
    QUOTE_LIMIT = 64,
};

bool cmdline_choice(const struct cmdline_option *option, struct word value, void *field)
{
    for (uint32_t i = 0; option->choices[i]; i++) {
        if (word_is(value, option->choices[i])) {
            *(uint32_t *)field = i;
            return true;
        }
    }
    return false;
}

bool cmdline_number(const struct cmdline_option *option, struct word value, void *field)
{
    uint64_t number;
    if (!word_number(value, 10, option->highest, &number) || number < option->lowest)
        return false;
    *(uint32_t *)field = (uint32_t)number;
    return true;
}

static bool parse_hex(struct word value, uint32_t *field)
{
    uint64_t number;
    if (!word_number(value, 16, UINT32_MAX, &number))
        return false;
    *field = (uint32_t)number;
    return true;
}

bool cmdline_list(const struct cmdline_option *option, struct word value, void *field)
{
    struct cmdline_list list = {0};
    while (value.text) {
        if (list.count == option->highest)
            return false;
        struct word item = word_split(&value, ',');
        uint32_t *slot = &list.values[list.count++];
        if (!(option->choices ? cmdline_choice(option, item, slot) : parse_hex(item, slot)))
            return false;
    }
    *(struct cmdline_list *)field = list;
    return true;
}

/* Once the list is full, each new message replaces the last. */
static struct text add_problem(struct cmdline_problems *problems)
{
    problems->count = smaller(problems->count + 1, COUNT_OF(problems->messages));
    return text_in(problems->messages[problems->count - 1], sizeof(problems->messages[0]));
}

static int quoted_length(struct word word)
{
    return (int)smaller(word.length, QUOTE_LIMIT);
}

static void refuse_name(struct text text, const struct cmdline_option *table, struct word name)
{
    text_add(&text, "unknown option '%.*s'; the options are", quoted_length(name), name.text);
    for (size_t i = 0; table[i].name; i++)
        text_add(&text, "%s %s", i ? "," : "", table[i].name);
}

void cmdline_describe_values(struct text *text, const struct cmdline_option *option)
{
    if (option->expected)
        text_add(text, "%s", option->expected);
    else if (!option->choices)
        text_add(text, "a number from %u to %u", option->lowest, option->highest);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        text_add(text, "%s%s", i ? ", " : "", option->choices[i]);
    if (option->parse == cmdline_list && option->highest > 1)
        text_add(text, ", in a comma list of up to %u", option->highest);
}

static void refuse_value(struct text text, const struct cmdline_option *option, struct word word)
{
    text_add(&text, "bad option '%.*s'; %s= takes ", quoted_length(word), word.text, option->name);
    cmdline_describe_values(&text, option);
}

void cmdline_apply(const struct cmdline_option *table, struct word word, void *fields,
                   struct cmdline_problems *problems)
{
    struct word value = word_unquoted(word);
    struct word name = word_split(&value, '=');
    for (const struct cmdline_option *option = table; option->name; option++) {
        if (!word_is(name, option->name))
            continue;
        if (!value.text ||
            !option->parse(option, word_unquoted(value), (char *)fields + option->field))
            refuse_value(add_problem(problems), option, word);
        return;
    }
    refuse_name(add_problem(problems), table, name);
}

unsigned cmdline_count(const struct cmdline_list *list, uint32_t value)
{
    unsigned count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += list->values[i] == value;
    return count;
}

const char *cmdline_skip_path(const char *line)
{
    const char *rest = line;
    struct word first;
    word_next(&rest, &first);
    word_split(&first, '=');
    if (first.text)
        rest = line;
    while (*rest == ' ')
        rest++;
    return rest;
}
