/* Converts between ticks and time, for deadlines, delays and people. */
#include "kernel/cpu/clock.h"

#include "kernel/cpu/hardware.h"
#include "kernel/lib/text.h"

#define ASSUMED_HZ UINT64_C(5000000000)
#define US_PER_SECOND UINT64_C(1000000)

static uint64_t rate;

void clock_set_rate(uint64_t hz)
{
    rate = hz;
}

uint64_t clock_rate(void)
{
    return rate;
}

/* value * multiplier / divisor, without overflow for any time that a boot can last. */
static uint64_t scale(uint64_t value, uint64_t multiplier, uint64_t divisor)
{
    return value / divisor * multiplier + value % divisor * multiplier / divisor;
}

uint64_t clock_ticks_in_us(uint64_t microseconds)
{
    return scale(microseconds, rate ? rate : ASSUMED_HZ, US_PER_SECOND);
}

uint64_t clock_deadline_us(uint64_t microseconds)
{
    return hardware_tsc() + clock_ticks_in_us(microseconds);
}

uint64_t clock_deadline_ms(uint64_t milliseconds)
{
    return clock_deadline_us(milliseconds * 1000);
}

bool clock_has_passed(uint64_t deadline)
{
    return (int64_t)(hardware_tsc() - deadline) >= 0;
}

void clock_delay_us(uint64_t microseconds)
{
    /* No PAUSE: nothing is awaited from another CPU, and an emulator would switch to one. */
    uint64_t deadline = clock_deadline_us(microseconds);
    while (!clock_has_passed(deadline))
        continue;
}

struct duration_text clock_text(uint64_t ticks)
{
    struct duration_text text;
    if (rate) {
        uint64_t tenths = (scale(ticks, 100 * US_PER_SECOND, rate) + 5) / 10;
        text_format(text.number, sizeof(text.number), "%lu.%lu", tenths / 10, tenths % 10);
    } else {
        text_format(text.number, sizeof(text.number), "%lu", ticks);
    }
    return text;
}

const char *clock_unit(void)
{
    return rate ? "us" : "ticks";
}

struct duration_text clock_text_with_unit(uint64_t ticks)
{
    static const char *const units[] = {"us", "ms", "s"};
    struct duration_text text;
    if (!rate) {
        text_format(text.number, sizeof(text.number), "%lu ticks", ticks);
        return text;
    }
    size_t unit = 0;
    uint64_t hundredths = scale(ticks, 100 * US_PER_SECOND, rate);
    for (; hundredths >= 100000 && unit < 2; unit++)
        hundredths /= 1000;
    text_format(text.number, sizeof(text.number), "%lu.%02lu %s", hundredths / 100,
                hundredths % 100, units[unit]);
    return text;
}
