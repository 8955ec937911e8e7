/* What the summary answers, and what it keeps of more lines than there is room for. */
#include <stdio.h>
#include <string.h>

#include "costs/impact.h"
#include "kernel/drivers/screen.h"
#include "kernel/ending.h"
#include "kernel/log.h"
#include "kernel/reporter.h"
#include "kernel/summary.h"
#include "tests/fake/scenario.h"

static const struct fake_trace *trace;

static void begin(void)
{
    static struct percpu self = {.phase = "boot"};
    percpu_install(&self);
    screen_open(&(struct screen_config){SCREEN_VGA_TEXT, 0xB8000, 80, 25, .pitch = 160});
    summary_line(SUMMARY_TITLE, "NOTICE");
}

static void run(void (*program)(void))
{
    trace = fake_run(&(struct fake_machine){.has_screen = true}, program);
    assert_int_equal(trace->ending, ENDING_HALT);
}

static size_t rows_with(const char *text)
{
    size_t count = 0;
    for (size_t row = 0; row < FAKE_SCREEN_ROWS; row++)
        count += strstr(trace->screen[row], text) != NULL;
    return count;
}

/* Twelve rungs, of which the eighth slows 1,500 forms. */
static void ladder(void)
{
    begin();
    for (unsigned rung = 0; rung < 12; rung++) {
        log_record("result", "run=%u outcome=updated", rung);
        summary_lead("Run %u.", rung);
        summary_lead("  Updated.");
        summary_lead("Probes of rung %u:", rung);
        for (unsigned form = 0; rung == 7 && form < 1500; form++) {
            log_record("impact", "verdict=slower");
            summary_line(SUMMARY_HARM, "  form %u is slower.", form);
        }
        summary_lead("  Counts of rung %u.", rung);
        summary_add("Step %u", rung);
        summary_line(SUMMARY_SKIP, "  Skipped.");
    }
    ending_finish();
}

static void a_ladder_keeps_its_totals_its_first_harm_and_whole_runs(void **state)
{
    (void)state;
    run(ladder);
    assert_true(rows_with("In all: updated=12 slower=1500") && rows_with("NOTICE"));
    assert_true(rows_with("Probes of rung 7:") && rows_with("Counts of rung 7."));
    assert_true(rows_with("form 0 is slower") && rows_with("Verdict: PASS"));
    assert_true(rows_with("Run ") && rows_with("Run ") == rows_with("Updated."));
    assert_int_equal(rows_with("Skipped"), 0);

    /* Besides the notice, the title and the two closing lines. */
    size_t shown = rows_with(".") + rows_with("Probes of") - 3;
    char notice[64];
    snprintf(notice, sizeof(notice), ": %zu lines are left out.", 12 * 6 + 1500 - shown);
    assert_true(rows_with(notice));
    assert_non_null(strstr(trace->outputs[0].text, "\n  Counts of rung 11.\r"));
}

static void wide_tables(void)
{
    begin();
    summary_add("Narrowed:");
    summary_add("  %-40s%30s%30s", "name", "old", "new");
    summary_add("  %-40s%30s%30s", "pause", "1", "20000");
    summary_add("Hopeless:");
    summary_add("  %050u  %050u", 7, 7);
    ending_finish();
}

static void a_table_is_narrowed_or_left_out_but_never_wrapped(void **state)
{
    (void)state;
    run(wide_tables);
    for (size_t row = 0; row < FAKE_SCREEN_ROWS - 1; row++) {
        const char *head = trace->screen[row], *body = trace->screen[row + 1];
        if (strstr(head, "name"))
            assert_int_equal(strstr(head, "new") + 3 - head, strstr(body, "20000") + 5 - body);
    }
    assert_true(rows_with("name") && rows_with("left out") && !rows_with("0007"));
}

static void many_tables(void)
{
    begin();
    for (unsigned table = 0; table < 20; table++) {
        summary_add("Phases of run %u:", table);
        summary_add("  load  %u", table);
    }
    ending_finish();
}

static void a_title_goes_with_its_table(void **state)
{
    (void)state;
    run(many_tables);
    assert_in_range(rows_with("Phases"), 9, 11);
    assert_int_equal(rows_with("Phases"), rows_with("  load"));
}

static size_t noisy_probes;

static void compare_equal_steps(void)
{
    static struct cost costs[64];
    struct measurement step = {.end = probes_count, .costs = costs};
    begin();
    for (size_t row = 0; row < probes_count; row++)
        costs[row].reading = (struct reading){UNIT, row < noisy_probes ? UNIT : 0, .gauge = UNIT};
    impact_report(&step, &step);
    ending_finish();
}

static void only_sure_probes_show_that_nothing_moved(void **state)
{
    (void)state;
    static const struct {
        size_t noisy;
        const char *answer;
    } rows[] = {{0, "Nothing moved"}, {1, "No change shown"}, {SIZE_MAX, "Could not tell: 0 the"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        noisy_probes = rows[i].noisy;
        run(compare_equal_steps);
        assert_true(rows_with(rows[i].answer));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ladder_keeps_its_totals_its_first_harm_and_whole_runs),
        cmocka_unit_test(a_table_is_narrowed_or_left_out_but_never_wrapped),
        cmocka_unit_test(a_title_goes_with_its_table),
        cmocka_unit_test(only_sure_probes_show_that_nothing_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
