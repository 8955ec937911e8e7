/* The claim that lets one CPU end the boot, and the lock around output. */
#include "kernel/reporter.h"

#include <stddef.h>

#include "kernel/cpu/clock.h"

enum {
    /* How long a CPU may keep the lock before it counts as stuck: 4,800 bytes at 9600 baud. */
    PRINT_LIMIT_MS = 5000,
    PARK_LIMIT_MS = 600000,
};

struct reporter reporter;
static void (*_Atomic before_output)(void);
static struct percpu *_Atomic printer;
static atomic_bool log_finished;
static void (*_Atomic parked_work)(void);

void reporter_claim(void)
{
    struct percpu *earlier = NULL;
    atomic_compare_exchange_strong(&reporter.claimant, &earlier, percpu_self());
    if (reporter.claimant != percpu_self())
        reporter_park();
}

void reporter_take_over(void)
{
    reporter.claimant = percpu_self();
}

void reporter_before_output(void (*hook)(void))
{
    before_output = hook;
}

bool reporter_enter(void)
{
    if (before_output && !reporter_is_claimed())
        before_output();
    struct percpu *self = percpu_self();
    uint64_t deadline = clock_deadline_ms(PRINT_LIMIT_MS);
    for (;;) {
        struct percpu *claimant = reporter.claimant;
        if (claimant && claimant != self)
            reporter_park();
        struct percpu *holder = NULL;
        if (atomic_compare_exchange_strong(&printer, &holder, self))
            return true;
        if (holder->trapped || clock_has_passed(deadline)) {
            printer = self;
            return false;
        }
        hardware_relax();
    }
}

void reporter_leave(void)
{
    printer = NULL;
}

void reporter_park(void)
{
    percpu_self()->parked = true;
    uint64_t deadline = clock_deadline_ms(PARK_LIMIT_MS);
    while (!log_finished && !clock_has_passed(deadline)) {
        if (parked_work)
            parked_work();
        hardware_relax();
    }
    hardware_halt();
}

void reporter_have_parked_run(void (*work)(void))
{
    parked_work = work;
}

void reporter_release_parked(void)
{
    log_finished = true;
}

bool reporter_has_finished(void)
{
    return log_finished;
}
