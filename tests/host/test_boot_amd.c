/* What AMD's CPUs do not say in the usual leaves of CPUID. */
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define PILEDRIVER                                                                                 \
    .amd = true, .signature = 0x600F20, .revision = 0x06000822, .updates = {{0x06000852}}

/* The fake's cores stand for compute units: it breaks a rule if both halves load at once. */
static void hidden_units(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 0xB)
        *answer = (struct cpuid){0};
    if (leaf == 0x80000008)
        answer->ecx = 0x2003;
}

static void compute_units(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    hidden_units(leaf, subleaf, answer);
    if (leaf == 0x80000000)
        answer->eax = 0x8000001E;
    if (leaf == 0x80000001)
        answer->ecx = BIT(22);
    if (leaf == 0x8000001E)
        answer->ebx = 0x100 | fake_self->apic_id / 2;
}

static const struct scenario rows[] = {
    {"the halves of a compute unit load in turn",
     {PILEDRIVER, .cpuid = compute_units},
     {"machine threads=8 cores=4 packages=2", "8 cpu outcome=updated"},
     8,
     4},
    {"and so they do where firmware hides the units",
     {PILEDRIVER, .cpuid = hidden_units},
     {"8 cpu outcome=updated"},
     8,
     4},
};

int main(void)
{
    return scenario_run_all("AMD beyond CPUID", rows, COUNT_OF(rows));
}
