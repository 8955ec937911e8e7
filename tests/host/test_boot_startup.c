/* Finding and starting the CPUs of odd machines. */
#include "tests/fake/scenario.h"

#define ALL_8_UPDATED "8 cpu outcome=updated"

static void pays_the_delay_once(const struct fake_trace *trace)
{
    assert_int_equal(trace->inits, scenario_number("machine", "threads") - 1);
    assert_in_range(scenario_number("phase name=init", "ticks"), 10 * FAKE_MS, 11 * FAKE_MS);
    assert_in_range(scenario_number("phase name=sipi", "ticks"), 1, FAKE_MS);
}

static void sends_no_ipi(const struct fake_trace *trace)
{
    assert_int_equal(trace->inits + trace->sipis, 0);
}

static void only_the_silent_get_a_second_sipi(const struct fake_trace *trace)
{
    assert_int_equal(trace->sipis, 7 + 1);
}

static void boot_cpu_leads_its_core_and_the_run(const struct fake_trace *trace)
{
    static const uint32_t order[] = {7, 4, 0, 2};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        assert_int_equal(trace->loads[i].apic_id, order[i]);
}

static void spans_are_one_load_long(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("tsc", "largest"), 50000000000 - 1000, 50000000000 + 1000);
    assert_in_range(scenario_number("phase name=load", "ticks"), FAKE_LOAD_TICKS,
                    FAKE_LOAD_TICKS * 101 / 100);
    assert_in_range(scenario_number("phase name=gather", "ticks"), 1, FAKE_LOAD_TICKS / 100);
}

static const struct scenario apics[] = {
    {"xAPIC",
     {UPDATE},
     {"machine vendor=GenuineIntel signature=0x50654 platform=7 hypervisor=none firmware=1.2.3",
      "machine listed=8 threads=8 cores=4 packages=2 apic=xapic", "machine product~Fake Server",
      "cpu apic=7 package=1 core=1 thread=1", "tsc skewed=0"},
     4,
     .check = pays_the_delay_once},
    {"x2APIC on request", {"apic=x2apic", UPDATE}, {"machine apic=x2apic", ALL_8_UPDATED}, 4},
    {"x2APIC on request, but absent",
     {"apic=x2apic", UPDATE, .no_x2apic = true},
     {"machine apic=xapic", "warning code=no-x2apic", ALL_8_UPDATED},
     4},
    {"x2APIC already on",
     {UPDATE, .quirks = {{QUIRK_X2APIC_IS_ON, FAKE_EVERY_CPU}}},
     {"machine apic=x2apic", ALL_8_UPDATED},
     4},
    {"x2APIC locked on",
     {UPDATE, .x2apic_locked = true},
     {"machine apic=x2apic", ALL_8_UPDATED},
     4},
    {"x2APIC on the boot CPU alone",
     {"nmi=on", UPDATE, .quirks = {{QUIRK_X2APIC_IS_ON, 0}}},
     {"machine apic=x2apic", ALL_8_UPDATED},
     4},
    {"x2APIC on some APs alone",
     {"nmi=on", UPDATE, .quirks = {{QUIRK_X2APIC_IS_ON, FAKE_PACKAGE(1)}}},
     {"machine apic=xapic", ALL_8_UPDATED},
     4},
    {"sparse and wide IDs",
     {UPDATE, .packages = 4, .cores = 6, .core_stride = 3, .package_shift = 20},
     {"machine threads=48 cores=24 packages=4 apic=x2apic", "48 cpu outcome=updated",
      "cpu apic=3145759 package=3 core=15 thread=1"},
     24,
     24,
     .check = pays_the_delay_once},
    {"ID 255 needs x2APIC",
     {UPDATE, .packages = 1, .core_stride = 127},
     {"machine apic=x2apic", "cpu apic=255 outcome=updated"},
     2},
    {"wide IDs without x2APIC",
     {UPDATE, .package_shift = 8, .no_x2apic = true},
     {"machine listed=8 threads=4", "4 error code=cpu-missing",
      "error apic=256 message~needs x2APIC", "0 result"},
     .fails = true},
    {"no APIC",
     {UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 0, .value = 0x1B}}},
     {"error code=no-apic"},
     .fails = true},
};

static _Thread_local uint64_t misc_enable = BIT(22);

static void limit_leaves(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 0 && misc_enable)
        answer->eax = 2;
}

static bool access_misc_enable(uint32_t msr, bool write, uint64_t *value)
{
    if (msr != 0x1A0)
        return false;
    *(write ? &misc_enable : value) = write ? *value : misc_enable;
    return true;
}

static const struct scenario shapes[] = {
    {"firmware limits CPUID",
     {UPDATE, .cpuid = limit_leaves, .msr = access_misc_enable},
     {"machine cores=4 packages=2"},
     4},
    {"one CPU",
     {UPDATE, .packages = 1, .cores = 1, .threads = 1, .no_low_memory = true},
     {"machine threads=1", "1 cpu outcome=updated"},
     1,
     .check = sends_no_ipi},
    {"the boot CPU is not first",
     {"mode=serial", UPDATE, .boot_cpu = 7},
     {ALL_8_UPDATED},
     4,
     1,
     .check = boot_cpu_leads_its_core_and_the_run},
    {"four threads a core",
     {UPDATE, .threads = 4},
     {"machine threads=16 cores=4", "16 cpu outcome=updated"},
     4,
     4},
    {"a hybrid",
     {"width=4", UPDATE, .packages = 1, .small_cores = 4},
     {"machine threads=8 cores=6", ALL_8_UPDATED},
     6,
     4},
    {"a package larger than a barrier group",
     {"mode=package", UPDATE, .cores = 17},
     {"68 cpu outcome=updated"},
     34,
     2},
    {"mixed steppings",
     {.updates = {{FAKE_NEW}, {0x5003000, 0x50657}},
      .quirks = {{QUIRK_SIGNATURE, FAKE_PACKAGE(1), .value = 0x50657}}},
     {"2 update", "4 cpu package=0 after=0x200005e",
      "4 cpu package=1 after=0x5003000 signature=0x50657 target=0x5003000"},
     4,
     4},
    {"mixed steppings, one without an update",
     {UPDATE, .quirks = {{QUIRK_SIGNATURE, FAKE_PACKAGE(1), .value = 0x50657}}},
     {"result outcome=no-match", "4 cpu package=0 outcome=not-reached", "1 error message~0x50657"},
     .fails = true},
};

static const struct scenario firmware[] = {
    {"the ACPI mailbox",
     {UPDATE, .tables = TABLES_ACPI_MAILBOX},
     {ALL_8_UPDATED},
     4,
     .check = sends_no_ipi},
    {"the ACPI mailbox and a silent AP",
     {UPDATE, .tables = TABLES_ACPI_MAILBOX, .quirks = {{QUIRK_SILENT, 7}}},
     {"1 error", "error code=cpu-missing apic=7"},
     .fails = true},
    {"MP tables",
     {UPDATE, .tables = TABLES_MP},
     {"warning code=mp-table", "clock source=pit", ALL_8_UPDATED},
     4},
    {"no tables", {UPDATE, .tables = TABLES_NONE}, {"error code=no-cpu-list"}, .fails = true},
    {"no tables on one CPU",
     {UPDATE, .tables = TABLES_NONE, .packages = 1, .cores = 1, .threads = 1},
     {"warning code=no-cpu-list", "1 cpu outcome=updated"},
     1},
    {"a disabled core is left alone",
     {UPDATE, .quirks = {{QUIRK_UNLISTED, 6}, {QUIRK_UNLISTED, 7}}},
     {"machine listed=6 threads=6"},
     3},
    {"the boot CPU is not listed",
     {UPDATE, .quirks = {{QUIRK_UNLISTED, 0}}},
     {"warning code=boot-cpu-unlisted", ALL_8_UPDATED},
     4},
    {"a silent AP",
     {UPDATE, .quirks = {{QUIRK_SILENT, 5}}},
     {"machine listed=8 threads=7", "1 error", "error code=cpu-missing apic=5", "0 result"},
     .fails = true},
    {"an AP that hangs on its way",
     {UPDATE, .quirks = {{EVENT_HANG, 5, .phase = "online"}}},
     {"1 error", "error code=cpu-missing apic=5"},
     .fails = true},
    {"firmware's last SIPI is still pending",
     {UPDATE, .quirks = {{QUIRK_STALE_SIPI, 3}}},
     {ALL_8_UPDATED},
     4},
    {"a lost first SIPI",
     {UPDATE, .quirks = {{QUIRK_LOSES_FIRST_SIPI, 3}}},
     {ALL_8_UPDATED},
     4,
     .check = only_the_silent_get_a_second_sipi},
    {"no low memory",
     {UPDATE, .no_low_memory = true},
     {"error code=low-memory"},
     .fails = true,
     .check = sends_no_ipi},
    {"too little memory",
     {UPDATE, .memory_size = 256 * KIB},
     {"error code=memory message~the APs' stacks"},
     .fails = true},
    {"a variable MTRR differs",
     {.quirks = {{QUIRK_MSR_DIFFERS, FAKE_PACKAGE(1), .value = 0x200}}},
     {"1 warning", "warning code=mtrr-differs message~4 of the CPUs, first on CPU 4"}},
    {"a fixed MTRR differs",
     {.quirks = {{QUIRK_MSR_DIFFERS, 2, .value = 0x250}}},
     {"warning code=mtrr-differs"}},
    {"an unused MTRR may differ",
     {.quirks = {{QUIRK_MSR_DIFFERS, 2, .value = 0x202}}},
     {"0 warning"}},
    {"the PAT differs",
     {.quirks = {{QUIRK_MSR_DIFFERS, 3, .value = 0x277}}},
     {"1 warning", "warning code=pat-differs message~first on CPU 3"}},
    {"TSC offsets",
     {UPDATE, .quirks = {{QUIRK_TSC_OFFSET, FAKE_PACKAGE(1), .value = 50000000000},
                         {QUIRK_TSC_OFFSET, 2, .value = -UINT64_C(900000000)}}},
     {"tsc skewed=5"},
     4,
     .check = spans_are_one_load_long},
};

int main(void)
{
    return scenario_run_all("APICs", apics, COUNT_OF(apics)) +
           scenario_run_all("shapes", shapes, COUNT_OF(shapes)) +
           scenario_run_all("firmware", firmware, COUNT_OF(firmware));
}
