/* What AMD's CPUs do not say in the usual leaves of CPUID. */
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define PILEDRIVER                                                                                 \
    .amd = true, .signature = 0x600F20, .revision = 0x06000822, .updates = {{0x06000852}}
#define MILAN .amd = true, .signature = 0xA00F11, .revision = 0x0A0011CE, .updates = {{0x0A0011D7}}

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

static bool sbpb_once_updated(uint32_t msr, bool write, uint64_t *value)
{
    if (msr != 0x49 || !write || *value != 0x80)
        return false;
    if (fake_self->in_window)
        fake_break("SBPB inside the window");
    return fake_self->core->updated;
}

static void ibpb_once_updated(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 0x80000008 && fake_self->core->updated)
        answer->ebx = BIT(12);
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
    {"SBPB is found by writing it",
     {MILAN, .msr = sbpb_once_updated},
     {"2 change", "change name=SBPB change=gained cpus=8",
      "change name=IBPB_BRTYPE change=gained cpus=8"},
     8},
    {"an update that does not bring SBPB", {MILAN}, {"0 change"}, 8},
    {"a hypervisor's acceptance proves nothing",
     {MILAN, .hypervisor = true, .msr = sbpb_once_updated},
     {"0 change"},
     8},
    {"Zen 2's IBPB flushes branch types too, and it is not asked for SBPB",
     {.amd = true,
      .signature = 0x830F10,
      .revision = 0x08301055,
      .updates = {{0x0830107A}},
      .cpuid = ibpb_once_updated,
      .msr = sbpb_once_updated},
     {"2 change", "change name=AMD_IBPB", "change name=IBPB_BRTYPE"},
     8},
};

int main(void)
{
    return scenario_run_all("AMD beyond CPUID", rows, COUNT_OF(rows));
}
