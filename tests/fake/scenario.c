#include "tests/fake/scenario.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fake/serial_log.h"

static struct serial_log latest;
static const char *latest_text = "";

static __attribute__((format(printf, 2, 3))) void require(bool holds, const char *format, ...)
{
    if (holds)
        return;
    size_t size = strlen(latest_text);
    fprintf(stderr, "%s\n", latest_text + size - smaller(size, 12 * KIB));
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    fail_msg("%s", message);
}

size_t scenario_count(const char *pattern)
{
    size_t count = 0;
    for (size_t i = 0; i < latest.count; i++)
        count += serial_log_matches(latest.records[i], pattern);
    return count;
}

uint64_t scenario_number(const char *pattern, const char *key)
{
    require(scenario_count(pattern) == 1, "not exactly one record is '%s'", pattern);
    char value[32] = "";
    for (size_t i = 0; i < latest.count; i++) {
        if (serial_log_matches(latest.records[i], pattern))
            require(serial_log_value(latest.records[i], key, value, sizeof(value)),
                    "'%s' has no key %s", pattern, key);
    }
    return strtoull(value, NULL, 0);
}

void scenario_expect(const char *expectation)
{
    if (!strncmp(expectation, "say ", 4)) {
        require(strstr(latest.summary, expectation + 4), "the summary does not %s", expectation);
    } else if (!strncmp(expectation, "never say ", 10)) {
        require(!strstr(latest.summary, expectation + 10), "the summary must %s", expectation);
    } else if (isdigit(*expectation)) {
        char *pattern;
        size_t wanted = strtoul(expectation, &pattern, 10);
        size_t found = scenario_count(pattern + 1);
        require(found == wanted, "expected '%s', but found %zu", expectation, found);
    } else {
        require(scenario_count(expectation), "no record is '%s'", expectation);
    }
}

unsigned scenario_peak(const struct fake_trace *trace, uint32_t package)
{
    unsigned peak = 0;
    for (const struct fake_load *load = trace->loads; load < trace->loads + trace->load_count;
         load++) {
        unsigned under_way = 0;
        for (const struct fake_load *earlier = trace->loads; earlier <= load; earlier++)
            under_way += (package == FAKE_EVERY_CPU || earlier->package == package) &&
                         (!earlier->end || earlier->end > load->start);
        peak = (unsigned)larger(peak, under_way);
    }
    return peak;
}

static void check_log(const struct scenario *scenario)
{
    const char *problem = serial_log_parse(&latest, latest_text);
    require(!problem, "the log has %s", problem);
    require(latest.repeats == scenario->repeats, "%zu records are repeated", latest.repeats);
    require(scenario->may_cut_records || latest.cut_records == scenario->cuts_a_record,
            "%zu records are cut", latest.cut_records);
    scenario_expect("1 begin");
    scenario_expect(scenario->fails ? "1 end verdict=fail" : "1 end verdict=pass");
    scenario_expect(scenario->fails ? "error" : "0 error");
    scenario_expect(scenario->fails ? "say Verdict: FAIL" : "say Verdict: PASS");
    require(scenario_number("end", "records") == latest.count - 1, "`end` miscounts the records");
    for (size_t i = 0; i < COUNT_OF(scenario->expect) && scenario->expect[i]; i++)
        scenario_expect(scenario->expect[i]);
}

const struct fake_trace *scenario_boot(const struct scenario *scenario)
{
    const struct fake_trace *trace = fake_run(&scenario->machine, NULL);
    latest_text = trace->outputs[scenario->uart].text;
    require(trace->ending != ENDING_CRASH, "the kernel crashed, or a sanitizer stopped it");
    require(trace->ending != ENDING_BROKEN_RULE, "broken rule: %s", trace->broken_rule);
    require(trace->ending == (scenario->ending ? scenario->ending : ENDING_HALT),
            "the boot had ending %d", trace->ending);

    unsigned events = 0;
    for (size_t i = 0; i < COUNT_OF(scenario->machine.quirks); i++)
        events += scenario->machine.quirks[i].kind >= EVENT_HANG;
    require(trace->events >= events, "a planted event never struck");

    if (!scenario->log_is_lost)
        check_log(scenario);
    require(scenario->loads == ANY_LOADS || trace->load_count == scenario->loads,
            "there were %zu loads, not %zu", trace->load_count, scenario->loads);
    unsigned peak = scenario_peak(trace, FAKE_EVERY_CPU);
    require(!scenario->peak || peak == scenario->peak, "%u loads were under way at once, not %u",
            peak, scenario->peak);
    if (scenario->check)
        scenario->check(trace);
    return trace;
}

static void run_row(void **state)
{
    scenario_boot(*state);
}

int scenario_run_all(const char *group, const struct scenario *rows, size_t count)
{
    struct CMUnitTest *tests = calloc(count, sizeof(*tests));
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){rows[i].name, run_row, .initial_state = (void *)&rows[i]};
    int failed = _cmocka_run_group_tests(group, tests, count, NULL, NULL);
    free(tests);
    return failed;
}
