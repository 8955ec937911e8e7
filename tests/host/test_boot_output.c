/* Traps and hangs that strike the boot CPU while it prints. */
#include <stdio.h>
#include <string.h>

#include "tests/fake/scenario.h"
#include "tests/fake/serial_log.h"

#define OPTIONS "mode=empty then=reboot timeout=500"

/* Strikes after so many calls since the window, after which the boot CPU only prints. */
static const struct fake_trace *boot_with(enum fake_quirk_kind event, unsigned calls)
{
    return fake_run(&(struct fake_machine){OPTIONS, .packages = 1, .uarts = {{0x3F8}, {0x2F8}},
                                           .quirks = {{event, 0, calls, "report", 1}}},
                    NULL);
}

static struct serial_log parsed;

static void assert_one_whole_boot(const char *text)
{
    static char copy[MIB];
    snprintf(copy, sizeof(copy), "%s", text);
    char *half_a_line_end = strstr(copy, "\r\r\n");
    if (half_a_line_end)
        memmove(half_a_line_end, half_a_line_end + 1, strlen(half_a_line_end));
    const char *problem = serial_log_parse(&parsed, copy);
    if (problem)
        fail_msg("%s in\n%s", problem, text);
}

/* With two ports, there is a moment when a record is whole on one alone. */
static void an_nmi_at_a_records_last_byte_leaves_one_boot(void **state)
{
    (void)state;
    size_t cuts = 0, repeats = 0;
    for (unsigned calls = 100; calls < 400 && !repeats; calls++) {
        const struct fake_trace *trace = boot_with(EVENT_NMI, calls);
        assert_int_equal(trace->events, 1);
        assert_one_whole_boot(trace->outputs[0].text);
        repeats += parsed.repeats;
        assert_one_whole_boot(trace->outputs[1].text);
        cuts += parsed.cut_records;
    }
    assert_true(cuts && repeats);
}

#ifndef THREAD_SANITIZER
/* From the first record after the window, through the summary, to after `end`. */
static void an_ap_reports_a_hang_at_any_moment(void **state)
{
    (void)state;
    size_t in_summary = 0;
    for (unsigned calls = 100;; calls += calls / 3) {
        const struct fake_trace *trace = boot_with(EVENT_HANG, calls);
        if (!trace->events)
            break;
        const char *text = trace->outputs[0].text;
        assert_int_equal(trace->ending, ENDING_COLD_RESET);
        if (strstr(text, " end verdict=pass "))
            continue;
        assert_one_whole_boot(text);
        const char *error = strstr(text, " error code=hung ");
        assert_true(error && strstr(error, " apic=0 phase=report "));
        assert_non_null(strstr(error, " end verdict=fail "));
        in_summary += strstr(text, "\nucodebench ") < error;
    }
    assert_true(in_summary);
}

static const struct scenario rows[] = {
    {"a console that hangs the sentry too still lets then= run",
     {OPTIONS, .packages = 1,
      .quirks = {{EVENT_HANG, 0, 300, "report", 1}, {EVENT_HANG, 3, 100, "idle", 1}}},
     .ending = ENDING_COLD_RESET,
     .log_is_lost = true},
    {"the only AP reports",
     {OPTIONS, .packages = 1, .cores = 1, .quirks = {{EVENT_HANG, 0, 300, "report", 1}}},
     {"1 error", "error code=hung apic=0 phase=report", "1 result"},
     .ending = ENDING_COLD_RESET,
     .fails = true,
     .may_cut_records = true},
    {"a UART that stalls is no hang",
     {OPTIONS, .packages = 1, .uarts = {{0x3F8, 1500, .recovers_at = 14 * FAKE_HZ}}},
     .ending = ENDING_COLD_RESET},
    {"nor is lingering", {OPTIONS " linger=100", .packages = 1}, .ending = ENDING_COLD_RESET},
};

#endif

int main(void)
{
    const struct CMUnitTest traps[] = {
        cmocka_unit_test(an_nmi_at_a_records_last_byte_leaves_one_boot),
    };
    int failed = cmocka_run_group_tests(traps, NULL, NULL);
    /* A CPU that hangs releases nothing, so to ThreadSanitizer every take-over is a race. */
#ifndef THREAD_SANITIZER
    const struct CMUnitTest hangs[] = {cmocka_unit_test(an_ap_reports_a_hang_at_any_moment)};
    failed += cmocka_run_group_tests(hangs, NULL, NULL);
    failed += scenario_run_all("sentries", rows, COUNT_OF(rows));
#endif
    return failed;
}
