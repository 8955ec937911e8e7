#include "kernel/options.h"

#include "kernel/drivers/console.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/string.h"
#include "kernel/lib/text.h"

enum {
    /* How much of a refused word is quoted. */
    QUOTE_LIMIT = 64,
};

struct option {
    const char *name;
    size_t field;
    /* Leaves the field alone if the value is bad. */
    bool (*parse)(const struct option *option, struct word value, void *field);
    const char *const *choices; /* or NULL, for numbers */
    uint32_t lowest, highest;   /* of a number; for a list, `highest` is its length */
    const char *expected;
};

static const char *const mode_names[] = {"serial", "parallel", "lead", "package",
                                         "empty",  "inspect",  NULL};
static const char *const step_names[] = {"load", "costs", "l1tf", NULL};
static const char *const then_names[] = {"halt", "reboot", "poweroff", "exit", NULL};
static const char *const switch_names[] = {"off", "on", NULL};
static const char *const cache_names[] = {"clean", "dirty", NULL};
static const char *const apic_names[] = {"auto", "x2apic", NULL};

static bool parse_choice(const struct option *option, struct word value, void *field)
{
    for (uint32_t i = 0; option->choices[i]; i++) {
        if (word_is(value, option->choices[i])) {
            *(uint32_t *)field = i;
            return true;
        }
    }
    return false;
}

static bool parse_number(const struct option *option, struct word value, void *field)
{
    uint64_t number;
    if (!word_number(value, 10, option->highest, &number) || number < option->lowest)
        return false;
    *(uint32_t *)field = (uint32_t)number;
    return true;
}

static bool parse_revision(struct word value, uint32_t *revision)
{
    uint64_t number;
    if (!word_number(value, 16, UINT32_MAX, &number))
        return false;
    *revision = (uint32_t)number;
    return true;
}

static bool parse_list(const struct option *option, struct word value, void *field)
{
    struct option_list list = {0};
    while (value.text) {
        if (list.count == option->highest)
            return false;
        struct word item = word_split(&value, ',');
        uint32_t *slot = &list.values[list.count++];
        if (!(option->choices ? parse_choice(option, item, slot) : parse_revision(item, slot)))
            return false;
    }
    *(struct option_list *)field = list;
    return true;
}

static bool parse_console(const struct option *option, struct word value, void *field)
{
    (void)option;
    return console_option_parse(value, field);
}

static bool parse_paths(const struct option *option, struct word value, void *field)
{
    (void)option;
    if (value.length)
        *(struct word *)field = value;
    return value.length;
}

#define FIELD(member) offsetof(struct options, member)
#define CHOICE(name, member, names)                                                                \
    {                                                                                              \
        name, FIELD(member), parse_choice, .choices = (names)                                      \
    }
#define NUMBER(name, member, low, high)                                                            \
    {                                                                                              \
        name, FIELD(member), parse_number, .lowest = (low), .highest = (high)                      \
    }

static const struct option table[] = {
    {"mode", FIELD(modes), parse_list, mode_names, .highest = OPTIONS_LIST_LIMIT},
    NUMBER("width", width, 1, 65535),
    {"revision", FIELD(revisions), parse_list, .highest = OPTIONS_LIST_LIMIT,
     .expected = "hexadecimal revisions such as 0x200005e"},
    {"baseline", FIELD(baseline), parse_list, .highest = 1,
     .expected = "one hexadecimal revision such as 0x200005e"},
    CHOICE("reload", reload, switch_names),
    NUMBER("repeat", repeat, 1, 1000),
    CHOICE("flush", flush, switch_names),
    CHOICE("cache", dirty_cache, cache_names),
    CHOICE("nmi", nmi, switch_names),
    CHOICE("stage", stage, switch_names),
    CHOICE("force", force, switch_names),
    {"steps", FIELD(steps), parse_list, step_names, .highest = OPTIONS_LIST_LIMIT},
    {"console", FIELD(console), parse_console, .expected = CONSOLE_OPTION_FORMS},
    {"ucode", FIELD(ucode), parse_paths, .expected = "a comma list of files or folders"},
    NUMBER("timeout", timeout_ms, 1, 3600000),
    NUMBER("ask", ask_seconds, 0, 3600),
    CHOICE("then", then, then_names),
    CHOICE("apic", x2apic, apic_names),
};

void options_set_defaults(struct options *options)
{
    memset(options, 0, sizeof(*options));
    options->steps = (struct option_list){{STEP_LOAD}, 1};
    options->repeat = 1;
    options->timeout_ms = 5000;
}

/* Once the list is full, each new problem replaces the last. */
static struct text new_problem(struct options *options)
{
    options->problem_count = smaller(options->problem_count + 1, COUNT_OF(options->problems));
    return text_in(options->problems[options->problem_count - 1], sizeof(options->problems[0]));
}

static int quoted_length(struct word word)
{
    return (int)smaller(word.length, QUOTE_LIMIT);
}

static void refuse_name(struct options *options, struct word name)
{
    struct text text = new_problem(options);
    text_add(&text, "unknown option '%.*s'; the options are", quoted_length(name), name.text);
    for (size_t i = 0; i < COUNT_OF(table); i++)
        text_add(&text, "%s %s", i ? "," : "", table[i].name);
}

static void refuse_value(struct options *options, const struct option *option, struct word word)
{
    struct text text = new_problem(options);
    text_add(&text, "bad option '%.*s'; %s= takes ", quoted_length(word), word.text, option->name);
    if (option->expected)
        text_add(&text, "%s", option->expected);
    else if (!option->choices)
        text_add(&text, "a number from %u to %u", option->lowest, option->highest);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        text_add(&text, "%s%s", i ? ", " : "", option->choices[i]);
    if (option->parse == parse_list && option->highest > 1)
        text_add(&text, ", in a comma list of up to %u", option->highest);
}

static void apply(struct options *options, struct word word)
{
    struct word value = word_unquoted(word);
    struct word name = word_split(&value, '=');
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const struct option *option = &table[i];
        if (!word_is(name, option->name))
            continue;
        if (!value.text ||
            !option->parse(option, word_unquoted(value), (char *)options + option->field))
            refuse_value(options, option, word);
        return;
    }
    refuse_name(options, name);
}

void options_parse(struct options *options, const char *line)
{
    for (struct word word; word_next(&line, &word);)
        apply(options, word);
}

void options_check(struct options *options)
{
    size_t runs = larger(options->modes.count, 1);
    if (options->revisions.count && options->revisions.count != runs) {
        struct text text = new_problem(options);
        text_add(&text, "revision= must name one revision for each mode, but has %zu for %zu",
                 options->revisions.count, runs);
    }
}

const char *options_skip_path(const char *line)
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

const char *options_mode_name(enum mode mode)
{
    return mode_names[mode];
}
