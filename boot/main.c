/* One boot, from the loader's hand-over to the end of the log. Start reading at the bottom. */
#include "boot/setup.h"
#include "boot/steps.h"
#include "kernel/drivers/timers.h"
#include "kernel/log.h"
#include "kernel/reporter.h"
#include "smp/dispatch.h"
#include "smp/numa.h"
#include "smp/rendezvous.h"
#include "smp/startup.h"
#include "smp/watchdog.h"
#include "ucode/survey.h"

#define STEP_ROW(name, check, run) {name, check, run},

static const struct step {
    const char *name;
    void (*check)(void);
    void (*run)(unsigned step);
} steps[] = {STEPS(STEP_ROW)};

static struct boot boot;

/* INIT-SIPI to every AP that firmware lists. False unless all answer. */
static bool start_cpus(void)
{
    struct cpu_list list;
    if (!startup_list_cpus(&boot.acpi, &list))
        return false;
    watchdog_start(boot.options.timeout_ms);
    bool all_online = startup_all_cpus(&list, boot.options.x2apic);
    reporter_before_output(dispatch_post_sentries);
    survey_log_machine(list.count);
    return all_online;
}

/* What every step needs. False if one of them cannot run here. */
static bool prepare_steps(const struct cmdline_list *wanted)
{
    numa_open(&boot.acpi);
    survey_create();
    load_configure(&boot.options.load, &boot.catalog, cmdline_count(wanted, STEP_LOAD));
    costs_configure(boot.options.all_forms);
    if (boot.info->by_kexec)
        startup_take_over_from_linux();
    startup_compare_memory_types();
    startup_measure_tsc_offsets();
    rendezvous_create();
    survey_take();
    survey_log_uniform();
    survey_log_disagreement();
    for (uint32_t row = 0; row < COUNT_OF(steps); row++) {
        if (steps[row].check && cmdline_count(wanted, row))
            steps[row].check();
    }
    return !log_first_error();
}

static void run_steps(const struct cmdline_list *wanted)
{
    if (!prepare_steps(wanted))
        ending_abort();
    load_baseline();
    /* Each further rung of revision=each starts again at the load, and the numbers run on. */
    size_t first = 0;
    unsigned number = 0;
    do {
        for (size_t i = first; i < wanted->count; i++, number++) {
            if (wanted->values[i] == STEP_LOAD)
                first = i;
            else
                survey_log_revision(number); /* a load's records have their own */
            steps[wanted->values[i]].run(number);
        }
    } while (load_next_rung());
}

/* Every loader's adapter ends here. */
void boot_main(struct boot_info *info)
{
    boot.info = info;
    setup_take_over(&boot);
    struct timer_devices timers = acpi_timers(&boot.acpi);
    timers_calibrate_tsc(&timers);
    if (setup_read_input(&boot) && start_cpus())
        run_steps(&boot.options.steps); /* by default one: load_step, in ucode/load.c */
    ending_finish();
}
