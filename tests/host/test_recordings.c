/*
 * Today's rules on series that real CPUs gave, with nothing changed between two snapshots. A line
 * has a snapshot's number, a name, whether it is a chain, the clock's period, the step's unrest,
 * and each series as value/gauge. `make bench-probes` writes such files.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/lib/bytes.h"
#include "kernel/lib/statistics.h"
#include "tests/support/unit.h"

enum {
    MOST_LINES = 1000,
};

static struct line {
    unsigned long snapshot;
    char name[64];
    struct reading reading;
} lines[MOST_LINES];

static struct line parse(char *text)
{
    struct line line = {.snapshot = strtoul(text, &text, 10)};
    size_t length = strcspn(++text, " ");
    memcpy(line.name, text, smaller(length, sizeof(line.name) - 1));
    bool is_chain = strtoul(text + length, &text, 10);
    uint64_t period = strtoul(text, &text, 10), unrest = strtoul(text, &text, 10);
    struct figure figure = {0};
    while (*text != '\n') {
        uint64_t value = strtoul(text + 1, &text, 10);
        statistics_add(&figure, (struct series){value, strtoul(text + 1, &text, 10)});
    }
    struct reading own = statistics_read(&figure);
    line.reading =
        (struct reading){own.value, larger(own.noise, unrest), own.gauge, period, is_chain};
    return line;
}

/* What the rules reach on it today. All but zen3-held-out have snapshots with a neighbour. */
struct recording {
    const char *path;
    unsigned pairs, slower, found;
};

static void the_rules_do_no_worse(void **state)
{
    const struct recording *recording = *state;
    FILE *file = fopen(recording->path, "r");
    assert_non_null(file);
    unsigned count = 0, pairs = 0, slower = 0, found = 0;
    for (char text[512]; count < MOST_LINES && fgets(text, sizeof(text), file); count++) {
        struct line *new = &lines[count];
        *new = parse(text);
        for (const struct line *old = lines; old < new; old++) {
            if (old->snapshot + 1 != new->snapshot || strcmp(old->name, new->name) != 0)
                continue;
            struct reading doubled = new->reading;
            doubled.value *= 2;
            pairs++;
            slower += statistics_verdict(statistics_compare(old->reading, new->reading)) ==
                      VERDICT_SLOWER;
            found +=
                statistics_verdict(statistics_compare(old->reading, doubled)) == VERDICT_SLOWER;
        }
    }
    assert_int_equal(fclose(file), 0);
    print_message("%u pairs: %u slower, %u doublings found\n", pairs, slower, found);
    assert_true(pairs == recording->pairs && slower <= recording->slower &&
                found >= recording->found);
}

#define RECORDING(name, ...)                                                                       \
    {                                                                                              \
        name, the_rules_do_no_worse, .initial_state = &(struct recording)                          \
        {                                                                                          \
            "tests/recordings/" name ".txt", __VA_ARGS__                                           \
        }                                                                                          \
    }

int main(void)
{
    /* The rules were chosen with a CPU's first in view, and its second was taken afterwards. */
    const struct CMUnitTest tests[] = {
        RECORDING("zen5-chosen-on", 315, 1, 294), RECORDING("zen5-held-out", 315, 1, 266),
        RECORDING("zen3-chosen-on", 261, 1, 225), RECORDING("zen3-held-out", 261, 3, 261)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
