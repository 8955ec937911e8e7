/* The table of probes. docs/l1tf.md says what each one times. */
#include "costs/probes.h"

#include "costs/instructions.h"
#include "costs/working_set.h"

static const char *needs_flush_msr(const struct controls *controls)
{
    return controls->flush_msr ? NULL : "the CPU has no L1D flush MSR";
}

static const char *needs_ibpb(const struct controls *controls)
{
    return controls->ibpb ? NULL : "the CPU has no IBPB";
}

/* Leaves the working set warm and dirty. */
static bool walk(void)
{
    working_set_walk();
    return true;
}

static bool verw(void)
{
    instructions_verw();
    return true;
}

const struct probe probes[PROBE_LIMIT] = {
    {"flush-msr", needs_flush_msr, controls_flush_by_msr, .set_up = walk},
    {"flush-msr-refill", needs_flush_msr, walk, .set_up = controls_flush_by_msr,
     .subtracts_warm = true},
    {"flush-software", NULL, working_set_flush_by_software, .set_up = walk},
    {"flush-software-refill", NULL, walk, .set_up = working_set_flush_by_software,
     .subtracts_warm = true},
    {"verw", NULL, .operation = verw},
    {"ibpb", needs_ibpb, .operation = controls_ibpb},
    {"sibling-pause", NULL, pause_and_resume, .partner = &pause_partner},
};
