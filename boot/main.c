/* One boot, from the loader's hand-over to the end of the log. */
#include "boot/boot_info.h"
#include "boot/machine.h"
#include "boot/modules.h"
#include "boot/uefi/tables.h"
#include "costs/l1tf/step.h"
#include "costs/step.h"
#include "kernel/ask.h"
#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/paging.h"
#include "kernel/cpu/processor.h"
#include "kernel/drivers/console.h"
#include "kernel/drivers/power.h"
#include "kernel/drivers/timers.h"
#include "kernel/ending.h"
#include "kernel/firmware/acpi.h"
#include "kernel/firmware/firmware.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "smp/rendezvous.h"
#include "smp/startup.h"
#include "smp/watchdog.h"
#include "ucode/load.h"

static struct options options;
static struct acpi acpi;
static struct machine machine;
static struct catalog catalog;

static void take_over(struct boot_info *info)
{
    static struct percpu early = {.phase = PHASE_BOOT};
    descriptors_build();
    descriptors_load();
    early.apic_id = processor_initial_apic_id();
    percpu_install(&early);
    processor_apply_quirks();

    memory_start(&info->free_memory);
    if (info->page_table_pool)
        paging_start(info->page_table_pool, info->image);
    else
        boot_info_fail(info, "memory", "the loader left no memory below 4 GiB for page tables");
    if (!info->efi_system_table)
        memory_reserve_bios_area(firmware_ebda(paging_read));
}

/* False if `console=` names a UART that is not there. */
static bool open_console(void)
{
    bool named = options.console.base.space != REGISTER_ABSENT;
    if (named && console_open(&options.console))
        return true;
    struct uart_config redirected;
    if (!acpi_console(&acpi, &redirected) || !console_open(&redirected))
        console_open_legacy_ports();
    return !named;
}

static void warn_of_console(void)
{
    log_warning("no-console", "console= names 0x%lx, where no UART answers",
                options.console.base.address);
}

static void arrange_ending(void)
{
    struct power_devices power = {0};
    if (options.then == THEN_REBOOT || options.then == THEN_POWEROFF) {
        power = acpi_power(&acpi);
        power_open(&power);
    }
    ending_configure(options.then, &power);
    if (options.then == THEN_POWEROFF && !power_can_turn_off(&power))
        log_warning("no-poweroff", "ACPI does not say how to power off, so the machine will halt");
}

static void begin_log(struct boot_info *info)
{
    bool console_found = open_console();
    log_record("begin", "version=%s loader=%s options=%s image=%lu", VERSION, info->loader,
               info->options, info->image.start);
    screen_open(&info->screen);
    screen_announce("ucodebench " VERSION " is starting. The full log goes to the serial port.");
    machine_identify(&machine, info, &acpi);
    if (!console_found)
        warn_of_console();
    arrange_ending();
}

static void take_answer(void)
{
    static char answer[OPTIONS_LINE_SIZE];
    if (!options.ask_seconds || !ask_for_options(options.ask_seconds, answer))
        return;
    struct options asked;
    options_set_defaults(&asked);
    options_parse(&asked, answer);
    if (asked.ucode.text)
        log_error("option",
                  "ucode= cannot be part of an answer: files are read before the question");

    options_parse(&options, answer);
    if (asked.console.base.space != REGISTER_ABSENT && !open_console())
        warn_of_console();
    arrange_ending();
}

static void check_input(const struct boot_info *info)
{
    if (info->problem_code)
        log_error(info->problem_code, "%s", info->problem);
    options_check(&options);
    for (size_t i = 0; i < options.problem_count; i++)
        log_error("option", "%s", options.problems[i]);
    if (options.ucode.text && !info->reads_files)
        log_error("option",
                  "ucode= is for the UEFI application; give this loader the files as modules");
    if (log_first_error())
        return;
    modules_read(info, &catalog);
    if (!log_first_error())
        load_step_check(&options, &catalog);
}

static bool start_cpus(void)
{
    struct cpu_list list;
    if (!discover_cpus(&acpi, &list))
        return false;
    watchdog_set_timeout_ms(options.timeout_ms);
    watchdog_start();
    bool all_online = startup_all_cpus(&list, options.x2apic);
    machine_log(&machine, list.count);
    if (!all_online)
        return false;
    load_step_open(&options, &catalog, machine.is_virtual);
    memory_types_compare(machine.is_virtual);
    tsc_offsets_measure();
    rendezvous_create();
    return true;
}

static void take_steps(void)
{
    load_step_take_stand();
    for (size_t i = 0; i < options.steps.count; i++) {
        switch ((enum step)options.steps.values[i]) {
        case STEP_LOAD:
            load_step_take();
            break;
        case STEP_COSTS:
            load_step_log_revision((unsigned)i);
            costs_step_take((unsigned)i, machine.is_virtual);
            break;
        case STEP_L1TF:
            load_step_log_revision((unsigned)i);
            l1tf_step_take((unsigned)i, machine.is_virtual);
            break;
        }
    }
}

void boot_main(struct boot_info *info)
{
    take_over(info);
    options_set_defaults(&options);
    options_parse(&options, info->options);
    uefi_tables_find(paging_read, info);
    acpi_open(&acpi, paging_read, info->rsdp);
    begin_log(info);

    struct timer_devices timers = acpi_timers(&acpi);
    timers_calibrate_tsc(&timers);
    take_answer();
    check_input(info);
    if (!log_first_error() && start_cpus())
        take_steps();
    ending_finish();
}
