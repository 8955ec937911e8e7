/* `revision=each`: which rungs are climbed, and what comes between them. */
#include <stdio.h>
#include <string.h>

#include "tests/fake/scenario.h"
#include "tests/fake/state.h"
#include "ucode/ladder.h"

#define EACH "revision=each "
#define ONE_CORE .packages = 1, .cores = 1
#define AVX2 BIT(5)
/* Out of order, with one twice, an older one, and one for another CPU. */
#define THREE_RUNGS                                                                                \
    .updates = {{FAKE_NEW},  {0x2000040}, {0x2000030},                                             \
                {0x2000050}, {0x2000040}, {0x2000045, 0x50657}}
#define SIERRA_FOREST .signature = 0xA06F3, .revision = 0x3000362
#define CONTRADICTED(options, cause)                                                               \
    {                                                                                              \
        options, {EACH options, THREE_RUNGS}, {"1 error code=option message~" cause},              \
            .fails = true                                                                          \
    }

static void climbs_in_order(const struct fake_trace *trace)
{
    static const uint32_t rungs[] = {0x2000040, 0x2000050, FAKE_NEW};
    for (size_t i = 0; i < trace->load_count; i++)
        assert_int_equal(trace->loads[i].revision, rungs[i * COUNT_OF(rungs) / trace->load_count]);
}

static uint64_t pause_slows(const char *function, uint64_t ticks)
{
    bool is_slow = fake_self->core->revision >= fake.machine.changed_since;
    return is_slow && !strcmp(function, "pause") ? 3 * ticks : ticks;
}

static const struct scenario rows[] = {
    {"each rung is an ordinary run",
     {EACH, THREE_RUNGS},
     {"ladder revisions=0x2000040,0x2000050,0x200005e", "3 result kind=upgrade outcome=updated",
      "result run=0 before=0x200003a target=0x2000040",
      "result run=1 before=0x2000040 target=0x2000050",
      "8 cpu run=2 before=0x2000050 after=0x200005e", "start run=2 before=0x2000050", "3 update",
      "0 warning"},
     12,
     .check = climbs_in_order},
    {"the later steps follow each rung, and name the one that did harm",
     {EACH "steps=costs,load,costs", THREE_RUNGS, ONE_CORE, .features = {AVX2}, .lost = {AVX2},
      .changed_since = 0x2000050, .loop = pause_slows},
     {"4 running", "running step=4 revision=0x2000050", "running step=6 revision=0x200005e",
      "1 impact verdict=slower", "impact from=2 step=4 name=pause verdict=slower", "1 change",
      "change run=1 name=AVX2 change=lost"},
     3},
    {"an inspection lists the newer revisions",
     {"mode=inspect", THREE_RUNGS},
     {"3 newer", "newer revision=0x2000040", "newer revision=0x200005e", "0 ladder"},
     0},
    {"it starts from the baseline",
     {EACH "baseline=0x2000040 mode=ramp", THREE_RUNGS},
     {"ladder revisions=0x2000050,0x200005e", "2 result mode=ramp"},
     12,
     .check = climbs_in_order},
    {"a refused rung is passed over, and named",
     {EACH, SIERRA_FOREST, .updates = {{0x3000382}, {0x30003A3}, {0x30003B2}}},
     {"1 warning code=passed-over revision=0x30003a3", "2 result",
      "result run=1 before=0x3000382 target=0x30003b2"},
     8},
    {"a guard judges from the rung below, and not from the start",
     {EACH, SIERRA_FOREST, .updates = {{0x3000392}, {0x30003A3}}},
     {"0 warning code=passed-over", "2 result outcome=updated"},
     8},
    {"a rung that one CPU may not take is passed over for all",
     {EACH, THREE_RUNGS, .quirks = {{QUIRK_REVISION, 6, 0x2000041}}},
     {"1 warning code=passed-over revision=0x2000040", "2 result outcome=updated"},
     8},
    {"force=on takes a refused rung",
     {EACH "force=on", SIERRA_FOREST, .updates = {{0x3000382}, {0x30003A3}}},
     {"warning code=erratum-sierra-forest", "2 result outcome=updated"},
     8},
    {"with every rung refused the boot fails",
     {EACH, .signature = 0x506E3, .revision = 0x74, .updates = {{0xD8}, {0xF0}}},
     {"2 warning code=passed-over", "1 result", "result outcome=refused"},
     .fails = true},
    {"a failed rung ends the climb",
     {EACH, THREE_RUNGS, .quirks = {{QUIRK_IGNORES_LOAD, 2, .window = 4}}},
     {"2 result", "result run=1 outcome=ignored"},
     8,
     .fails = true},
    {"so does a hang, which is that rung's",
     {EACH "timeout=100", THREE_RUNGS, .quirks = {{EVENT_HANG, 2, 1, "load", 4}}},
     {"2 result", "result run=1 outcome=hung before=0x2000040 target=0x2000050",
      "say Climbed 1 of 3 rungs"},
     8,
     .fails = true},
    {"a virtual climb's longest run is labelled",
     {EACH, THREE_RUNGS, ONE_CORE, .hypervisor = true},
     {"say ms (virtual)."},
     3},
    {"one revision is an ordinary load",
     {EACH, UPDATE},
     {"0 ladder", "1 result outcome=updated", "never say Climbed"},
     4},
    {"so is none", {EACH, .updates = {{FAKE_OLD}}}, {"0 ladder", "1 result outcome=current"}},
    {"a later revision= replaces it", {EACH "revision=0x2000050", THREE_RUNGS}, {"0 ladder"}, 4},
    {"a target below the baseline is refused before the baseline is loaded",
     {"baseline=0x2000050 revision=0x2000040", THREE_RUNGS},
     {"1 error code=option message~older than baseline=0x2000050", "0 baseline"},
     .fails = true},
    {"a target at the baseline is not",
     {"baseline=0x2000050 revision=0x2000050 reload=on", THREE_RUNGS},
     {"1 result outcome=reloaded"},
     8},
    {"it needs an update", {EACH}, {"1 error code=no-update"}, .fails = true},
    CONTRADICTED("mode=serial,parallel", "a second mode"),
    CONTRADICTED("mode=inspect", "loads nothing"),
    CONTRADICTED("repeat=2", "repeat="),
    CONTRADICTED("reload=on", "reload=on"),
    CONTRADICTED("steps=load,costs,load", "a second load"),
};

static void give_rungs(struct fake_machine *machine, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        machine->updates[i].revision = 0x2000041 + i;
}

static void one_rung_too_many_is_refused_before_even_the_baseline(void **state)
{
    (void)state;
    struct scenario scenario = {
        .machine = {EACH "baseline=0x2000041"},
        .expect = {"1 error", "error code=ladder-limit message~at most 16", "0 baseline"},
        .fails = true,
    };
    give_rungs(&scenario.machine, 1 + LADDER_LIMIT + 1);
    scenario_boot(&scenario);
}

static void assert_on_screen(const struct fake_trace *trace, const char *text)
{
    for (size_t row = 0; row < FAKE_SCREEN_ROWS; row++) {
        if (strstr(trace->screen[row], text))
            return;
    }
    fail_msg("the screen lacks '%s'", text);
}

static void the_screen_holds_the_answer_of_the_longest_ladder(void **state)
{
    (void)state;
    struct scenario scenario = {
        .machine = {EACH "steps=costs,load,costs", ONE_CORE, .threads = 1, .has_screen = true,
                    .features = {AVX2}, .lost = {AVX2}, .changed_since = 0x200004E,
                    .loop = pause_slows,
                    .quirks = {{QUIRK_LOAD_TICKS, 0, 2 * FAKE_LOAD_TICKS,
                                .window = 2 * LADDER_LIMIT}}},
        .expect = {"16 result outcome=updated", "never say (virtual)"},
        .loads = LADDER_LIMIT,
    };
    give_rungs(&scenario.machine, LADDER_LIMIT);
    const struct fake_trace *trace = scenario_boot(&scenario);
    assert_on_screen(trace, "Climbed 16 of 16 rungs, to 0x2000050. Longest: 0x2000050, 20.");
    assert_on_screen(trace, "0x200004e is not safe to load under a running OS: it removes AVX2.");
    assert_on_screen(trace, "step 28 against step 26, at 0x200004e:");
    assert_on_screen(trace, "pause is 3.0 times slower");
    assert_on_screen(trace, "Verdict: PASS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_screen_holds_the_answer_of_the_longest_ladder),
        cmocka_unit_test(one_rung_too_many_is_refused_before_even_the_baseline),
    };
    return scenario_run_all("ladder", rows, COUNT_OF(rows)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
