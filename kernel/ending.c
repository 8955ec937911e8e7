#include "kernel/ending.h"

#include "kernel/drivers/console.h"
#include "kernel/drivers/power.h"
#include "kernel/log.h"
#include "kernel/reporter.h"
#include "kernel/summary.h"

enum {
    QEMU_EXIT_PORT = 0xF4,
    QEMU_EXIT_PASS = 0x10,
    QEMU_EXIT_FAIL = 0x11,
};

static enum then final_action;
static struct power_devices power_devices;
static void (*_Atomic step_clean_up)(void);
static void (*_Atomic owed_report)(void);

void ending_configure(enum then then, const struct power_devices *power)
{
    final_action = then;
    power_devices = *power;
}

void finish_owe(void (*report)(void))
{
    owed_report = report;
}

void finish_on_abort(void (*clean_up)(void))
{
    step_clean_up = clean_up;
}

/* Taken, so that a trap inside it still reaches the end of the log. */
static void call_once(void (*_Atomic *hook)(void))
{
    void (*function)(void) = atomic_exchange(hook, NULL);
    if (function)
        function();
}

void ending_abort(void)
{
    call_once(&step_clean_up);
    call_once(&owed_report);
    ending_finish();
}

static void print_ending(void)
{
    const char *failure = log_first_error();
    summary_print();
    if (failure)
        summary_say("Verdict: FAIL. %s.", failure);
    else
        summary_say("Verdict: PASS. Every step ended as it should.");
    if (final_action == THEN_REBOOT)
        summary_say("Rebooting.");
    if (final_action == THEN_POWEROFF)
        summary_say("Powering off.");
    log_end();
}

void ending_finish(void)
{
    if (!reporter_claim())
        reporter_park();

    print_ending();
    reporter_release_parked();
    console_drain();

    if (final_action == THEN_EXIT)
        hardware_port_write(QEMU_EXIT_PORT, 1, log_first_error() ? QEMU_EXIT_FAIL : QEMU_EXIT_PASS);
    else if (final_action == THEN_REBOOT)
        power_reset(&power_devices);
    else if (final_action == THEN_POWEROFF)
        power_off(&power_devices);
    hardware_halt();
}
