/* Real machines' CPUID dumps, against the topology and clock that other tools found on them. */
#include <stdlib.h>
#include <string.h>

#include "kernel/cpu/processor.h"
#include "smp/topology.h"
#include "tests/support/corpus_sheet.h"
#include "tests/support/no_msrs.h"
#include "tests/support/unit.h"

enum {
    CPUS = 512,
    ROWS = 64,
};

static struct dump {
    size_t count;
    struct {
        uint32_t leaf, subleaf;
        struct cpuid answer;
    } rows[ROWS];
} dumps[CPUS], *running;

struct cpuid hardware_cpuid(uint32_t leaf, uint32_t subleaf)
{
    for (size_t i = 0; i < running->count; i++) {
        if (running->rows[i].leaf == leaf && running->rows[i].subleaf == subleaf)
            return running->rows[i].answer;
    }
    return (struct cpuid){0};
}

static uint32_t hex(const struct sheet *sheet, size_t row, const char *column)
{
    return (uint32_t)strtoul(sheet_cell(sheet, row, column), NULL, 16);
}

static void load_dumps(const char *machine)
{
    memset(dumps, 0, sizeof(dumps));
    struct sheet sheet = sheet_open("cpuid", machine);
    for (size_t row = 0; row < sheet.rows; row++) {
        assert_in_range(sheet_number(&sheet, row, "cpu"), 0, CPUS - 1);
        struct dump *dump = &dumps[sheet_number(&sheet, row, "cpu")];
        assert_in_range(dump->count, 0, ROWS - 1);
        dump->rows[dump->count].leaf = hex(&sheet, row, "leaf");
        dump->rows[dump->count].subleaf = hex(&sheet, row, "subleaf");
        dump->rows[dump->count++].answer =
            (struct cpuid){hex(&sheet, row, "eax"), hex(&sheet, row, "ebx"),
                           hex(&sheet, row, "ecx"), hex(&sheet, row, "edx")};
    }
    sheet_close(&sheet);
}

struct cpu {
    struct topology found;
    uint64_t package, core; /* the other tool's labels */
};

static size_t read_cpus(struct cpu *cpus)
{
    size_t count = 0;
    for (; count < CPUS && dumps[count].count; count++) {
        running = &dumps[count];
        cpus[count].found = topology_read();
    }
    return count;
}

/* hwloc calls each half of a compute unit a core. Like Linux, we call the halves siblings. */
static unsigned labelled_cores_per_core(const char *machine)
{
    return strcmp(machine, "bulldozer-4x-6272") == 0 ? 2 : 1;
}

/* Returns how many CPUs have labels. */
static size_t read_labels(const char *machine, struct cpu *cpus)
{
    struct sheet sheet = sheet_open("cpuid", "expected-cpus");
    size_t count = 0;
    for (size_t row = 0; (row = sheet_find(&sheet, row, machine)) < sheet.rows; row++, count++) {
        struct cpu *cpu = &cpus[sheet_number(&sheet, row, "cpu")];
        cpu->package = sheet_number(&sheet, row, "package");
        cpu->core = sheet_number(&sheet, row, "core") / labelled_cores_per_core(machine);
        if (strcmp(sheet_cell(&sheet, row, "apic_id"), "-") != 0)
            assert_int_equal(cpu->found.key[LEVEL_CORE] + cpu->found.thread,
                             sheet_number(&sheet, row, "apic_id"));
    }
    sheet_close(&sheet);
    return count;
}

static void check_pair(const struct cpu *a, const struct cpu *b)
{
    bool same_package = a->package == b->package;
    bool same_core = same_package && a->core == b->core;
    assert_int_equal(a->found.key[LEVEL_PACKAGE] == b->found.key[LEVEL_PACKAGE], same_package);
    assert_int_equal(a->found.key[LEVEL_CORE] == b->found.key[LEVEL_CORE], same_core);
    assert_int_equal(a->found.package == b->found.package, same_package);
    assert_int_equal(same_package && a->found.core == b->found.core, same_core);
    assert_false(same_core && a->found.thread == b->found.thread);
    for (unsigned level = LEVEL_CORE; level < LEVEL_SYSTEM; level++) {
        if (a->found.key[level] == b->found.key[level])
            assert_int_equal(a->found.key[level + 1], b->found.key[level + 1]);
    }
}

static size_t count_groups(const struct cpu *cpus, size_t count, enum topology_level level)
{
    size_t groups = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (cpus[first].found.key[level] != cpus[i].found.key[level])
            first++;
        groups += first == i;
    }
    return groups;
}

/* Levels that the expected files leave out, from the makers' descriptions of these parts. */
static const struct {
    const char *machine;
    enum topology_level level;
    size_t groups;
} inner_levels[] = {
    /* Six P-cores, two modules of E-cores and one of low-power ones. */
    {"meteorlake-155h", LEVEL_MODULE, 9}, {"lunarlake-288v", LEVEL_MODULE, 5},
    {"vm-qemu-2p3d3c2t", LEVEL_DIE, 6},   {"zen4-2x-9654", LEVEL_DIE, 24},
    {"zen5-9950x", LEVEL_DIE, 2},         {"zen5-hx370", LEVEL_TILE, 2},
};

static void check_topology(const char *machine, const struct sheet *totals, size_t row)
{
    static struct cpu cpus[CPUS];
    size_t count = read_cpus(cpus);
    assert_int_equal(count, sheet_number(totals, row, "threads"));
    assert_int_equal(count_groups(cpus, count, LEVEL_CORE) * labelled_cores_per_core(machine),
                     sheet_number(totals, row, "cores"));
    assert_int_equal(count_groups(cpus, count, LEVEL_PACKAGE),
                     sheet_number(totals, row, "packages"));

    /* One dump comes with totals alone. */
    size_t labelled = read_labels(machine, cpus);
    assert_int_equal(labelled, strcmp(machine, "knl-7290") == 0 ? 0 : count);
    for (size_t i = 0; i < labelled; i++) {
        for (size_t j = 0; j < i; j++)
            check_pair(&cpus[i], &cpus[j]);
    }
    for (size_t i = 0; i < COUNT_OF(inner_levels); i++) {
        if (strcmp(machine, inner_levels[i].machine) == 0)
            assert_int_equal(count_groups(cpus, count, inner_levels[i].level),
                             inner_levels[i].groups);
    }
}

/* The other machines claim nothing: AMD, and Intel before Skylake, have no such leaf. */
static const struct {
    const char *machine;
    const char *source;
    uint64_t khz;
} claims[] = {
    {"skylake-2x-6140", "cpuid-16", 2300000},    {"skylake-2x-8160", "cpuid-16", 2100000},
    {"denverton-c3958", "cpuid-15", 2000000},    {"alderlake-12900k", "cpuid-15", 3187200},
    {"raptorlake-1370p", "cpuid-15", 2188800},   {"meteorlake-155h", "cpuid-15", 2995200},
    {"lunarlake-288v", "cpuid-15", 3302400},     {"sapphirerapids-2x-9460", "cpuid-15", 2200000},
    {"graniterapids-658x", "cpuid-15", 3000000},
};

static void check_clock(const char *machine, const struct sheet *totals, size_t row)
{
    struct tsc_claim claim = processor_tsc_claim();
    const char *source = "none";
    uint64_t khz = 0;
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        if (strcmp(machine, claims[i].machine) == 0) {
            source = claims[i].source;
            khz = claims[i].khz;
        }
    }
    assert_string_equal(claim.source, source);
    assert_int_equal(claim.hz, khz * 1000);
    assert_int_equal(claim.nominal, strcmp(source, "cpuid-16") == 0);

    uint64_t mhz = sheet_number(totals, row, "measured_tsc_mhz");
    if (!mhz)
        mhz = sheet_number(totals, row, "nominal_mhz");
    if (mhz && claim.hz)
        assert_in_range(claim.hz / 1000000, mhz, mhz + 1);
}

/* The expected names have their runs of spaces closed up. */
static void check_brand(const char *expected)
{
    struct processor processor;
    processor_identify(&processor);
    char brand[sizeof(processor.brand)] = "";
    size_t length = 0;
    for (const char *at = processor.brand; *at; at++) {
        if (at[0] != ' ' || at[1] != ' ')
            brand[length++] = *at;
    }
    assert_string_equal(brand, expected);
    assert_int_equal(processor.vendor, strstr(expected, "AMD") ? VENDOR_AMD : VENDOR_INTEL);
}

static void test_machine(void **state)
{
    const char *machine = *state;
    struct sheet totals = sheet_open("cpuid", "expected");
    size_t row = sheet_find(&totals, 0, machine);
    load_dumps(machine);
    check_topology(machine, &totals, row);

    running = &dumps[0];
    check_clock(machine, &totals, row);
    check_brand(sheet_cell(&totals, row, "model"));
    sheet_close(&totals);
}

int main(void)
{
    return sheet_test_machines("cpuid", "expected", test_machine);
}
