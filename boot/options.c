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

#define OPTION(key, member, parser, text)                                                          \
    .name = (key), .field = offsetof(struct options, member), .parse = (parser), .help = (text)
#define CHOICE(key, member, names, text)                                                           \
    OPTION(key, member, cmdline_choice, text), .choices = (names)
#define NUMBER(key, member, low, high, text)                                                       \
    OPTION(key, member, cmdline_number, text), .lowest = (low), .highest = (high)
#define LIST(key, member, length, text) OPTION(key, member, cmdline_list, text), .highest = (length)

const struct cmdline_option options_table[] = {
    {LIST("mode", load.modes, CMDLINE_LIST_LIMIT, "one run for each; parallel if not given"),
     .choices = mode_names},
    {NUMBER("width", load.width, 1, 65535, "how many cores load at once")},
    {LIST("revision", load.revisions, CMDLINE_LIST_LIMIT,
          "the target of each run; the highest if not given"),
     .expected = "hexadecimal revisions such as 0x200005e"},
    {LIST("baseline", load.baseline, 1, "load this first, untimed"),
     .expected = "one hexadecimal revision such as 0x200005e"},
    {CHOICE("state", load.state, state_names, "what the APs are doing when the order comes")},
    {CHOICE("reload", load.reload, switch_names, "write even if the CPU is at the target")},
    {NUMBER("repeat", load.repeat, 1, 1000, "how often to go through the modes")},
    {CHOICE("flush", load.flush, switch_names, "WBINVD before each write")},
    {CHOICE("cache", load.dirty_cache, cache_names, "whether to dirty the caches first")},
    {CHOICE("nmi", load.nmi, switch_names, "load from inside an NMI handler")},
    {CHOICE("stage", load.stage, switch_names, "stage the update before the window")},
    {CHOICE("force", load.force, switch_names, "load despite a known erratum or a lock")},
    {LIST("steps", steps, CMDLINE_LIST_LIMIT, "what to measure, in order; load if not given"),
     .choices = step_names},
    {OPTION("console", console, parse_console, "the serial port"),
     .expected = CONSOLE_OPTION_FORMS},
    {OPTION("ucode", ucode, parse_paths, "the microcode, under UEFI"),
     .expected = "a comma list of files or folders"},
    {NUMBER("timeout", timeout_ms, 1, 3600000,
            "milliseconds without progress that count as a hang")},
    {NUMBER("ask", ask_seconds, 0, 3600, "seconds to wait for options on the serial port")},
    {NUMBER("linger", linger_seconds, 0, 3600, "seconds to keep the last screen before then=")},
    {CHOICE("then", then, then_names, "what to do at the end")},
    {CHOICE("apic", x2apic, apic_names, "the APIC's mode")},
    {0},
};

/* What GRUB, PXELINUX (by SYSAPPEND), iPXE, systemd-boot, kexec and U-Boot add for Linux. */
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
    "acpi_rsdp",   "root",
    "init",
};

static bool is_loader_word(struct word word)
{
    struct word value = word_unquoted(word);
    struct word name = word_split(&value, '=');
    for (size_t i = 0; i < COUNT_OF(loader_words); i++) {
        if (value.text && word_is(name, loader_words[i]))
            return true;
    }
    return word_is(word, "ro") || word_is(word, "rw") || word_is(word, "rootwait");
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
            cmdline_apply(options_table, word, options, &options->problems);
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
