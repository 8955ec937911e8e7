/* The table of options, and the checks that span several of them. */
#include "boot/options.h"

#include "boot/steps.h"
#include "kernel/drivers/console.h"
#include "kernel/lib/string.h"

#define NAME_ONLY(name, check, run) name,

static const char *const step_names[] = {STEPS(NAME_ONLY) NULL};
static const char *const then_names[] = {"halt", "reboot", "poweroff", "exit", NULL};
static const char *const switch_names[] = {"off", "on", NULL};
static const char *const cache_names[] = {"clean", "dirty", NULL};
static const char *const apic_names[] = {"auto", "x2apic", NULL};

static bool parse_console(const struct cmdline_option *option, struct word value, void *field)
{
    (void)option;
    return console_option_parse(value, field);
}

static bool parse_paths(const struct cmdline_option *option, struct word value, void *field)
{
    (void)option;
    if (value.length)
        *(struct word *)field = value;
    return value.length;
}

#define FIELD(member) offsetof(struct options, member)
#define CHOICE(name, member, names)                                                                \
    {                                                                                              \
        name, FIELD(member), cmdline_choice, .choices = (names)                                    \
    }
#define NUMBER(name, member, low, high)                                                            \
    {                                                                                              \
        name, FIELD(member), cmdline_number, .lowest = (low), .highest = (high)                    \
    }

static const struct cmdline_option table[] = {
    {"mode", FIELD(load.modes), cmdline_list, mode_names, .highest = CMDLINE_LIST_LIMIT},
    NUMBER("width", load.width, 1, 65535),
    {"revision", FIELD(load.revisions), cmdline_list, .highest = CMDLINE_LIST_LIMIT,
     .expected = "hexadecimal revisions such as 0x200005e"},
    {"baseline", FIELD(load.baseline), cmdline_list, .highest = 1,
     .expected = "one hexadecimal revision such as 0x200005e"},
    CHOICE("reload", load.reload, switch_names),
    NUMBER("repeat", load.repeat, 1, 1000),
    CHOICE("flush", load.flush, switch_names),
    CHOICE("cache", load.dirty_cache, cache_names),
    CHOICE("nmi", load.nmi, switch_names),
    CHOICE("stage", load.stage, switch_names),
    CHOICE("force", load.force, switch_names),
    {"steps", FIELD(steps), cmdline_list, step_names, .highest = CMDLINE_LIST_LIMIT},
    {"console", FIELD(console), parse_console, .expected = CONSOLE_OPTION_FORMS},
    {"ucode", FIELD(ucode), parse_paths, .expected = "a comma list of files or folders"},
    NUMBER("timeout", timeout_ms, 1, 3600000),
    NUMBER("ask", ask_seconds, 0, 3600),
    CHOICE("then", then, then_names),
    CHOICE("apic", x2apic, apic_names),
    {0},
};

void options_set_defaults(struct options *options)
{
    memset(options, 0, sizeof(*options));
    options->steps = (struct cmdline_list){{STEP_LOAD}, 1};
    options->load.repeat = 1;
    options->timeout_ms = 5000;
}

void options_parse(struct options *options, const char *line)
{
    for (struct word word; word_next(&line, &word);)
        cmdline_apply(table, word, options, &options->problems);
}

void options_check(struct options *options, bool reads_files)
{
    const struct load_options *load = &options->load;
    size_t runs = larger(load->modes.count, 1);
    if (load->revisions.count && load->revisions.count != runs) {
        struct text text = cmdline_add_problem(&options->problems);
        text_add(&text, "revision= must name one revision for each mode, but has %zu for %zu",
                 load->revisions.count, runs);
    }
    if (options->ucode.text && !reads_files) {
        struct text text = cmdline_add_problem(&options->problems);
        text_add(&text,
                 "ucode= is for the UEFI application; give this loader the files as modules");
    }
}

const char *options_without_microcode(const struct options *options)
{
    const struct load_options *load = &options->load;
    bool loads = load->baseline.count || load->revisions.count;
    for (size_t i = 0; i < load->modes.count; i++)
        loads |= mode_loads(load->modes.values[i]);
    return loads ? "the options ask for a load, but no microcode was given: pass it as a boot "
                   "module, or under UEFI with ucode="
                 : NULL;
}
