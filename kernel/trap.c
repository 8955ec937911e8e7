/* Reports an exception, machine check or stray NMI, and aborts the boot. */
#include "kernel/trap.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/percpu.h"
#include "kernel/cpu/x86.h"
#include "kernel/ending.h"
#include "kernel/lib/bytes.h"
#include "kernel/log.h"
#include "kernel/reporter.h"

#define CHECK_IN_PROGRESS BIT(2)
#define BANK_VALID_UNCORRECTED (BIT(63) | BIT(61))

enum {
    MSRS_PER_BANK = 4,
    BANK_LIMIT = 32,
    HEAD_START_US = 1000,
    /* Each takes a few KiB of an AP's stack. */
    REPORT_LIMIT = 4,
};

static void (*wait_for_others)(void);

void trap_before_report(void (*hook)(void))
{
    wait_for_others = hook;
}

/* A cold reset clears the banks, so this may be the only record of the cause. */
static void describe_machine_check(struct text *what)
{
    uint64_t banks = hardware_msr_value(MSR_MCG_CAP);
    /* While MCIP is set, a second machine check shuts the CPU down. */
    hardware_msr_write(MSR_MCG_STATUS, 0);
    text_add(what, "a machine check");
    for (unsigned bank = 0; bank < smaller(bit_field(banks, 7, 0), BANK_LIMIT); bank++) {
        uint64_t status = hardware_msr_value(MSR_MC0_STATUS + MSRS_PER_BANK * bank);
        if ((status & BANK_VALID_UNCORRECTED) == BANK_VALID_UNCORRECTED) {
            text_add(what, " (bank %u, status 0x%lx)", bank, status);
            return;
        }
    }
}

static void report(const struct trap *trap, const struct percpu *self)
{
    const char *code = "trap";
    char what[64] = "an exception";
    if (trap->vector == VECTOR_NMI) {
        code = "nmi";
        text_format(what, sizeof(what), "a stray NMI");
    } else if (trap->vector == VECTOR_MACHINE_CHECK) {
        code = "machine-check";
        struct text text = text_in(what, sizeof(what));
        describe_machine_check(&text);
    } else if (trap->vector == VECTOR_PAGE_FAULT) {
        text_format(what, sizeof(what), "a page fault on 0x%lx", trap->page_fault_address);
    }

    const char *phase = self->phase;
    char keys[96];
    text_format(keys, sizeof(keys), "apic=%u phase=%s vector=%u address=%lu", self->apic_id, phase,
                trap->vector, trap->instruction);
    log_problem(SEVERITY_ERROR, code, keys,
                "CPU %u took %s in phase %s: vector %u at address 0x%lx, error code 0x%lx",
                self->apic_id, what, phase, trap->vector, trap->instruction, trap->error_code);
}

void trap_handle(const struct trap *trap)
{
    struct percpu *self = percpu_self();
    if (trap->vector == VECTOR_NMI) {
        void (*work)(void) = atomic_exchange(&self->nmi_work, NULL);
        if (work) {
            work();
            return;
        }
    }

    /*
     * A machine check or NMI may hit every CPU at once, so one of the victims has to report. One
     * in risky work is the likely cause, and gets a head start.
     */
    self->trapped = true;
    if (trap->vector == VECTOR_MACHINE_CHECK && !self->in_risky_work)
        clock_delay_us(HEAD_START_US);
    bool is_first = !reporter_is_claimed();
    reporter_claim();

    /* Further traps may strike this CPU as it reports. If the report itself traps, it is cut down.
     */
    static unsigned traps;
    if (++traps > REPORT_LIMIT + 1)
        ending_leave();
    if (traps > REPORT_LIMIT || log_has_ended())
        ending_finish();
    if (wait_for_others && is_first)
        wait_for_others();
    report(trap, self);
    ending_abort();
}

void trap_if_machine_check(uint64_t instruction)
{
    if (hardware_msr_value(MSR_MCG_STATUS) & CHECK_IN_PROGRESS)
        trap_handle(&(struct trap){.vector = VECTOR_MACHINE_CHECK, .instruction = instruction});
}
