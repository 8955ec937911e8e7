/* The table of options, and the checks that span several of them. */
#include "boot/options.h"

#include "boot/steps.h"
#include "kernel/drivers/console.h"
#include "kernel/lib/string.h"

#define NAME_ONLY(name, check, run) name,

static const char *const step_names[] = {STEPS(NAME_ONLY) NULL};
static const char *const then_names[] = {"halt", "reboot", "warm-reboot", "poweroff", "exit", NULL};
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
    CHOICE("state", load.state, state_names),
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
    NUMBER("linger", linger_seconds, 0, 3600),
    CHOICE("then", then, then_names),
    CHOICE("apic", x2apic, apic_names),
    {0},
};

/* What GRUB, PXELINUX (by SYSAPPEND), iPXE, systemd-boot and kexec add to a Linux command line. */
static const char *const loader_words[] = {
    "BOOT_IMAGE",  "initrd",
    "BOOTIF",      "ip",
    "CPU",         "FSUUID",
    "SYSUUID",     "SYSVENDOR",
    "SYSPRODUCT",  "SYSVERSION",
    "SYSSERIAL",   "SYSSKU",
    "SYSFAMILY",   "SYSFF",
    "MBVENDOR",    "MBPRODUCT",
    "MBVERSION",   "MBSERIAL",
    "MBASSET",     "BIOSVENDOR",
    "BIOSVERSION", "systemd.machine_id",
    "acpi_rsdp",
};

static bool is_loader_word(struct word word)
{
    struct word value = word_unquoted(word);
    struct word name = word_split(&value, '=');
    for (size_t i = 0; i < COUNT_OF(loader_words); i++) {
        if (value.text && word_is(name, loader_words[i]))
            return true;
    }
    return false;
}

void options_set_defaults(struct options *options)
{
    memset(options, 0, sizeof(*options));
    options->steps = (struct cmdline_list){{STEP_LOAD}, 1};
    options->load.repeat = 1;
    options->timeout_ms = 5000;
}

void options_parse(struct options *options, const char *line)
{
    for (struct word word; word_next(&line, &word);) {
        if (is_loader_word(word))
            options->loader_words++;
        else
            cmdline_apply(table, word, options, &options->problems);
    }
}

struct listener {
    void (*report)(void *data, const struct finding *finding);
    void *data;
};

static PRINTF_LIKE(4) void tell(struct listener listener, enum severity severity, const char *code,
                                const char *format, ...)
{
    struct finding finding;
    struct text message = finding_start(&finding, severity, code);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&message, format, arguments);
    va_end(arguments);
    listener.report(listener.data, &finding);
}

static void warn_of_no_effect(const struct options *options, struct listener listener)
{
    const struct load_options *load = &options->load;
    if (options->loader_words)
        tell(listener, SEVERITY_NOTE, "loader-words",
             "words that a loader adds, such as initrd= or BOOTIF=, are passed over: %u of them",
             options->loader_words);
    if (cmdline_count(&options->steps, STEP_LOAD))
        return;
    /* Even with no load step, `mode=inspect` keeps the baseline from being written. */
    bool spares_baseline =
        load->baseline.count && cmdline_count(&load->modes, MODE_INSPECT) == load->modes.count;
    if (load->modes.count && !spares_baseline)
        tell(listener, SEVERITY_WARNING, "no-load-step",
             "mode= has no effect, since steps= has no load");
    if (load->revisions.count)
        tell(listener, SEVERITY_WARNING, "no-load-step",
             "revision= has no effect, since steps= has no load");
}

void options_check(const struct options *options, struct options_context context,
                   void (*report)(void *data, const struct finding *finding), void *data)
{
    struct listener listener = {report, data};
    for (size_t i = 0; i < options->problems.count; i++)
        tell(listener, SEVERITY_ERROR, "option", "%s", options->problems.messages[i]);
    if (options->ucode.text && !context.reads_files)
        tell(listener, SEVERITY_ERROR, "option",
             "ucode= is for the UEFI application; give this loader the files as modules");

    const struct load_options *load = &options->load;
    size_t runs = larger(load->modes.count, 1);
    if (load->revisions.count && load->revisions.count != runs)
        tell(listener, SEVERITY_ERROR, "option",
             "revision= must name one revision for each mode, but has %zu for %zu",
             load->revisions.count, runs);

    /* A `ucode=` that yields no file has its own error. */
    bool loads = load->baseline.count || load->revisions.count || any_mode_loads(&load->modes);
    if (loads && !context.has_microcode && !options->ucode.text && !options->problems.count)
        tell(listener, SEVERITY_ERROR, "no-update",
             "the options ask for a load, but no microcode was given: pass it as a boot module, or "
             "under UEFI with ucode=");
    warn_of_no_effect(options, listener);
}
