/* The choice of an update: one row for each rule and guard. */
#include "tests/support/catalog_checks.h"
#include "ucode/choose.h"

#define INTEL(signature_, platform_, running_)                                                     \
    {                                                                                              \
        VENDOR_INTEL, .signature = (signature_), .platform = (platform_), .running = (running_)    \
    }
#define AMD(signature_, running_)                                                                  \
    {                                                                                              \
        VENDOR_AMD, .signature = (signature_), .running = (running_)                               \
    }
#define PLAIN                                                                                      \
    {                                                                                              \
        0                                                                                          \
    }
#define FORCE                                                                                      \
    {                                                                                              \
        .force = true                                                                              \
    }
#define RELOAD                                                                                     \
    {                                                                                              \
        .reload = true                                                                             \
    }
#define WANT(revision_)                                                                            \
    {                                                                                              \
        .has_revision = true, .revision = (revision_)                                              \
    }

static const struct intel_spec intel_updates[] = {
    {0x50654, 0xb7, .revision = 0x200005e},
    {0x50654, 0xb7, 0x2007006, .minimum = 0x2006b06},
    {0x50654, 0xb7, .revision = 0x2000065},
    {0x806f8, 0x10, .revision = 0x2c000410},
    {0x806f8, 0x87, 0x2b000650, .aliases = {{0x806f6, 0x81}}},
    {0x1632, 0, .revision = 2},
    {0x306d3, 0xc0, .revision = 0xffff0010},
    {0x306d4, 0xc0, .revision = 0xffff0010},
    {0x306d4, 0xc0, .revision = 0x24},
    {0x106c0, 1, 7, .size = 5168},
    {0x406f1, 0xef, .revision = 0xb000040},
    {0xa06d1, 0x95, .revision = 0x1000434},
    {0xa06d1, 0x01, .revision = 0x1000405},
    {0xa06d1, 0x20, .revision = 0xa000151},
    {0x506e3, 0x36, .revision = 0xd8},
    {0x406e3, 0xc0, .revision = 0xd8},
    {0x406e3, 0xc0, .revision = 0xd6},
    {0x30678, 0x02, .revision = 0x838},
    {0xa06d1, 0x80, .revision = 0x10003f3},
    {0x306f2, 0x6f, .revision = 0x3b},
    {0x306f2, 0x6f, .revision = 0x3c},
    {0x306f4, 0x80, .revision = 0x3b},
    {0xa06f3, 0x01, .revision = 0x30003a3},
    {0xa06a4, 0xe6, .revision = 0x2a},
    {0xb0671, 0x32, .revision = 0x12f},
};

static const struct amd_spec amd_patches[] = {
    {0xa00f11, .revision = 0xa0011d5},           {0xa00f11, 0xa0011de, .minimum = 0xa0011d9},
    {0xb00f81, 0xb008121, .minimum = 0xb008115}, {0x830f10, .revision = 0x830107d},
    {0x100f42, .revision = 0x10000db},           {0xf4a, .revision = 0x47},
};

static const struct row {
    const char *name;
    struct ucode_cpu cpu;
    struct choice_request request;
    enum decision decision;
    uint32_t revision;
    enum live live;
    const char *code; /* of the first finding; NULL if there must be none */
    const char *words;
} rows[] = {
    /* clang-format off */
    {"the highest, not the last", INTEL(0x50654, 0, 0x2006b06), PLAIN,
     DECISION_UPGRADE, 0x2007006, LIVE_YES, NULL, NULL},
    {"a minimum does not block", INTEL(0x50654, 0, 0x200005a), PLAIN,
     DECISION_UPGRADE, 0x2007006, LIVE_NO, "not-live", "needs 0x2006b06"},
    {"current", INTEL(0x50654, 0, 0x2007006), FORCE,
     DECISION_CURRENT, 0x2007006, LIVE_YES, NULL, NULL},
    {"reload", INTEL(0x50654, 0, 0x2007006), RELOAD,
     DECISION_RELOAD, 0x2007006, LIVE_YES, NULL, NULL},
    {"reload still upgrades", INTEL(0x50654, 0, 0x2006b06), RELOAD,
     DECISION_UPGRADE, 0x2007006, LIVE_YES, NULL, NULL},
    {"no downgrade by reload", INTEL(0x50654, 0, 0x2007007), {.reload = true, .force = true},
     DECISION_CURRENT, 0x2007006, LIVE_YES, "older", "never"},
    {"a named revision", INTEL(0x50654, 0, 0x200005a), WANT(0x200005e),
     DECISION_UPGRADE, 0x200005e, LIVE_UNKNOWN, NULL, NULL},
    {"a named revision that runs", INTEL(0x50654, 0, 0x200005e), WANT(0x200005e),
     DECISION_CURRENT, 0x200005e, LIVE_UNKNOWN, NULL, NULL},
    {"no downgrade by force", INTEL(0x50654, 0, 0x2000065), {true, 0x200005e, true, true},
     DECISION_REFUSED, 0x200005e, LIVE_UNKNOWN, "downgrade", "runs 0x2000065"},
    {"a revision in no file", INTEL(0x50654, 0, 1), WANT(0x2b000650),
     DECISION_NO_MATCH, 0, LIVE_UNKNOWN, "revision-not-found", "0x200005e, 0x2007006, 0x2000065"},
    {"another CPU", INTEL(0x50657, 0, 1), PLAIN,
     DECISION_NO_MATCH, 0, LIVE_UNKNOWN, "no-match",
     "0x50657 (platform ID 0): the files are for signatures 0x50654"},
    {"another platform", INTEL(0x50654, 3, 1), PLAIN,
     DECISION_NO_MATCH, 0, LIVE_UNKNOWN, "no-match", "mask 0xb7"},
    {"another vendor", INTEL(0x100f42, 0, 1), PLAIN,
     DECISION_NO_MATCH, 0, LIVE_UNKNOWN, "no-match", "0x100f42"},
    {"two platforms", INTEL(0x806f8, 0, 0x2b000643), PLAIN,
     DECISION_UPGRADE, 0x2b000650, LIVE_UNKNOWN, NULL, NULL},
    {"an extended signature", INTEL(0x806f6, 7, 1), PLAIN,
     DECISION_UPGRADE, 0x2b000650, LIVE_UNKNOWN, NULL, NULL},
    {"an extended signature has its own mask", INTEL(0x806f6, 1, 1), PLAIN,
     DECISION_NO_MATCH, 0, LIVE_UNKNOWN, "no-match", "mask 0x81"},
    {"mask 0", INTEL(0x1632, 0, 0), PLAIN, DECISION_UPGRADE, 2, LIVE_UNKNOWN, NULL, NULL},
    {"mask 0 is no wildcard", INTEL(0x1632, 1, 0), PLAIN,
     DECISION_NO_MATCH, 0, LIVE_UNKNOWN, "no-match", "mask 0x0"},
    {"pre-production loads", INTEL(0x306d3, 6, 0x10), PLAIN,
     DECISION_UPGRADE, 0xffff0010, LIVE_UNKNOWN, "pre-production", "0xffff0010"},
    {"pre-production loads once", INTEL(0x306d3, 6, 0xffff0010), PLAIN,
     DECISION_CURRENT, 0xffff0010, LIVE_UNKNOWN, NULL, NULL},
    {"production outranks it", INTEL(0x306d4, 6, 0xffff0011), PLAIN,
     DECISION_UPGRADE, 0x24, LIVE_UNKNOWN, NULL, NULL},
    {"irregular size", INTEL(0x106c0, 0, 1), PLAIN,
     DECISION_REFUSED, 7, LIVE_NO, "irregular-size", "5168"},
    {"irregular size, forced", INTEL(0x106c0, 0, 1), FORCE,
     DECISION_UPGRADE, 7, LIVE_NO, "irregular-size", "force=on"},
    {"BDX90", {VENDOR_INTEL, 0x406f1, 0, 0xb000020, 2621441}, PLAIN,
     DECISION_REFUSED, 0xb000040, LIVE_NO, "erratum-bdx90", "BDF90"},
    {"BDX90, small cache", {VENDOR_INTEL, 0x406f1, 0, 0xb000020, 2621440}, PLAIN,
     DECISION_UPGRADE, 0xb000040, LIVE_UNKNOWN, NULL, NULL},
    {"BDX90, unknown cache", INTEL(0x406f1, 0, 0xb000020), PLAIN,
     DECISION_REFUSED, 0xb000040, LIVE_NO, "erratum-bdx90", "unknown here); update the firmware"},
    {"BDX90, fixed", INTEL(0x406f1, 0, 0xb000021), PLAIN,
     DECISION_UPGRADE, 0xb000040, LIVE_UNKNOWN, NULL, NULL},
    {"GNR98", INTEL(0xa06d1, 2, 0x1000404), PLAIN,
     DECISION_REFUSED, 0x1000434, LIVE_NO, "erratum-gnr98", "GNR98"},
    {"GNR98, first step", INTEL(0xa06d1, 0, 0x1000404), PLAIN,
     DECISION_UPGRADE, 0x1000405, LIVE_UNKNOWN, "passed-over", "0x1000434"},
    {"GNR98, second step", INTEL(0xa06d1, 0, 0x1000405), PLAIN,
     DECISION_UPGRADE, 0x1000434, LIVE_UNKNOWN, NULL, NULL},
    {"GNR98, too long a jump", INTEL(0xa06d1, 0, 0x100037f), WANT(0x1000405),
     DECISION_REFUSED, 0x1000405, LIVE_NO, "erratum-gnr98", "from 0x1000380 to 0x10003f3"},
    {"GNR98, two hops missing", INTEL(0xa06d1, 0, 0x1000370), PLAIN,
     DECISION_REFUSED, 0x1000434, LIVE_NO, "erratum-gnr98", "0x10003f3, then 0x1000405"},
    {"GNR98, the first hop", INTEL(0xa06d1, 7, 0x1000370), PLAIN,
     DECISION_UPGRADE, 0x10003f3, LIVE_UNKNOWN, "passed-over", "0x1000434"},
    {"GNR98, after the first hop", INTEL(0xa06d1, 0, 0x1000380), WANT(0x1000405),
     DECISION_UPGRADE, 0x1000405, LIVE_UNKNOWN, NULL, NULL},
    {"withdrawn", INTEL(0x306f2, 0, 0x3a), WANT(0x3b),
     DECISION_UPGRADE, 0x3b, LIVE_UNKNOWN, "withdrawn", "January 2018"},
    {"its replacement", INTEL(0x306f2, 0, 0x3b), PLAIN,
     DECISION_UPGRADE, 0x3c, LIVE_UNKNOWN, NULL, NULL},
    {"its number on another CPU", INTEL(0x306f4, 7, 0xf), PLAIN,
     DECISION_UPGRADE, 0x3b, LIVE_UNKNOWN, NULL, NULL},
    {"GNR98, other platform", INTEL(0xa06d1, 5, 1), PLAIN,
     DECISION_UPGRADE, 0xa000151, LIVE_UNKNOWN, NULL, NULL},
    {"Skylake client", INTEL(0x506e3, 1, 0x7f), PLAIN,
     DECISION_REFUSED, 0xd8, LIVE_NO, "erratum-skylake-client", "Skylake"},
    {"Skylake client, newer firmware", INTEL(0x506e3, 1, 0x80), PLAIN,
     DECISION_UPGRADE, 0xd8, LIVE_UNKNOWN, NULL, NULL},
    {"Skylake client, older update", INTEL(0x406e3, 7, 0x7f), PLAIN,
     DECISION_UPGRADE, 0xd6, LIVE_UNKNOWN, "passed-over", "Skylake"},
    {"Skylake-SP warns", INTEL(0x50654, 0, 1), WANT(0x2000065),
     DECISION_UPGRADE, 0x2000065, LIVE_UNKNOWN, "erratum-skylake-reboot", "warm reboot"},
    {"Bay Trail warns", INTEL(0x30678, 1, 0x830), PLAIN,
     DECISION_UPGRADE, 0x838, LIVE_UNKNOWN, "erratum-bay-trail", "Bay Trail"},
    {"Sierra Forest", INTEL(0xa06f3, 0, 0x3000362), PLAIN,
     DECISION_REFUSED, 0x30003a3, LIVE_NO, "erratum-sierra-forest", "load 0x30003b2 or later"},
    {"Meteor Lake warns", INTEL(0xa06a4, 1, 0x1c), PLAIN,
     DECISION_UPGRADE, 0x2a, LIVE_UNKNOWN, "erratum-meteor-lake", "reset"},
    {"Raptor Lake warns", INTEL(0xb0671, 1, 0x123), PLAIN,
     DECISION_UPGRADE, 0x12f, LIVE_UNKNOWN, "erratum-raptor-lake", "only if firmware loads 0x12b"},
    {"own side of the cut-off", AMD(0xa00f11, 0xa0011d1), PLAIN,
     DECISION_UPGRADE, 0xa0011d5, LIVE_UNKNOWN, "passed-over", "0xa0011de"},
    {"own side, even if forced", AMD(0xa00f11, 0xa0011d1), FORCE,
     DECISION_UPGRADE, 0xa0011d5, LIVE_UNKNOWN, "passed-over", "cut-off"},
    {"the best of its own side is not current", AMD(0xa00f11, 0xa0011d5), PLAIN,
     DECISION_REFUSED, 0xa0011de, LIVE_NO, "amd-signature-cutoff", "firmware must be updated first"},
    {"unless it is named", AMD(0xa00f11, 0xa0011d5), WANT(0xa0011d5),
     DECISION_CURRENT, 0xa0011d5, LIVE_UNKNOWN, NULL, NULL},
    {"own side, reload", AMD(0xa00f11, 0xa0011d5), RELOAD,
     DECISION_RELOAD, 0xa0011d5, LIVE_UNKNOWN, "passed-over", "firmware"},
    {"at the cut-off", AMD(0xa00f11, 0xa0011da), PLAIN,
     DECISION_REFUSED, 0xa0011de, LIVE_NO, "amd-signature-cutoff", "firmware must be updated"},
    {"across the cut-off, forced", AMD(0xa00f11, 0xa0011d1), {true, 0xa0011de, false, true},
     DECISION_UPGRADE, 0xa0011de, LIVE_NO, "amd-signature-cutoff", "force=on"},
    {"revision 0 is before the cut-off", AMD(0x830f10, 0), PLAIN,
     DECISION_REFUSED, 0x830107d, LIVE_NO, "amd-signature-cutoff", "0x830107c"},
    {"revision 0 gets its own side", AMD(0xa00f11, 0), PLAIN,
     DECISION_UPGRADE, 0xa0011d5, LIVE_UNKNOWN, "passed-over", "cut-off"},
    {"past the cut-off", AMD(0xa00f11, 0xa0011db), PLAIN,
     DECISION_UPGRADE, 0xa0011de, LIVE_UNKNOWN, NULL, NULL},
    {"AMD's minimum blocks", AMD(0xb00f81, 0xb008114), PLAIN,
     DECISION_REFUSED, 0xb008121, LIVE_NO, "amd-minimum-revision", "needs 0xb008115"},
    {"AMD's minimum, met", AMD(0xb00f81, 0xb008115), PLAIN,
     DECISION_UPGRADE, 0xb008121, LIVE_UNKNOWN, NULL, NULL},
    {"a final revision", AMD(0x100f42, 0x100009f), PLAIN,
     DECISION_REFUSED, 0x10000db, LIVE_NO, "amd-final-revision", "final"},
    {"AMD revisions are unsigned", AMD(0x100f42, 0xffffffff), PLAIN,
     DECISION_CURRENT, 0x10000db, LIVE_UNKNOWN, "older", "never"},
    {"before family 0x10", AMD(0xf4a, 0), FORCE,
     DECISION_REFUSED, 0x47, LIVE_NO, "amd-family", "0x10"},
    /* clang-format on */
};

static int add_updates(void **state)
{
    fixture_setup(state);
    for (size_t i = 0; i < COUNT_OF(intel_updates); i++)
        build_intel(&file, intel_updates[i]);
    fixture_add(&fixture, "intel", file);
    blob_free(&file);
    build_amd_container(&file, amd_patches, COUNT_OF(amd_patches));
    fixture_add(&fixture, "amd", file);
    return !catalog_close(&fixture.catalog);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct choice choice;
    choose_update(&fixture.catalog, &row->cpu, &row->request, &choice);
    assert_int_equal(choice.decision, row->decision);
    assert_int_equal(choice.update ? choice.update->revision : 0, row->revision);
    assert_string_equal(choose_live_name(choice.live), choose_live_name(row->live));
    assert_int_equal(choice.finding_count > 0, row->code != NULL);
    if (!row->code)
        return;
    assert_string_equal(choice.findings[0].code, row->code);
    assert_says(&choice.findings[0], row->words);
    assert_int_equal(choice.findings[0].severity == SEVERITY_ERROR,
                     row->decision == DECISION_REFUSED || row->decision == DECISION_NO_MATCH);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        tests[i] = (struct CMUnitTest){rows[i].name, check_row, .initial_state = (void *)&rows[i]};
    return cmocka_run_group_tests(tests, add_updates, fixture_teardown);
}
