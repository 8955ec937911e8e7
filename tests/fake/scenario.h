/* Boots of the fake machine as rows of a table, and questions about their logs. */
#pragma once

#include "tests/fake/machine.h"
#include "tests/support/unit.h"

/* A row names only what differs from a healthy machine. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

struct scenario {
    const char *name;
    struct fake_machine machine;
    /*
     * Each is a pattern that some record must match, or "N pattern" for exactly N records, or
     * "say text" or "never say text" for the summary. A pattern is a type and keys: "cpu apic=3
     * outcome=hung". Its last key may be "message~some words", which the value must contain.
     */
    const char *expect[8];
    size_t loads;            /* that the hardware must have seen, or ANY_LOADS */
    unsigned peak;           /* of loads at one time; 0 if it does not matter */
    enum fake_ending ending; /* 0 for a halt */
    unsigned uart;           /* which one carries the log */
    bool fails;              /* the verdict */
    bool log_is_lost;
    bool cuts_a_record;
    bool may_cut_records;
    size_t repeats; /* of a record */
    void (*check)(const struct fake_trace *trace);
};

#define ANY_LOADS SIZE_MAX
#define UPDATE .updates = {{FAKE_NEW}}

/*
 * Fails the test unless all is as the row says, no rule was broken, every planted event struck,
 * and the log is whole: checksums, sequence numbers, and one `end` as its last line.
 */
const struct fake_trace *scenario_boot(const struct scenario *scenario);

/* Makes each row a test of its own, and gives the number that failed. */
int scenario_run_all(const char *group, const struct scenario *rows, size_t count);

/* These ask about the latest boot. */
void scenario_expect(const char *expectation);
size_t scenario_count(const char *pattern);
/* From the only record that matches. */
uint64_t scenario_number(const char *pattern, const char *key);

/* The most loads at one time within a package, or in all if `package` is FAKE_EVERY_CPU. */
unsigned scenario_peak(const struct fake_trace *trace, uint32_t package);
