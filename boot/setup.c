/* Takes over from the loader, opens the log, and reads the options and the microcode files. */
#include "boot/setup.h"

#include "boot/uefi/tables.h"
#include "kernel/ask.h"
#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/paging.h"
#include "kernel/drivers/console.h"
#include "kernel/drivers/power.h"
#include "kernel/firmware/firmware.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/summary.h"

static void take_cpu_and_memory(struct boot_info *info)
{
    static struct percpu early = {.phase = "boot"};
    descriptors_build();
    descriptors_load();
    early.apic_id = processor_initial_apic_id();
    percpu_install(&early);
    processor_apply_quirks();

    memory_start(&info->free_memory);
    struct memory_range pool = {info->page_table_pool, info->page_table_pool + PAGING_POOL_SIZE};
    if (!pool.start) {
        boot_info_fail(info, "memory", "the loader left no memory below 4 GiB for page tables");
        pool.end = 0;
    }
    paging_start(pool, info->image);
    if (!info->efi_system_table)
        memory_reserve_bios_area(firmware_ebda(paging_read));
}

/* False if `console=` names a UART that is not there. */
static bool open_console(const struct boot *boot)
{
    bool named = boot->options.console.base.space != REGISTER_ABSENT;
    if (named && console_open(&boot->options.console))
        return true;
    struct uart_config redirected;
    if (!acpi_console(&boot->acpi, &redirected) || !console_open(&redirected))
        console_open_legacy_ports();
    return !named;
}

/* False if `then=poweroff` cannot be done. */
static bool configure_ending(const struct boot *boot)
{
    enum then then = boot->options.then;
    struct power_devices power = {0};
    if (then != THEN_HALT && then != THEN_EXIT) {
        power = acpi_power(&boot->acpi);
        power_open(&power);
    }
    ending_configure(then, boot->options.linger_seconds, &power);
    return then != THEN_POWEROFF || power_can_turn_off(&power);
}

static void warn_of_missing_devices(const struct boot *boot, bool has_console, bool can_end)
{
    if (!has_console)
        log_warning("no-console", "console= names 0x%lx, where no UART answers",
                    boot->options.console.base.address);
    if (!can_end)
        log_warning("no-poweroff", "ACPI does not say how to power off, so the machine will halt");
}

void setup_take_over(struct boot *boot)
{
    struct boot_info *info = boot->info;
    options_set_defaults(&boot->options);
    options_parse(&boot->options, info->options);
    /* Before any trap can be taken, and again once ACPI has named the power controls. */
    ending_configure(boot->options.then, 0, &(struct power_devices){0});
    take_cpu_and_memory(info);
    uefi_tables_find(paging_read, info);
    acpi_open(&boot->acpi, paging_read, info->rsdp);
    bool can_end = configure_ending(boot);
    bool has_console = open_console(boot);

    log_open("begin");
    log_keys("version=%s loader=%s options=%s image=%lu", VERSION, info->loader, info->options,
             info->image.start);
    if (info->by_kexec)
        log_keys("kexec=yes");
    log_close();
    screen_open(&info->screen);
    screen_announce(console_port_count() ? "ucodebench " VERSION
                                           " is starting. The full log goes to the serial port."
                                         : "ucodebench " VERSION
                                           " is starting. It has found no serial port.");
    summary_add("Options: %s", info->options[0] ? info->options : "none");
    machine_identify(info->smbios, &boot->acpi);
    warn_of_missing_devices(boot, has_console, can_end);
}

static void take_answer(struct boot *boot)
{
    static char answer[CMDLINE_SIZE];
    if (!boot->options.ask_seconds || !ask_for_options(boot->options.ask_seconds, answer))
        return;
    struct options asked;
    options_set_defaults(&asked);
    options_parse(&asked, answer);
    if (asked.ucode.text)
        log_error("option",
                  "ucode= cannot be part of an answer: files are read before the question");

    summary_add("Options that came by serial port: %s", answer);
    /* The image's mode=inspect must not override the mode of a like= in the answer. */
    if (asked.load.like != LIKE_NONE)
        boot->options.load.modes.count = 0;
    options_parse(&boot->options, answer);
    bool has_console = asked.console.base.space == REGISTER_ABSENT || open_console(boot);
    warn_of_missing_devices(boot, has_console, configure_ending(boot));
}

static void *allocate(void *context, size_t size)
{
    (void)context;
    return memory_allocate(size, "the list of updates");
}

static void report(void *context, const struct finding *finding)
{
    (void)context;
    log_finding(finding, NULL);
}

static const char *name_of(const struct boot_module *module, size_t position)
{
    char *name = memory_allocate(BOOT_NAME_LIMIT + 1, "the list of updates");
    struct bytes given = paging_read(module->name_address, module->name_length);
    if (given.size)
        text_format(name, BOOT_NAME_LIMIT + 1, "%.*s", (int)given.size, (const char *)given.data);
    else
        text_format(name, BOOT_NAME_LIMIT + 1, "module %zu", position + 1);
    return name;
}

static void read_modules(const struct boot_info *info, struct catalog *catalog)
{
    *catalog = (struct catalog){.allocate = allocate, .report = report};
    for (size_t i = 0; i < info->module_count; i++) {
        const struct boot_module *module = &info->modules[i];
        const char *name = name_of(module, i);
        uint8_t *data = paging_map(module->address, module->size);
        if (data)
            catalog_add(catalog, name, data, module->size);
        else
            log_error("loader", "%s lies at 0x%lx, which cannot be mapped", name, module->address);
    }
    if (info->module_count)
        catalog_close(catalog);
}

bool setup_read_input(struct boot *boot)
{
    const struct boot_info *info = boot->info;
    take_answer(boot);
    if (info->problem_code)
        log_error(info->problem_code, "%s", info->problem);
    /* After the loader's own error, a missing file would only be a consequence. */
    struct options_context context = {info->module_count || info->problem_code, info->reads_files};
    options_check(&boot->options, context, report, NULL);
    if (!log_first_error())
        read_modules(info, &boot->catalog);
    return !log_first_error();
}
