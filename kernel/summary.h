/* Text for people, gathered during the boot and printed at its end on serial and screen. */
#pragma once

#include "kernel/lib/text.h"

/* Adds one line. */
void summary_add(const char *format, ...) PRINTF_LIKE(1);
void summary_gap(void);
void summary_print(void);

/* Prints one line at once. */
void summary_say(const char *format, ...) PRINTF_LIKE(1);
