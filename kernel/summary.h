/*
 * Text for people, gathered during the boot and printed at its end on serial and screen. Where it
 * does not fit, lines give way by rank, the latest first, and are counted. An indented line belongs
 * to the heading above it: it may go alone only if its rank is lower, and keeps the heading if its
 * rank is higher.
 */
#pragma once

#include "kernel/lib/text.h"

enum summary_rank {
    SUMMARY_SKIP,
    SUMMARY_TABLE, /* what a detail becomes if it is blank or has columns */
    SUMMARY_DETAIL,
    SUMMARY_NOTABLE, /* a warning, or a conclusion among the details */
    /* From here on, lines are results and are printed before the others. */
    SUMMARY_ASIDE,
    SUMMARY_RESULT,
    SUMMARY_HARM, /* only the first few, so that a flood cannot hide the runs; then asides */
    SUMMARY_TITLE,
    SUMMARY_CLOSING, /* for summary_say alone */
};

void summary_line(enum summary_rank rank, const char *format, ...) PRINTF_LIKE(2);
#define summary_lead(...) summary_line(SUMMARY_RESULT, __VA_ARGS__)
#define summary_add(...) summary_line(SUMMARY_DETAIL, __VA_ARGS__)
#define summary_gap() summary_add("%s", "")

/* On serial. */
void summary_print(void);
/* Prints one closing line on serial at once. */
void summary_say(const char *format, ...) PRINTF_LIKE(1);

/* Puts as much on the screen as fits above `footer`, which may be NULL. */
void summary_show(const char *footer);
