/* Measures the TSC against the ACPI PM timer, the HPET and the PIT, and picks the best rate. */
#include "kernel/drivers/timers.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/percpu.h"
#include "kernel/cpu/processor.h"
#include "kernel/lib/bytes.h"
#include "kernel/log.h"
#include "kernel/summary.h"

#define FEMTOSECONDS_PER_SECOND UINT64_C(1000000000000000)

enum {
    TIMER_LIMIT = 3,
    PM_TIMER_HZ = 3579545,

    HPET_SIZE = 0x400,
    HPET_PERIOD = 0x04,
    HPET_CONFIGURATION = 0x10,
    HPET_COUNTER = 0xF0,
    HPET_ENABLE = 1,
    HPET_SHORTEST_PERIOD = 100000,
    HPET_LONGEST_PERIOD = 100000000,

    PIT_HZ = 1193182,
    PIT_CHANNEL_2 = 0x42,
    PIT_COMMAND = 0x43,
    PIT_CHANNEL_2_ONE_SHOT = 0xB0,
    PIT_CHANNEL_2_LATCH = 0x80,
    PIT_GATE_PORT = 0x61,
    PIT_GATE_OPEN = 0x01,
    PIT_GATE_NMI_MASKS = 0x0C,
    PIT_GATE_RAN_OUT = 0x20,
};

struct timer {
    const char *name;
    uint64_t hz;
    uint32_t mask; /* where the count wraps */
    struct device_register counter;
    /* Counts up. False if the count can no longer be trusted. */
    bool (*read)(const struct timer *timer, uint32_t *count);
};

static bool read_register(const struct timer *timer, uint32_t *count)
{
    *count = device_read(&timer->counter, 0);
    return true;
}

static bool start_pm_timer(const struct timer_devices *devices, struct timer *timer)
{
    *timer =
        (struct timer){"pm-timer", PM_TIMER_HZ, devices->pm_timer_32bit ? UINT32_MAX : 0xFFFFFF,
                       devices->pm_timer, read_register};
    timer->counter.width = 4;
    return device_open(&timer->counter, 4);
}

static bool start_hpet(const struct timer_devices *devices, struct timer *timer)
{
    struct device_register hpet = {REGISTER_MEMORY, devices->hpet_address, 4};
    if (!hpet.address || !device_open(&hpet, HPET_SIZE))
        return false;
    uint32_t period = device_read(&hpet, HPET_PERIOD);
    if (period < HPET_SHORTEST_PERIOD || period > HPET_LONGEST_PERIOD)
        return false;
    device_write(&hpet, HPET_CONFIGURATION, device_read(&hpet, HPET_CONFIGURATION) | HPET_ENABLE);
    hpet.address += HPET_COUNTER;
    *timer =
        (struct timer){"hpet", FEMTOSECONDS_PER_SECOND / period, UINT32_MAX, hpet, read_register};
    return true;
}

/* The PIT runs out after 55 ms, which one long SMI can take. */
static bool read_pit(const struct timer *timer, uint32_t *count)
{
    hardware_port_write(PIT_COMMAND, 1, PIT_CHANNEL_2_LATCH);
    uint32_t low = device_read(&timer->counter, 0);
    uint32_t high = device_read(&timer->counter, 0);
    *count = ~(high << 8 | low);
    return !(hardware_port_read(PIT_GATE_PORT, 1) & PIT_GATE_RAN_OUT);
}

static bool start_pit(struct timer *timer)
{
    uint32_t kept = hardware_port_read(PIT_GATE_PORT, 1) & PIT_GATE_NMI_MASKS;
    hardware_port_write(PIT_GATE_PORT, 1, kept | PIT_GATE_OPEN);
    hardware_port_write(PIT_COMMAND, 1, PIT_CHANNEL_2_ONE_SHOT);
    hardware_port_write(PIT_CHANNEL_2, 1, 0xFF);
    hardware_port_write(PIT_CHANNEL_2, 1, 0xFF);
    *timer = (struct timer){"pit", PIT_HZ, 0xFFFF, {REGISTER_PORT, PIT_CHANNEL_2, 1}, read_pit};
    uint32_t count;
    return read_pit(timer, &count);
}

/* Starts those that seem to be there, best first, and gives their number. One may be stopped. */
static size_t start_timers(const struct timer_devices *devices, struct timer timers[TIMER_LIMIT])
{
    size_t count = 0;
    count += start_pm_timer(devices, &timers[count]);
    count += start_hpet(devices, &timers[count]);
    count += start_pit(&timers[count]);
    return count;
}

enum {
    INTERVALS_PER_SECOND = 100,
    INTERVAL_LIMIT_MS = 50,
    READS_PER_SAMPLE = 5,
    ATTEMPTS = 3,
    /* A nominal rate is 0.25% off on healthy servers. */
    AGREEMENT_PARTS = 100,
};

struct sample {
    uint64_t tsc;
    uint64_t uncertainty; /* ticks between the stamps around the read */
    uint32_t count;
    bool valid;
};

struct rate {
    uint64_t hz;
    const char *source;
};

/* The tightest of a few reads, since an SMI may fall into any one. */
static struct sample take_sample(const struct timer *timer)
{
    struct sample best = {.uncertainty = UINT64_MAX};
    for (unsigned i = 0; i < READS_PER_SAMPLE; i++) {
        struct sample sample;
        uint64_t before = hardware_tsc();
        sample.valid = timer->read(timer, &sample.count);
        sample.uncertainty = hardware_tsc() - before;
        sample.tsc = before + sample.uncertainty / 2;
        if (sample.uncertainty < best.uncertainty)
            best = sample;
    }
    return best;
}

static void wait_one_interval(const struct timer *timers, const struct sample *starts, size_t count)
{
    uint64_t deadline = clock_deadline_ms(INTERVAL_LIMIT_MS);
    while (count && !clock_has_passed(deadline)) {
        for (size_t i = 0; i < count; i++) {
            uint32_t now;
            if (timers[i].read(&timers[i], &now) &&
                ((now - starts[i].count) & timers[i].mask) >= timers[i].hz / INTERVALS_PER_SECOND)
                return;
        }
    }
}

/* 0 if the timer stood still, or the interval was too disturbed to tell. */
static uint64_t rate_between(const struct timer *timer, struct sample start, struct sample end)
{
    uint64_t counts = (end.count - start.count) & timer->mask;
    uint64_t ticks = end.tsc - start.tsc;
    bool long_enough = counts >= timer->hz / INTERVALS_PER_SECOND / 4;
    bool precise = start.uncertainty + end.uncertainty < ticks / AGREEMENT_PARTS;
    if (!start.valid || !end.valid || !counts || !long_enough || !precise || ticks > UINT32_MAX)
        return 0;
    return ticks / counts * timer->hz + ticks % counts * timer->hz / counts;
}

/* Every timer over the same interval, so that checking one against another costs no time. */
static size_t measure(const struct timer_devices *devices, struct rate rates[TIMER_LIMIT])
{
    struct timer timers[TIMER_LIMIT];
    struct sample starts[TIMER_LIMIT];
    size_t count = start_timers(devices, timers);
    for (size_t i = 0; i < count; i++)
        starts[i] = take_sample(&timers[i]);
    wait_one_interval(timers, starts, count);

    size_t measured = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t hz = rate_between(&timers[i], starts[i], take_sample(&timers[i]));
        if (hz)
            rates[measured++] = (struct rate){hz, timers[i].name};
    }
    return measured;
}

static bool agree(uint64_t a, uint64_t b)
{
    return larger(a, b) - smaller(a, b) <= a / AGREEMENT_PARTS;
}

/* The first that something confirms; else the last, since it is PM timers that run double. */
static struct rate most_credible(const struct rate *rates, size_t count, uint64_t claimed)
{
    for (size_t i = 0; i < count; i++) {
        bool confirmed = agree(rates[i].hz, claimed);
        for (size_t other = i + 1; other < count; other++)
            confirmed |= agree(rates[i].hz, rates[other].hz);
        if (confirmed)
            return rates[i];
    }
    return rates[count - 1];
}

static void warn_if_different(struct rate chosen, struct rate other)
{
    if (chosen.hz && other.hz && !agree(chosen.hz, other.hz))
        log_warning("clock-disagrees",
                    "the TSC runs at %lu Hz by %s, which is used, but %s gives %lu Hz", chosen.hz,
                    chosen.source, other.source, other.hz);
}

void timers_calibrate_tsc(const struct timer_devices *devices)
{
    percpu_set_phase(percpu_self(), "calibrate");
    uint64_t start = hardware_tsc();
    struct rate rates[TIMER_LIMIT];
    size_t count = 0;
    for (unsigned attempt = 0; attempt < ATTEMPTS && !count; attempt++)
        count = measure(devices, rates);

    struct tsc_claim claim = processor_tsc_claim();
    struct rate claimed = {claim.hz, claim.source};
    struct rate chosen = {0, "none"};
    if (count)
        chosen = most_credible(rates, count, claim.hz);
    else if (claim.hz && !claim.nominal)
        chosen = claimed;
    clock_set_rate(chosen.hz);
    uint64_t ticks = hardware_tsc() - start;

    log_record("clock", "hz=%lu source=%s claimed=%lu claimed_by=%s", chosen.hz, chosen.source,
               claimed.hz, claimed.source);
    log_phase("calibrate", ticks);
    for (size_t i = 0; i < count; i++)
        warn_if_different(chosen, rates[i]);
    warn_if_different(chosen, claimed);
    if (chosen.hz)
        summary_add("Clock: TSC at %lu.%03lu MHz, by %s", chosen.hz / 1000000,
                    chosen.hz / 1000 % 1000, chosen.source);
    else
        summary_add("Clock: no timer gave the TSC's rate, so times are in ticks");
}
