#include "kernel/trap.h"

#include "kernel/finish.h"
#include "kernel/local.h"
#include "kernel/log.h"
#include "kernel/reporter.h"

static void (*settle_others)(void);

void trap_set_settle(void (*settle)(void))
{
    settle_others = settle;
}

static void report(const struct trap *trap, const struct local *self)
{
    const char *code = "trap";
    char what[64] = "an exception";
    if (trap->vector == VECTOR_NMI) {
        code = "nmi";
        text_format(what, sizeof(what), "a stray NMI");
    } else if (trap->vector == VECTOR_MACHINE_CHECK) {
        code = "machine-check";
        text_format(what, sizeof(what), "a machine check");
    } else if (trap->vector == VECTOR_PAGE_FAULT) {
        text_format(what, sizeof(what), "a page fault on 0x%lx", trap->page_fault_address);
    }

    const char *phase = phase_name(self->phase);
    char keys[96];
    text_format(keys, sizeof(keys), "apic=%u phase=%s vector=%u address=%lu", self->apic_id, phase,
                trap->vector, trap->instruction);
    log_problem(LOG_ERROR, code, keys,
                "CPU %u took %s in phase %s: vector %u at address 0x%lx, error code 0x%lx",
                self->apic_id, what, phase, trap->vector, trap->instruction, trap->error_code);
}

void trap_handle(const struct trap *trap)
{
    struct local *self = local_self();
    if (trap->vector == VECTOR_NMI) {
        void (*work)(void) = atomic_exchange(&self->nmi_work, NULL);
        if (work) {
            work();
            return;
        }
    }

    /* A machine check or NMI may hit every CPU at once, so one of the victims has to report. */
    bool again = atomic_exchange(&self->trapped, true);
    if (!reporter_claim())
        reporter_park();

    static unsigned nested;
    if (again && ++nested > 1)
        hardware_halt();
    if (settle_others && !again)
        settle_others();
    report(trap, self);
    finish_abort();
}
