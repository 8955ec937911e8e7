/* Text for people, gathered during the boot and printed at its end on serial and screen. */
#pragma once

#include "kernel/lib/text.h"

/* Adds one line to the results, which come first and stay on the screen. */
void summary_lead(const char *format, ...) PRINTF_LIKE(1);

/* Adds one line to the details that follow them. */
void summary_add(const char *format, ...) PRINTF_LIKE(1);
void summary_gap(void);
void summary_print(void);

/* Prints one line at once. */
void summary_say(const char *format, ...) PRINTF_LIKE(1);
