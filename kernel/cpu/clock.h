/* Time in TSC ticks. While the rate is unknown, delays and deadlines assume 5 GHz. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void clock_set_rate(uint64_t hz);
/* 0 if unknown. */
uint64_t clock_rate(void);

uint64_t clock_ticks_in_us(uint64_t microseconds);
uint64_t clock_deadline_us(uint64_t microseconds);
uint64_t clock_deadline_ms(uint64_t milliseconds);
bool clock_has_passed(uint64_t deadline);
void clock_delay_us(uint64_t microseconds);

/* A duration for people: microseconds, or ticks if the rate is unknown. */
struct duration_text {
    char number[32];
};
struct duration_text clock_text(uint64_t ticks);
const char *clock_unit(void);
/* With the unit that suits it, as in "13.0 ms". */
struct duration_text clock_text_with_unit(uint64_t ticks);
