/* The choice among a few given updates: ties, fallbacks, and all that the findings say. */
#include "tests/support/unit.h"
#include "ucode/choose.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define UPDATE_LIMIT 10
#define NONE (-1)

#define SKYLAKE 0x50654
#define MILAN 0xa00f11
#define INTEL(signature_, revision_)                                                               \
    .vendor = VENDOR_INTEL, .signature = (signature_), .platforms = 1, .revision = (revision_)
#define AMD(signature_, revision_)                                                                 \
    .vendor = VENDOR_AMD, .signature = (signature_), .revision = (revision_)
#define MEMBER(path, size) .member = {(const uint8_t *)(path), (size)}

#define RUNS_1 "for CPU 0x50654 (platform ID 0), which runs 0x1, "
#define RUNS_5 "for CPU 0x50654 (platform ID 0), which runs 0x5, "
#define NO_FIT "error: no update fits CPU 0x50654 (platform ID 0): "
#define ODD_SIZE "its size, 0, is not a multiple of 1024"

static struct row {
    const char *name;
    struct ucode_cpu cpu;
    struct update updates[UPDATE_LIMIT];
    enum decision decision;
    int chosen;
    const char *findings; /* all of them, whole; NULL if they do not matter */
    struct choice_request request;
} rows[] = {
    /* clang-format off */
    {"of equal updates, the first", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2), .file = "a"}, {INTEL(SKYLAKE, 2), .file = "dir/06-55-03"}},
     DECISION_UPGRADE, 0, ""},
    {"or the first that is named for the CPU", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2), .file = "06-55-04/a"}, {INTEL(SKYLAKE, 2), .file = "a/06-55-04.initramfs"},
      {INTEL(SKYLAKE, 2), .file = "06-55-04"}}, DECISION_UPGRADE, 1},
    {"a name with no folder", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2)}, {INTEL(SKYLAKE, 2), MEMBER(&"/x06-55-04"[2], 8)}}, DECISION_UPGRADE, 1},
    {"a name in a UEFI path", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2)}, {INTEL(SKYLAKE, 2), .file = "\\ucode\\06-55-04"}}, DECISION_UPGRADE, 1},
    {"a name after a colon", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2)}, {INTEL(SKYLAKE, 2), .file = "fs0:06-55-04"}}, DECISION_UPGRADE, 1},
    {"a member's name ends where its size says", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2)}, {INTEL(SKYLAKE, 2), MEMBER("06-55-04", 7)}}, DECISION_UPGRADE, 0},
    {"a name does not beat a revision", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 3)}, {INTEL(SKYLAKE, 2), .file = "06-55-04"}}, DECISION_UPGRADE, 0},
    {"AMD's name from family 0x15 on", {VENDOR_AMD, 0x600f20},
     {{AMD(0x600f20, 2), .file = "microcode_amd.bin"},
      {AMD(0x600f20, 2), .file = "microcode_amd_fam15h.bin"}}, DECISION_UPGRADE, 1},
    {"AMD's name before that", {VENDOR_AMD, 0x500f20},
     {{AMD(0x500f20, 2), .file = "microcode_amd_fam14h.bin"},
      {AMD(0x500f20, 2), .file = "microcode_amd.bin"}}, DECISION_UPGRADE, 1},
    {"AMD's revisions rank unsigned", {VENDOR_AMD, 0x100f42},
     {{AMD(0x100f42, 1)}, {AMD(0x100f42, 0x80000000)}}, DECISION_UPGRADE, 1, ""},
    {"AMD has no platforms", {VENDOR_AMD, MILAN, 3}, {{AMD(MILAN, 2)}}, DECISION_UPGRADE, 0, ""},
    {"there is no platform 8", {VENDOR_INTEL, SKYLAKE, 8},
     {{VENDOR_INTEL, .signature = SKYLAKE, .platforms = 0x1ff}}, DECISION_NO_MATCH, NONE},
    {"revision 0 is not pre-production", {VENDOR_INTEL, SKYLAKE, 0, 0xffff0010},
     {{INTEL(SKYLAKE, 0)}}, DECISION_UPGRADE, 0, ""},

    {"a warning is no reason to fall back", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2)}, {INTEL(SKYLAKE, 0x2000065)}}, DECISION_UPGRADE, 1},
    {"a refused CPU is not called current", {VENDOR_INTEL, SKYLAKE, 0, 1},
     {{INTEL(SKYLAKE, 1)}, {INTEL(SKYLAKE, 2), .irregular_size = true}}, DECISION_REFUSED, 1,
     "error: revision 0x2 " RUNS_1 "is refused without force=on: " ODD_SIZE},
    {"force turns the refusal into a warning", {VENDOR_INTEL, SKYLAKE, 0, 1},
     {{INTEL(SKYLAKE, 2), .irregular_size = true}}, DECISION_UPGRADE, 0,
     "warning: revision 0x2 " RUNS_1 "is allowed only by force=on: " ODD_SIZE, {.force = true}},
    {"a reload is a fallback", {VENDOR_INTEL, SKYLAKE, 0, 1},
     {{INTEL(SKYLAKE, 1)}, {INTEL(SKYLAKE, 2), .irregular_size = true}}, DECISION_RELOAD, 0,
     "warning: revision 0x2 " RUNS_1 "is passed over for 0x1: " ODD_SIZE, {.reload = true}},
    {"a pre-production update is none", {VENDOR_INTEL, SKYLAKE, 0, 1},
     {{INTEL(SKYLAKE, 0xffff0010)}, {INTEL(SKYLAKE, 2), .irregular_size = true}},
     DECISION_REFUSED, 1},
    {"force crosses the cut-off if nothing else is newer", {VENDOR_AMD, MILAN, 0, 0xa0011d5},
     {{AMD(MILAN, 0xa0011d5)}, {AMD(MILAN, 0xa0011de)}}, DECISION_UPGRADE, 1, NULL,
     {.force = true}},

    {"an older update is a note", {VENDOR_INTEL, SKYLAKE, 0, 5}, {{INTEL(SKYLAKE, 2)}},
     DECISION_CURRENT, 0, "note: revision 0x2 " RUNS_5 "is older; a downgrade is never loaded"},
    {"and a warning if a reload was wanted", {VENDOR_INTEL, SKYLAKE, 0, 5}, {{INTEL(SKYLAKE, 2)}},
     DECISION_CURRENT, 0, "warning: revision 0x2 " RUNS_5 "is older; a downgrade is never loaded",
     {.reload = true}},
    {"AMD's minimum says nothing of a live load", {VENDOR_AMD, MILAN, 0, 1},
     {{AMD(MILAN, 3), .minimum = 2}}, DECISION_REFUSED, 0,
     "error: revision 0x3 for CPU 0xa00f11, which runs 0x1, is refused without force=on: it needs "
     "0x2 as its minimum revision; the firmware must be updated first"},
    {"no microcode", {VENDOR_INTEL, SKYLAKE}, {{0}}, DECISION_NO_MATCH, NONE,
     NO_FIT "no microcode was given"},
    {"each signature is listed once", {VENDOR_INTEL, SKYLAKE}, {{INTEL(1, 1)}, {INTEL(1, 2)}},
     DECISION_NO_MATCH, NONE, NO_FIT "the files are for signature 0x1"},
    {"another vendor's signature", {VENDOR_INTEL, SKYLAKE}, {{AMD(SKYLAKE, 1)}},
     DECISION_NO_MATCH, NONE, NO_FIT "the files are for another vendor's signature 0x50654"},
    {"a long list is cut short", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(1, 1)}, {INTEL(2, 1)}, {INTEL(3, 1)}, {INTEL(4, 1)}, {INTEL(5, 1)}, {INTEL(6, 1)},
      {INTEL(7, 1)}, {INTEL(8, 1)}, {INTEL(9, 1)}}, DECISION_NO_MATCH, NONE,
     NO_FIT "the files are for signatures 0x1, 0x2, 0x3, 0x4, 0x5, 0x6, 0x7, 0x8 and others"},
    {"only revisions that fit are listed", {VENDOR_INTEL, SKYLAKE},
     {{INTEL(SKYLAKE, 2)}, {INTEL(1, 3)}}, DECISION_NO_MATCH, NONE,
     "error: no file has revision 0x3 for CPU 0x50654 (platform ID 0): the files have 0x2",
     {true, 3}},
    /* clang-format on */
};

static void check_row(void **state)
{
    static const char *const severities[] = {"note", "warning", "error"};
    struct row *row = *state;
    struct catalog catalog = {0};
    struct update **link = &catalog.first;
    for (struct update *update = row->updates; update->signature; update++) {
        update->file = update->file ? update->file : "bundle";
        *link = update;
        link = &update->next;
    }
    struct choice choice;
    choose_update(&catalog, &row->cpu, &row->request, &choice);
    assert_int_equal(choice.decision, row->decision);
    assert_ptr_equal(choice.update, row->chosen == NONE ? NULL : &row->updates[row->chosen]);

    char findings[1000];
    struct text text = text_in(findings, sizeof(findings));
    for (size_t i = 0; i < choice.finding_count; i++)
        text_add(&text, "%s: %s", severities[choice.findings[i].severity],
                 choice.findings[i].message);
    if (row->findings)
        assert_string_equal(findings, row->findings);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        tests[i] = (struct CMUnitTest){rows[i].name, check_row, .initial_state = &rows[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
