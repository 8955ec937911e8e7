/* Offers records to the digest and reads what it keeps. Each test has a process, as a boot would.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/digest.h"
#include "kernel/lib/checksum.h"
#include "kernel/lib/qr.h"
#include "tests/support/unit.h"

static char digest[QR_BYTE_LIMIT + 2];

PRINTF_LIKE(1) static void offer(const char *format, ...)
{
    char record[8192];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(record, sizeof(record), format, arguments);
    va_end(arguments);
    digest_add((struct word){record, (size_t)length}, 42);
}

static void offer_frame(const char *options)
{
    offer("begin options=%s", options);
    offer("clock hz=1000");
    offer("machine hypervisor=KVM");
}

static void offer_run(unsigned run, const char *mode, const char *outcome, unsigned long ticks)
{
    offer("update run=%u revision=0x5e live=yes", run);
    offer("start run=%u mode=%s", run, mode);
    offer("phase run=%u name=load ticks=%lu", run, ticks);
    offer("cpu run=%u apic=0 before=0x%x", run, run);
    offer("cpu run=%u apic=1 before=0x%x", run, run);
    offer("result run=%u mode=%s outcome=%s ticks=%lu floor=%u", run, mode, outcome, ticks, run);
}

static size_t count(const char *text)
{
    size_t found = 0;
    for (const char *at = digest; (at = strstr(at, text)); at++)
        found++;
    return found;
}

/* If it fits, it must be a whole log. */
static bool fits(size_t size)
{
    struct text text = text_in(digest, size + 2);
    if (!digest_write(&text))
        return false;
    assert_true(strlen(digest) <= size);
    char expected[64];
    unsigned sequence = 0;
    for (const char *line = digest; *line; line = strchr(line, '\n') + 1) {
        const char *star = strchr(line, '*');
        assert_memory_equal(line, expected, sprintf(expected, "UCB1 %u ", sequence++));
        uint32_t crc = crc32_add(0, line, (size_t)(star - 1 - line));
        assert_memory_equal(star - 9, expected, sprintf(expected, " boot=42 *%08x\r\n", crc));
    }
    sprintf(expected, " records=%u ", sequence - 1);
    assert_true(count(expected) && count(" digest=yes ") && count(" clock ") && count("=KVM "));
    return true;
}

static size_t omitted(const char *key)
{
    const char *record = strstr(digest, " omitted ");
    const char *found = record ? strstr(record, key) : NULL;
    return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

static void the_longest_ladder_keeps_its_worst_freeze_and_the_rung_that_did_harm(void)
{
    offer_frame("");
    offer("ladder revisions=%0176u", 0);
    offer("running step=0 revision=0x40");
    for (unsigned run = 0; run < 16; run++) {
        unsigned step = 2 * run + 2;
        offer("update run=%u revision=0x%x sha256=%064u live=yes", run, 0x41 + run, run);
        offer("result run=%u outcome=updated ticks=%u before=0x%x settings=%0120u", run,
              run == 3 ? 9000 : 1000 - run, 0x40 + run, 0);
        offer("change run=%u name=AVX%u change=%s", run, run, run == 13 ? "lost" : "gained");
        offer("running step=%u revision=0x%x", step, 0x41 + run);
        offer("core step=%u", step);
        for (unsigned probe = 0; probe < 30; probe++)
            offer("impact from=%u step=%u name=probe%u ratio=2.000 verdict=%s", step - 2, step,
                  probe, run == 14 && probe == 29 ? "slower" : "same");
    }
    offer("end verdict=pass");
    assert_true(fits(1840));
    assert_true(count(" ladder ") && count("result run=3 ") &&
                count(" updated=16 lost=1 slower=1 "));
    assert_true(count("name=AVX13 change=lost") && count("result run=13 "));
    assert_true(count("step=30 name=probe29 ") && count("result run=14 "));
    assert_true(count("running step=28 ") && count("running step=30 "));
}

static void every_rung_keeps_its_outcome_even_in_the_smallest_code(void)
{
    offer_frame("");
    offer("ladder revisions=%0176u", 0);
    offer("warning code=passed-over message=no revision=0x41");
    offer("warning code=smi message=one");
    for (unsigned run = 0; run < 15; run++)
        offer("result run=%u outcome=%s ticks=9 before=0x%x target=0x%x settings=%0120u", run,
              run < 14 ? "updated" : "hung", run ? 0x41 + run : 0x40, 0x42 + run, 0);
    offer("end verdict=fail");
    assert_true(fits(1528) && omitted(" result="));
    assert_true(count(" start=0x40 rungs=passed-over,updated,") && count(",updated,hung "));
    assert_int_equal(count(",updated"), 14);
}

static void a_flood_of_forms_leaves_a_ladder_its_answer(void)
{
    offer_frame("");
    offer("ladder revisions=%0176u", 0);
    for (unsigned run = 0; run < 16; run++) {
        unsigned step = 2 * run + 2;
        offer("result run=%u outcome=updated ticks=%u settings=%0120u", run, 1000 - run, 0);
        offer("running step=%u revision=0x%x", step, 0x41 + run);
        for (unsigned form = 0; form < 50 && run == 9; form++)
            offer("value step=%u name=wrong%u problem=changed", step, form);
        offer("values step=%u wrong=%u", step, run == 9 ? 50 : 0);
        for (unsigned form = 0; form < 400 && run == 5; form++)
            offer("impact step=%u name=form%u family=%s ratio=2.%03u verdict=slower", step, form,
                  form < 24 ? "gathers" : "shuffles", form);
    }
    offer("end verdict=pass");
    assert_true(fits(1840) && count(" wrong=50 slower=400 "));
    assert_true(count("name=form23 ") && count("name=form399 ") && count("name=wrong0 "));
    assert_true(count("result run=5 ") && count("running step=10 ") && count("running step=12 "));
    assert_true(count("result run=9 ") && count("running step=20 "));
}

static void a_short_boot_loses_only_its_cpus_and_repeats(void)
{
    offer_frame("");
    offer_run(0, "serial", "updated", 9);
    offer_run(1, "serial", "reloaded", 8);
    offer("future key=1");
    offer("end verdict=pass records=14");
    assert_true(fits(1000));
    assert_true(count(" result ") == 2 && count(" phase ") == 2 && count(" update ") == 1);
    assert_true(count(" future key=1 ") && count(" verdict=pass "));
    assert_int_equal(count(" cpu ") + count(" start ") + count(" omitted ") + count("mixed"), 0);
}

static void cpus_at_different_revisions_are_owned_up_to(void)
{
    offer_frame("");
    offer("cpu run=0 apic=2 before=0x43");
    offer("cpu run=0 apic=3 before=0x5e");
    offer("end verdict=pass");
    assert_true(fits(1000) && count(" mixed=yes "));
}

static void each_mode_keeps_its_longest_freeze_and_the_worst_goes_last(void)
{
    static const char *const modes[] = {"serial", "parallel", "package"};
    unsigned long longest[3] = {0};
    unsigned runs = 3 + (unsigned)random() % 300;
    offer_frame("");
    for (unsigned run = 0; run < runs; run++) {
        unsigned long ticks = (unsigned long)random() << 8 * (run % 3);
        longest[run % 3] = larger(longest[run % 3], ticks);
        offer_run(run, modes[run % 3], "reloaded", ticks);
        offer_run(runs + run, "empty", "done", UINT64_MAX);
    }
    offer("change run=0 name=a change=gained");
    offer("change run=0 name=b change=lost");
    offer("end verdict=pass");

    size_t size = QR_BYTE_LIMIT;
    for (; fits(size); size -= 37) {
        char freeze[80], worst[64];
        sprintf(worst, "reloaded ticks=%lu ", larger(longest[0], larger(longest[1], longest[2])));
        assert_true(count(worst) || !count("reloaded"));
        for (size_t mode = 0; mode < 3 && size > 900; mode++) {
            sprintf(freeze, "%s outcome=reloaded ticks=%lu ", modes[mode], longest[mode]);
            assert_true(count(freeze) && count("=lost"));
        }
        assert_true(count("=lost") >= count("=gained"));
        assert_int_equal(count(" result ") + omitted(" result="), 2 * runs);
        assert_int_equal(count(" phase ") + omitted(" phase="), 2 * runs);
        assert_int_equal(count(" change ") + omitted(" change="), 2);
    }
    assert_in_range(size, 200, 300);
}

static void the_first_failure_outlasts_the_freezes_and_a_flood_of_errors(void)
{
    offer_frame("");
    offer_run(0, "serial", "updated", 900);
    offer_run(1, "parallel", "hung", 0);
    for (unsigned apic = 0; apic < 1000; apic++)
        offer("error code=hung apic=%u", apic);
    offer_run(2, "parallel", "not-reached", 0);
    offer("end verdict=fail");
    assert_true(fits(600));
    assert_true(count("outcome=updated") && count(" verdict=fail "));
    assert_true(fits(450));
    assert_true(count("outcome=hung") && count("code=hung apic=0 ") && !count("outcome=updated"));
    assert_int_equal(omitted(" error="), 999);
}

static void a_ladder_with_many_comparisons_keeps_its_totals_and_the_worst(void)
{
    unsigned worst = (unsigned)random() % 100;
    offer_frame("");
    for (unsigned row = 0; row < 1500; row++)
        offer("skip step=0 name=s%u reason=absent", row);
    for (unsigned rung = 0; rung < 4; rung++) {
        offer("result run=%u outcome=updated ticks=9 target=0x%x", rung, rung);
        for (unsigned row = 0; row < 1500; row++)
            offer("impact step=%u name=p%u ratio=%s verdict=%s", rung, row,
                  rung == 3 && row == worst ? "10.000" : "9.500",
                  row < 100   ? "slower"
                  : row < 300 ? "unsure"
                              : "same");
    }
    offer("change run=3 name=avx2 change=lost");
    offer("end verdict=pass");
    for (size_t size = QR_BYTE_LIMIT; size > 400; size -= 211) {
        assert_true(fits(size));
        assert_true(count(" updated=4 lost=1 slower=400 unsure=800 same=4800 "));
        assert_int_equal(count(" impact ") + omitted(" impact="), 6000);
        assert_int_equal(omitted(" skip="), 1500);
        assert_true(size < 1000 || (count(" ratio=10.000 ") && count("=avx2 ")));
    }
}

static void comparisons_outlast_the_costs_and_skips_before_them(void)
{
    offer_frame("");
    for (unsigned row = 0; row < 30; row++)
        offer("%s step=0 name=p%u", row % 3 ? "cost" : "skip", row);
    for (unsigned row = 0; row < 20; row++)
        offer("impact step=2 name=p%u ratio=1.000 verdict=%s", row, row % 2 ? "same" : "unsure");
    offer("end verdict=pass");
    assert_true(fits(2000));
    assert_true(count(" impact ") == 20 && count(" cost ") && !count(" skip "));
}

static void a_long_value_is_cut_between_its_escapes(void)
{
    char options[4000] = "aaa";
    options[random() % 3] = '\0';
    for (size_t length = strlen(options); length < 3900; length += 3)
        memcpy(options + length, "%20", 4);
    offer_frame(options);
    offer("end verdict=fail");
    assert_true(fits(450) && count("%20... digest=yes"));
}

static void in_fresh_processes(void **state)
{
    for (unsigned seed = 1; seed <= 8; seed++) {
        if (!fork()) {
            setenv("CMOCKA_TEST_ABORT", "1", 1);
            srandom(seed);
            ((void (*)(void)) * state)();
            _exit(0);
        }
        int status;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
}

#define FRESH(test)                                                                                \
    {                                                                                              \
#test, in_fresh_processes, .initial_state = (void *)(test)                                 \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(a_short_boot_loses_only_its_cpus_and_repeats),
        FRESH(cpus_at_different_revisions_are_owned_up_to),
        FRESH(each_mode_keeps_its_longest_freeze_and_the_worst_goes_last),
        FRESH(the_first_failure_outlasts_the_freezes_and_a_flood_of_errors),
        FRESH(a_ladder_with_many_comparisons_keeps_its_totals_and_the_worst),
        FRESH(the_longest_ladder_keeps_its_worst_freeze_and_the_rung_that_did_harm),
        FRESH(every_rung_keeps_its_outcome_even_in_the_smallest_code),
        FRESH(a_flood_of_forms_leaves_a_ladder_its_answer),
        FRESH(comparisons_outlast_the_costs_and_skips_before_them),
        FRESH(a_long_value_is_cut_between_its_escapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
