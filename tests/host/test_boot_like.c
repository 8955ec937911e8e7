/* `like=`, judged by what the hardware saw; and a `baseline=` for several kinds of machine. */
#include <stdio.h>

#include "tests/fake/scenario.h"

#define MILAN .amd = true, .signature = 0xA00F11, .revision = 0xA0011D1, .updates = {{0xA0011D5}}
#define CAN_STAGE .enumeration = BIT(4)
#define MIDDLE 0x2000050
#define TWO_UPDATES .updates = {{MIDDLE}, {FAKE_NEW}}

static void each_loader_is_matched_for_each_vendor(void **state)
{
    (void)state;
    static const struct {
        const char *like, *mode;
        unsigned peak;
        bool nmi[2], flush[2]; /* on Intel, and on AMD */
    } loaders[] = {
        {"linux", "parallel", 4, {true, false}, {false, false}},
        {"linux-6.12", "parallel", 4, {true, false}, {true, false}},
        {"linux-5.5", "parallel", 4, {false, false}, {true, false}},
        {"linux-2018", "serial", 1, {false, false}, {true, false}},
        {"xen", "lead", 3, {true, true}, {true, false}},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(loaders); i++) {
        size_t row = i / 2, amd = i % 2;
        char option[32], result[64];
        snprintf(option, sizeof(option), "like=%s", loaders[row].like);
        snprintf(result, sizeof(result), "result %s mode=%s stage=off", option, loaders[row].mode);
        const struct fake_machine machines[] = {{option, UPDATE}, {option, MILAN}};
        const struct fake_trace *trace = scenario_boot(&(struct scenario){
            .machine = machines[amd],
            .expect = {result, "0 warning", "0 stage"},
            .loads = amd ? 8 : 4,
            .peak = loaders[row].peak,
        });
        for (size_t load = 0; load < trace->load_count; load++) {
            assert_int_equal(trace->loads[load].in_nmi, loaders[row].nmi[amd]);
            assert_int_equal(trace->loads[load].flushed, loaders[row].flush[amd]);
        }
    }
}

static const struct scenario likes[] = {
    {"other options override it, before it or after",
     {"flush=off like=xen mode=serial nmi=off", UPDATE},
     {"result like=xen mode=serial flush=off nmi=off", "say like=xen mode=serial"},
     4,
     1},
    {"today's Linux stages where it can",
     {"like=linux", UPDATE, CAN_STAGE},
     {"result stage=on"},
     4},
    {"6.12 does not", {"like=linux-6.12", UPDATE, CAN_STAGE}, {"0 stage"}, 4},
    {"nor does stage=off", {"like=linux stage=off", UPDATE, CAN_STAGE}, {"0 stage"}, 4},
    {"it is not named unless given", {UPDATE, CAN_STAGE}, {"0 result like~", "0 stage"}, 4},
    {"it needs an update", {"like=linux"}, {"1 error code=no-update"}, .fails = true},
    {"but not for an empty run",
     {"like=xen mode=empty"},
     {"result nmi=on flush=off", "0 note code=no-effect"}},
    {"its mode can be contradicted too",
     {"like=linux-2018 width=2", UPDATE},
     {"1 error code=option message~mode=serial"},
     .fails = true},
};

static const struct scenario baselines[] = {
    {"each machine takes its own baseline",
     {"baseline=0x50657:0x200005e,0x50654/6:0x200005e,0x50654/7:0x2000050", TWO_UPDATES},
     {"baseline revision=0x2000050 outcome=updated", "result before=0x2000050 target=0x200005e"},
     8},
    {"AMD's has no platform",
     {"baseline=0x50654:0x200005e,0xa00f11:0xa0011d1", MILAN},
     {"baseline revision=0xa0011d1 outcome=current"},
     8},
    {"one that it runs already need be in no file",
     {"baseline=0x200003a", UPDATE},
     {"baseline outcome=current", "result before=0x200003a outcome=updated"},
     4},
    {"unless some CPU lacks it",
     {"baseline=0x200003a", UPDATE, .quirks = {{QUIRK_REVISION, 6, FAKE_OLD - 1}}},
     {"error code=revision-not-found", "result outcome=not-reached"},
     .fails = true},
    {"a machine that is not listed loads nothing",
     {"baseline=0x50657:0x2000050,0x50654/0:0x2000050", TWO_UPDATES},
     {"1 error", "error code=no-baseline message~CPU 0x50654 with platform ID 7",
      "result outcome=not-reached"},
     .fails = true},
};

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_loader_is_matched_for_each_vendor)};
    return scenario_run_all("like", likes, COUNT_OF(likes)) +
           scenario_run_all("baselines", baselines, COUNT_OF(baselines)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
