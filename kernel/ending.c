/* Ends a boot, whether it ran to its end or was aborted. docs/architecture.md has the protocol. */
#include "kernel/ending.h"

#include "kernel/drivers/console.h"
#include "kernel/drivers/power.h"
#include "kernel/log.h"
#include "kernel/reporter.h"
#include "kernel/summary.h"

enum {
    HOOK_LIMIT = 4,
    QEMU_EXIT_PORT = 0xF4,
    QEMU_EXIT_PASS = 0x10,
    QEMU_EXIT_FAIL = 0x11,
};

static enum then final_action;
static struct power_devices power_devices;
static void (*_Atomic hooks[HOOK_LIMIT])(void);

void ending_configure(enum then then, const struct power_devices *power)
{
    final_action = then;
    power_devices = *power;
}

void ending_on_abort(void (*hook)(void))
{
    size_t i = 0;
    while (i < HOOK_LIMIT - 1 && hooks[i] && hooks[i] != hook)
        i++;
    hooks[i] = hook;
}

void ending_abort(void)
{
    reporter_claim();
    for (size_t i = HOOK_LIMIT; i--;) {
        if (hooks[i])
            hooks[i]();
    }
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
    if (final_action == THEN_REBOOT || final_action == THEN_WARM_REBOOT)
        summary_say("Rebooting.");
    if (final_action == THEN_POWEROFF)
        summary_say("Powering off.");
    log_end();
}

void ending_finish(void)
{
    reporter_claim();

    if (!log_has_ended())
        print_ending();
    ending_leave();
}

void ending_leave(void)
{
    reporter_release_parked();
    console_drain();
    if (final_action == THEN_EXIT)
        hardware_port_write(QEMU_EXIT_PORT, 1, log_first_error() ? QEMU_EXIT_FAIL : QEMU_EXIT_PASS);
    else if (final_action == THEN_REBOOT || final_action == THEN_WARM_REBOOT)
        power_reset(&power_devices, final_action == THEN_REBOOT);
    else if (final_action == THEN_POWEROFF)
        power_off(&power_devices);
    hardware_halt();
}
