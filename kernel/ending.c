/* Ends a boot, whether it ran to its end or was aborted. docs/architecture.md has the protocol. */
#include "kernel/ending.h"

#include "kernel/cpu/clock.h"
#include "kernel/digest.h"
#include "kernel/drivers/console.h"
#include "kernel/drivers/power.h"
#include "kernel/drivers/screen.h"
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
static uint32_t linger;
static struct power_devices power_devices;
static void (*_Atomic hooks[HOOK_LIMIT])(void);

void ending_configure(enum then then, uint32_t linger_seconds, const struct power_devices *power)
{
    final_action = then;
    linger = then == THEN_HALT ? 0 : linger_seconds;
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

static void say_what_comes_next(void)
{
    static const char *const actions[] = {
        [THEN_REBOOT] = "Rebooting",
        [THEN_WARM_REBOOT] = "Rebooting (warm)",
        [THEN_POWEROFF] = "Powering off",
        [THEN_EXIT] = "Exiting QEMU (anywhere else, halting)",
    };
    if (final_action == THEN_HALT ||
        (final_action == THEN_POWEROFF && !power_can_turn_off(&power_devices)))
        summary_say("Halted. Reset the machine, or cycle its power to undo a load.");
    else if (linger)
        summary_say("%s in %u s.", actions[final_action], linger);
    else
        summary_say("%s.", actions[final_action]);
}

/* After the `end` record, so that it has the log's verdict and a trap here costs no record. */
static void show_digest(size_t capacity)
{
    static char buffer[QR_BYTE_LIMIT + 2];
    static struct qr code;
    struct text digest = text_in(buffer, capacity + 2);
    if (!digest_write(&digest) ||
        !qr_encode(&code, (struct bytes){(const uint8_t *)buffer, digest.length})) {
        summary_show("The screen is too small for a digest of this log.");
        return;
    }
    screen_draw_code(&code);

    struct text line = text_in(buffer, sizeof(buffer));
    text_add(&line, "Scan the code for a digest of the log, which `ucodebench report` reads.");
    digest_list_omitted(&line, " Records left out for lack of room:");
    summary_show(buffer);
}

static void print_ending(void)
{
    const char *failure = log_first_error();
    summary_print();
    if (failure)
        summary_say("Verdict: FAIL. %s.", failure);
    else
        summary_say("Verdict: PASS. Every step ended as it should.");
    if (!console_port_count())
        summary_say(
            "No serial port was found, so the log went nowhere. This screen is all there is.");
    say_what_comes_next();
    size_t code_capacity = screen_reserve_code();
    summary_show(NULL);
    log_end();
    if (code_capacity)
        show_digest(code_capacity);
}

void ending_finish(void)
{
    log_flush(); /* before the claim, while output still gets its sentries */
    reporter_claim();

    if (!log_has_ended())
        print_ending();
    ending_leave();
}

void ending_leave(void)
{
    console_drain();
    ending_leave_silently();
}

void ending_leave_silently(void)
{
    reporter_release_parked();
    clock_delay_us(linger * UINT64_C(1000000));
    if (final_action == THEN_EXIT)
        hardware_port_write(QEMU_EXIT_PORT, 1, log_first_error() ? QEMU_EXIT_FAIL : QEMU_EXIT_PASS);
    else if (final_action == THEN_REBOOT || final_action == THEN_WARM_REBOOT)
        power_reset(&power_devices, final_action == THEN_REBOOT);
    else if (final_action == THEN_POWEROFF)
        power_off(&power_devices);
    hardware_halt();
}
