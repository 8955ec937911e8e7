/* The table of options, and the checks that span several of them. */
#include "boot/options.h"

#include "boot/steps.h"
#include "kernel/drivers/console.h"
#include "kernel/lib/string.h"

#define NAME_ONLY(name, check, run) name,

/*
 * A healthy late load on 144 cores has taken 4 s. The last CPU to report a hang waits 2.5 times
 * this, which is within the 120 s that Linux's IPMI watchdog leaves after kexec.
 */
#define DEFAULT_TIMEOUT_MS 30000
#define HIGHEST_PLATFORM_ID 7

static const char *const listing_names[] = {"some", "all", NULL};
static const char *const step_names[] = {STEPS(NAME_ONLY) NULL};
static const char *const then_names[] = {"halt", "reboot", "warm-reboot", "poweroff", "exit", NULL};
static const char *const switch_names[] = {"off", "on", NULL};
static const char *const cache_names[] = {"clean", "dirty", NULL};
static const char *const scope_names[] = {"core", "announced", NULL};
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

static bool parse_revisions(const struct cmdline_option *option, struct word value, void *field)
{
    struct load_options *load = field;
    bool each = word_is(value, "each");
    if (each)
        load->revisions.count = 0;
    else if (!cmdline_list(option, value, &load->revisions))
        return false;
    load->each_revision = each;
    return true;
}

/* [SIGNATURE[/PLATFORM]:]REVISION */
static bool parse_baseline(struct word item, struct baseline *baseline)
{
    uint64_t signature = 0, platform = 0, revision;
    struct word cpu = word_split(&item, ':');
    bool has_platform = false;
    if (item.text) {
        if (!word_number(word_split(&cpu, '/'), 16, UINT32_MAX, &signature) || !signature)
            return false;
        has_platform = cpu.text;
    }
    if ((has_platform && !word_number(cpu, 10, HIGHEST_PLATFORM_ID, &platform)) ||
        !word_number(item.text ? item : cpu, 16, UINT32_MAX, &revision))
        return false;
    *baseline = (struct baseline){(uint32_t)signature, has_platform ? 1U << platform : UINT32_MAX,
                                  (uint32_t)revision};
    return true;
}

static bool contradict(const struct baseline *a, const struct baseline *b)
{
    return a->revision != b->revision && a->platforms & b->platforms &&
           (!a->signature || !b->signature || a->signature == b->signature);
}

static bool parse_baselines(const struct cmdline_option *option, struct word value, void *field)
{
    (void)option;
    struct baselines list = {0};
    for (; value.text; list.count++) {
        if (list.count == BASELINE_LIMIT ||
            !parse_baseline(word_split(&value, ','), &list.of[list.count]))
            return false;
        for (size_t earlier = 0; earlier < list.count; earlier++) {
            if (contradict(&list.of[earlier], &list.of[list.count]))
                return false;
        }
    }
    *(struct baselines *)field = list;
    return true;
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
    {CHOICE("like", load.like, like_names, "load as this loader does")},
    {OPTION("revision", load, parse_revisions, "the target of each run; the highest if not given"),
     .highest = CMDLINE_LIST_LIMIT,
     .expected = "hexadecimal revisions such as 0x200005e, in a comma list of up to 16; or each"},
    {OPTION("baseline", load.baselines, parse_baselines, "load this first, untimed"),
     .expected = "one hexadecimal revision such as 0x200005e; or one for each of up to 64 CPUs, as "
                 "in 0x50654:0x200005e,0x806e9/4:0xf0, where 4 is a platform ID"},
    {CHOICE("state", load.state, state_names, "what the APs are doing when the order comes")},
    {CHOICE("scope", load.announced_scope, scope_names,
            "one write for each core, or for each scope that the CPU announces")},
    {CHOICE("reload", load.reload, switch_names, "write even if the CPU is at the target")},
    {NUMBER("repeat", load.repeat, 1, 1000, "how often to go through the modes")},
    {CHOICE("flush", load.flush, switch_names, "WBINVD before each write")},
    {CHOICE("cache", load.dirty_cache, cache_names, "whether to dirty the caches first")},
    {CHOICE("nmi", load.nmi, switch_names, "load from inside an NMI handler")},
    {CHOICE("stage", load.stage, switch_names, "stage the update before the window")},
    {CHOICE("force", load.force, switch_names, "load despite a known erratum or a lock")},
    {LIST("steps", steps, CMDLINE_LIST_LIMIT, "what to measure, in order; load if not given"),
     .choices = step_names},
    {CHOICE("forms", all_forms, listing_names, "which forms steps=instructions prints")},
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
    options->load.like = LIKE_NONE;
    options->load.flush = options->load.nmi = options->load.stage = SWITCH_NOT_GIVEN;
    options->timeout_ms = DEFAULT_TIMEOUT_MS;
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
    TEXT_ADD_VARIADIC(&message, format);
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
        load->baselines.count && cmdline_count(&load->modes, MODE_INSPECT) == load->modes.count;
    if (load->modes.count && !spares_baseline)
        tell(listener, SEVERITY_WARNING, "no-load-step",
             "mode= has no effect, since steps= has no load");
    if (load->revisions.count || load->each_revision)
        tell(listener, SEVERITY_WARNING, "no-load-step",
             "revision= has no effect, since steps= has no load");
    if (load->like != LIKE_NONE)
        tell(listener, SEVERITY_WARNING, "no-load-step",
             "like= has no effect, since steps= has no load");
}

/* NULL if nothing does. */
static const char *what_contradicts_a_ladder(const struct options *options)
{
    const struct load_options *load = &options->load;
    if (load->modes.count > 1)
        return "a second mode";
    if (load->modes.count && !any_mode_loads(&load->modes))
        return "a mode that loads nothing";
    if (load->repeat > 1)
        return "repeat=";
    if (load->reload)
        return "reload=on";
    return cmdline_count(&options->steps, STEP_LOAD) > 1 ? "a second load in steps=" : NULL;
}

static void refuse_contradictions(const struct options *options, struct listener listener)
{
    const struct load_options *load = &options->load;
    struct cmdline_list modes = load_modes(load, true);
    if (load->revisions.count && load->revisions.count != modes.count)
        tell(listener, SEVERITY_ERROR, "option",
             "revision= must name one revision for each mode, but has %zu for %zu",
             load->revisions.count, modes.count);

    /* Intel's order holds for AMD too, whose revisions are never negative. */
    for (size_t i = 0; load->baselines.count == 1 && i < load->revisions.count; i++) {
        uint32_t target = load->revisions.values[i], baseline = load->baselines.of[0].revision;
        if (target != baseline && !update_is_newer(VENDOR_INTEL, target, baseline))
            tell(listener, SEVERITY_ERROR, "option",
                 "revision=0x%x is older than baseline=0x%x, and a downgrade is never loaded",
                 target, baseline);
    }

    if (load->width > 1 && cmdline_count(&modes, MODE_SERIAL))
        tell(listener, SEVERITY_ERROR, "option",
             "mode=serial loads one core at a time, and width=%u contradicts it; for that many at "
             "once use mode=parallel",
             load->width);

    if (cmdline_count(&modes, MODE_RAMP) && (load->width || load->announced_scope))
        tell(listener, SEVERITY_ERROR, "option",
             "mode=ramp chooses which cores write at once, and %s contradicts it",
             load->width ? "width=" : "scope=announced");

    if (load->each_revision && what_contradicts_a_ladder(options))
        tell(listener, SEVERITY_ERROR, "option",
             "revision=each loads every revision once, and %s contradicts it",
             what_contradicts_a_ladder(options));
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

    refuse_contradictions(options, listener);

    const struct load_options *load = &options->load;
    /* A `ucode=` that yields no file has its own error. */
    bool loads = load->baselines.count || load->revisions.count || load->each_revision ||
                 (load->like != LIKE_NONE && !load->modes.count) || any_mode_loads(&load->modes);
    if (loads && !context.has_microcode && !options->ucode.text && !options->problems.count)
        tell(listener, SEVERITY_ERROR, "no-update",
             "the options ask for a load, but no microcode was given: pass it as a boot module, or "
             "under UEFI with ucode=");
    warn_of_no_effect(options, listener);
}
