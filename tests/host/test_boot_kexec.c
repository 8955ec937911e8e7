/* A boot by kexec, on CPUs whose MSRs are as Linux left them. */
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define STOPPED_CYCLE_COUNTER 0x13003C
#define RUNNING_CYCLE_COUNTER 0x53003C

static void offer_two_counters(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 0xA)
        answer->eax = 0x07300201;
}

/* Siblings have IBRS on, package 1 was idle, and firmware has the second counter. */
static bool left_by_linux(uint32_t msr, bool write, uint64_t *value)
{
    static _Thread_local bool cleared[2];
    bool may_clear = fake.machine.by_kexec && (msr == 0x48 || msr == 0x186);
    if (write && (msr == 0x48 || msr == 0x122 || msr == 0x199 || msr == 0x186 || msr == 0x187)) {
        if (!may_clear || *value)
            fake_break("a write to an MSR that must be left alone");
        return cleared[msr == 0x48] = true;
    }
    if (msr == 0x8B && write && fake.machine.by_kexec && !(cleared[0] && cleared[1]))
        fake_break("a survey before Linux's settings are cleared");
    if (msr == 0x48)
        *value = fake_self->apic_id % 2;
    else if (msr == 0x122)
        *value = 3;
    else if (msr == 0x199)
        *value = fake_self->package ? 0xA00 : 0x2500;
    else if (msr == 0x186 || msr == 0x187)
        *value = msr == 0x186 ? STOPPED_CYCLE_COUNTER : RUNNING_CYCLE_COUNTER;
    else
        return false;
    return true;
}

#define LEFT_BY_LINUX .cpuid = offer_two_counters, .msr = left_by_linux

static const struct scenario rows[] = {
    {"kexec is named, and what Linux left is cleared or recorded",
     {UPDATE, LEFT_BY_LINUX, .by_kexec = true},
     {"begin kexec=yes", "3 inherited", "inherited msr=0x48 lowest=0x0 highest=0x1 cleared=yes",
      "inherited msr=0x122 lowest=0x3 highest=0x3 cleared=no",
      "inherited msr=0x199 lowest=0xa00 highest=0x2500 cleared=no", "say Started by kexec"},
     4},
    {"after a reset the settings are firmware's, and stay",
     {UPDATE, LEFT_BY_LINUX},
     {"0 begin kexec~", "0 inherited", "never say kexec"},
     4},
};

int main(void)
{
    return scenario_run_all("kexec", rows, COUNT_OF(rows));
}
