/* AMD's sequence, Intel's newer controls, guards, and what an update changed. */
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define ROME .amd = true, .signature = 0x830F10, .revision = 0x08301055
#define ROME_UPDATE .updates = {{0x0830107A}}
#define MILAN .amd = true, .signature = 0xA00F11, .revision = 0x0A0011D1

/* MSR 0x7B. */
#define UNIFORM_CORE 0x0201
#define UNIFORM_UNKNOWN 0x4001
#define UNIFORM_PACKAGE 0x8001
#define UNIFORM_PLATFORM 0xC001
#define NEEDS_SETUP 0x2
#define SETUP_DONE 0x4
#define CAN_STAGE 0x10

#define ANNOUNCED "scope=announced "

#define RTM BIT(11)
#define MD_CLEAR BIT(10)
#define TSX_CTRL BIT(7)

static void every_load_has_ends_flushed(const struct fake_trace *trace, unsigned ends)
{
    for (size_t i = 0; i < trace->load_count; i++)
        assert_int_equal(trace->loads[i].ends_flushed, ends);
}

static void flushes_both_ends(const struct fake_trace *trace)
{
    every_load_has_ends_flushed(trace, 3);
}

static void flushes_no_page(const struct fake_trace *trace)
{
    every_load_has_ends_flushed(trace, 0);
}

static bool forbid_intels_msrs(uint32_t msr, bool write, uint64_t *value)
{
    (void)write, (void)value;
    if (msr == 0x7B || msr == 0x7C || msr == 0x1406 ||
        (fake.machine.amd && (msr == 0x17 || msr == 0x34)))
        fake_break("an MSR that the CPU does not announce");
    return false;
}

static bool siblings_have_a_stale_status(uint32_t msr, bool write, uint64_t *value)
{
    if (msr != 0x7C || write)
        return false;
    *value = fake_self->apic_id % 2;
    return true;
}

static bool package_1_has_an_unknown_scope(uint32_t msr, bool write, uint64_t *value)
{
    if (msr != 0x7B || write || fake_self->package != 1)
        return false;
    *value = UNIFORM_UNKNOWN;
    return true;
}

static const struct scenario amd[] = {
    {"AMD is not asked for Intel's MSRs",
     {ROME, ROME_UPDATE, .msr = forbid_intels_msrs},
     .loads = 8},
    {"an AMD package that is current need not write",
     {ROME, ROME_UPDATE, .quirks = {{QUIRK_REVISION, FAKE_PACKAGE(1), 0x0830107A}}},
     {"4 cpu package=1 outcome=current"},
     4},
    {"Zen 2 loads on every thread, then INVLPG",
     {ROME, ROME_UPDATE},
     {"machine vendor=AuthenticAMD", "8 cpu after=0x830107a outcome=updated", "result writes=8"},
     8,
     4,
     .check = flushes_both_ends},
    {"Zen 3 needs no INVLPG",
     {"mode=serial", MILAN, .updates = {{0x0A0011D5}}},
     {"8 cpu outcome=updated"},
     8,
     1,
     .check = flushes_no_page},
    {"four threads a core, shuffled",
     {"width=2 nmi=on", ROME, ROME_UPDATE, .threads = 4, .seed = 5},
     {"16 cpu outcome=updated"},
     16,
     2},
    {"a reload", {"reload=on", ROME, .updates = {{0x08301055}}}, {"8 cpu outcome=reloaded"}, 8},
    {"#GP on a sibling's load",
     {"mode=serial", ROME, ROME_UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 3, 0xC0010020}}},
     {"error code=faulted apic=3 phase=siblings", "4 cpu outcome=not-reached"},
     3,
     .fails = true},
    {"a sibling that never loaded is not called updated",
     {ROME, ROME_UPDATE, .quirks = {{QUIRK_REVISION_MINUS_ONE, 0}, {QUIRK_LOAD_TICKS, 0, FAKE_MS}}},
     {"cpu apic=2 outcome=updated", "cpu apic=3 after=0x830107a outcome=not-reached",
      "cpu apic=1 outcome=mismatch"},
     4,
     .fails = true},
};

static const struct scenario scopes[] = {
    {"by default every core writes, whatever the scope",
     {UPDATE, .reach = REACH_PACKAGE, .enumeration = UNIFORM_PACKAGE},
     {"uniform scope=package needed=2", "result writes=4 scope=core", "8 cpu outcome=updated"},
     4,
     4},
    {"but one that has waited its turn looks first",
     {"mode=serial", UPDATE, .reach = REACH_PACKAGE, .enumeration = UNIFORM_PACKAGE},
     {"result writes=2 scope=core", "8 cpu outcome=updated"},
     2},
    {"by default every core reloads",
     {"reload=on", UPDATE, .revision = FAKE_NEW, .reach = REACH_PACKAGE,
      .enumeration = UNIFORM_PACKAGE},
     {"8 cpu outcome=reloaded"},
     4},
    {"an unknown scope",
     {UPDATE, .enumeration = UNIFORM_UNKNOWN},
     {"uniform scope=unknown", "1 error code=uniform-unknown", "8 cpu outcome=refused",
      "update live=no"},
     .fails = true},
    {"an unknown scope in one package",
     {UPDATE, .enumeration = UNIFORM_PACKAGE, .msr = package_1_has_an_unknown_scope},
     {"1 error code=uniform-unknown apic=4", "4 cpu outcome=refused"},
     .fails = true},
    {"an unknown scope, forced, counts as a core",
     {ANNOUNCED "force=on", UPDATE, .enumeration = UNIFORM_UNKNOWN},
     {"1 warning code=uniform-unknown", "8 cpu outcome=updated"},
     4,
     4},
    {"an announced package scope",
     {ANNOUNCED, UPDATE, .reach = REACH_PACKAGE, .enumeration = UNIFORM_PACKAGE},
     {"uniform scope=package needed=2", "result writes=2 scope=announced", "8 cpu outcome=updated",
      "say mode=parallel scope=announced."},
     2,
     2},
    {"an announced platform scope",
     {ANNOUNCED "mode=package", UPDATE, .reach = REACH_PLATFORM, .enumeration = UNIFORM_PLATFORM},
     {"uniform scope=platform needed=1", "8 cpu outcome=updated"},
     1},
    {"an announced scope and a width",
     {ANNOUNCED "width=2", UPDATE, .reach = REACH_PACKAGE, .enumeration = UNIFORM_PACKAGE},
     {"8 cpu outcome=updated"},
     2,
     2},
    {"an announced scope under lead",
     {ANNOUNCED "mode=lead", UPDATE, .packages = 3, .reach = REACH_PACKAGE,
      .enumeration = UNIFORM_PACKAGE},
     {"12 cpu outcome=updated"},
     3,
     2},
    {"a scope that is not announced",
     {"mode=serial", UPDATE, .reach = REACH_PACKAGE},
     {"0 uniform", "result writes=2", "8 cpu outcome=updated"},
     2,
     1},
    {"a scope that is not announced, under lead",
     {"mode=lead", UPDATE, .reach = REACH_PACKAGE},
     {"8 cpu outcome=updated"},
     3},
    {"a scope without uniform loading",
     {ANNOUNCED, UPDATE, .enumeration = UNIFORM_PACKAGE & ~1},
     {"uniform scope=core needed=4"},
     4,
     4},
    {"a scope that is announced but not kept",
     {ANNOUNCED, UPDATE, .enumeration = UNIFORM_PACKAGE},
     {"result writes=4", "8 cpu outcome=updated"},
     4},
    {"a reload in a package scope",
     {ANNOUNCED "reload=on", UPDATE, .revision = FAKE_NEW, .reach = REACH_PACKAGE,
      .enumeration = UNIFORM_PACKAGE},
     {"8 cpu outcome=reloaded"},
     2},
    {"a scope that firmware has set up",
     {UPDATE, .reach = REACH_PACKAGE, .enumeration = UNIFORM_PACKAGE | NEEDS_SETUP | SETUP_DONE},
     .loads = 4},
    {"a scope that firmware has not set up",
     {UPDATE, .enumeration = UNIFORM_PACKAGE | NEEDS_SETUP},
     {"error code=uniform-unconfigured", "8 cpu outcome=refused"},
     .fails = true},
    {"MSR 0x7C reports a partial update",
     {"mode=serial", UPDATE, .enumeration = UNIFORM_CORE, .quirks = {{QUIRK_LOAD_STATUS, 2, 1}}},
     {"error code=mismatch apic=2 message~partial", "cpu apic=2 after=0x200005e outcome=mismatch"},
     2,
     .fails = true},
    {"MSR 0x7C reports failed authentication",
     {UPDATE, .enumeration = UNIFORM_CORE, .quirks = {{QUIRK_LOAD_STATUS, 2, 2}}},
     {"error code=mismatch message~authentication"},
     4,
     .fails = true},
    {"MSR 0x7C only reports a late load",
     {UPDATE, .enumeration = UNIFORM_CORE, .quirks = {{QUIRK_LOAD_STATUS, FAKE_EVERY_CPU, 8}}},
     .loads = 4},
    {"MSR 0x7C is read only after a write",
     {UPDATE, .enumeration = UNIFORM_CORE, .msr = siblings_have_a_stale_status},
     .loads = 4},
    {"controls that are not announced are not read",
     {UPDATE, .msr = forbid_intels_msrs},
     .loads = 4},
    {"a revision that cannot be cleared is not trusted",
     {UPDATE, .quirks = {{QUIRK_MSR_READ_ONLY, 3, 0x8B}}},
     {"error code=faulted apic=3 phase=survey"},
     .fails = true},
    {"locked loads refuse a reload",
     {"reload=on", UPDATE, .revision = FAKE_NEW, .loads_locked = true},
     {"result outcome=refused"},
     .fails = true},
    {"locked loads do not matter to a current CPU",
     {UPDATE, .revision = FAKE_NEW, .loads_locked = true},
     {"result outcome=current"}},
    {"locked loads",
     {UPDATE, .loads_locked = true},
     {"1 error code=loads-locked", "result outcome=refused", "update live=no"},
     .fails = true},
    {"locked loads, forced",
     {"force=on", UPDATE, .loads_locked = true},
     {"warning code=loads-locked message~tries all the same", "result outcome=ignored force=on"},
     4,
     .fails = true},
};

static void every_load_was_staged(const struct fake_trace *trace)
{
    for (size_t i = 0; i < trace->load_count; i++)
        assert_true(trace->loads[i].staged);
}

#define STAGING(habit)                                                                             \
    {                                                                                              \
        "stage=on", .updates = {{FAKE_NEW, .size = 11 * KIB}}, .enumeration = CAN_STAGE,           \
                    .staging = (habit)                                                             \
    }
#define FALLS_BACK "2 warning code=stage", "result outcome=updated stage=off"

static const struct scenario staging[] = {
    {"staging",
     STAGING(MAILBOX_WORKS),
     {"2 stage outcome=staged", "result stage=on"},
     4,
     .check = every_load_was_staged},
    {"a repeated offset",
     STAGING(MAILBOX_REPEATS_ONCE),
     {"2 stage outcome=staged"},
     4,
     .check = every_load_was_staged},
    {"endless repeats",
     STAGING(MAILBOX_REPEATS_FOR_EVER),
     {"2 stage outcome=endless", FALLS_BACK},
     4},
    {"an error in the status",
     STAGING(MAILBOX_STATUS_ERROR),
     {"2 stage outcome=error", FALLS_BACK},
     4},
    {"an error in the reply",
     STAGING(MAILBOX_REPLY_ERROR),
     {"2 stage outcome=error", FALLS_BACK},
     4},
    {"an offset past the end",
     STAGING(MAILBOX_WILD_OFFSET),
     {"2 stage outcome=error", FALLS_BACK},
     4},
    {"a time-out, which is no hang",
     STAGING(MAILBOX_NEVER_READY),
     {"2 stage outcome=timeout", FALLS_BACK},
     4},
    {"no mailbox", {"stage=on", UPDATE}, {"2 stage outcome=unsupported", FALLS_BACK}, 4},
    {"a mailbox is used only on request",
     {UPDATE, .enumeration = CAN_STAGE},
     {"uniform staging=yes", "0 stage"},
     4},
};

static const struct scenario changes[] = {
    {"nothing changes", {UPDATE, .features = {RTM}}, {"0 change"}, 4},
    {"gained features",
     {UPDATE, .gained = {0, MD_CLEAR | BIT(17), TSX_CTRL}},
     {"change run=0 name=MD_CLEAR change=gained cpus=8", "change name=TSX_CTRL",
      "change name=cpuid.7.0.edx.17", "say Gained: MD_CLEAR", "0 warning"},
     4},
    {"a lost feature",
     {UPDATE, .features = {RTM}, .lost = {RTM}},
     {"1 change", "change name=RTM change=lost cpus=8", "say LOST in run 0: RTM"},
     4},
    {"a disputed feature",
     {UPDATE, .gained = {0, MD_CLEAR}, .quirks = {{QUIRK_KEEPS_FEATURES, 5}}},
     {"change name=MD_CLEAR cpus=7", "warning code=cpus-disagree", "say DISAGREE"},
     4},
    {"what the baseline changed is not the run's",
     {"baseline=0x2000050", .updates = {{FAKE_NEW}, {0x2000050}}, .gained = {0, MD_CLEAR}},
     {"0 change"},
     8},
};

#define BROADWELL .signature = 0x406F1, .revision = 0x0B000017, .updates = {{0x0B000040}}
#define GRANITE_RAPIDS .signature = 0xA06D1, .revision = 0x01000380
#define FINAL_K10                                                                                  \
    .amd = true, .signature = 0x100F22, .revision = 0x01000098, .updates = {{0x010000DB}}
#define REFUSED "result outcome=refused kind=none", "8 cpu outcome=refused"

static const struct scenario guards[] = {
    {"BDX90",
     {BROADWELL, .cache_size = 6 * MIB},
     {"1 error code=erratum-bdx90", REFUSED},
     .fails = true},
    {"BDX90, forced",
     {"force=on", BROADWELL, .cache_size = 6 * MIB},
     {"1 warning code=erratum-bdx90", "result outcome=updated force=on", "update live=no"},
     4},
    {"BDX90 spares a small cache", {BROADWELL, .cache_size = 5 * MIB}, {"0 warning"}, 4},
    {"GNR98",
     {GRANITE_RAPIDS, .updates = {{0x01000410}}},
     {"error code=erratum-gnr98", REFUSED},
     .fails = true},
    {"GNR98, crossed by a ladder",
     {"mode=parallel,parallel revision=0x1000405,0x1000410", GRANITE_RAPIDS,
      .updates = {{0x01000410}, {0x01000405}}},
     {"2 result outcome=updated"},
     8},
    {"a final AMD revision",
     {FINAL_K10},
     {"error code=amd-final-revision", REFUSED},
     .fails = true},
    {"a final AMD revision, forced",
     {"force=on", FINAL_K10},
     {"warning code=amd-final-revision"},
     8},
    {"AMD's signature cut-off",
     {MILAN, .updates = {{0x0A0011DE}}},
     {"error code=amd-signature-cutoff", REFUSED},
     .fails = true},
    {"AMD's signature cut-off, beside the patch that runs",
     {MILAN, .updates = {{0x0A0011D1}, {0x0A0011DE}}},
     {"error code=amd-signature-cutoff message~firmware must be updated first", REFUSED},
     .fails = true},
    {"AMD's signature cut-off, forced into a #GP",
     {"force=on", MILAN, .updates = {{0x0A0011DE}},
      .quirks = {{QUIRK_MSR_FAULTS, FAKE_EVERY_CPU, 0xC0010020}}},
     {"error code=faulted", "result outcome=faulted"},
     .fails = true},
    {"an erratum that only warns",
     {.updates = {{0x2000065}}},
     {"1 warning code=erratum-skylake-reboot"},
     4},
    {"a minimum revision only warns",
     {.updates = {{FAKE_NEW, .minimum = 0x2000050}}},
     {"update live=no minimum=0x2000050", "warning code=not-live"},
     4},
    {"force never downgrades",
     {"force=on reload=on", UPDATE, .revision = FAKE_NEW + 1},
     {"result outcome=current"}},
};

int main(void)
{
    return scenario_run_all("AMD", amd, COUNT_OF(amd)) +
           scenario_run_all("scopes", scopes, COUNT_OF(scopes)) +
           scenario_run_all("staging", staging, COUNT_OF(staging)) +
           scenario_run_all("changes", changes, COUNT_OF(changes)) +
           scenario_run_all("guards", guards, COUNT_OF(guards));
}
