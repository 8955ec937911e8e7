/*
 * Tries the costs step's method on this machine's own silicon: the kernel's probes, sampler and
 * verdict, in user mode. Beside each probe, every step also times it with twice the work, and with
 * 10% more. All three are compared with the plain probe of the step before.
 */
#include <assert.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "costs/sampler.h"
#include "kernel/cpu/clock.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"

#define MOST_FALSE_PERCENT 1.0
#define LEAST_FOUND_PERCENT 95.0
#define LATENCY_TOLERANCE 0.02
/* No x86-64 core reads L1D faster. A chain that does has found a shortcut. */
#define LEAST_LOAD_CYCLES 3.0
#define LONGEST_STEP_SECONDS 5.0

enum plant {
    PLANT_NOTHING,
    PLANT_DOUBLING,
    PLANT_TENTH,
    PLANTS,
};

static const char *const latency_bound[] = {"multiply-chain", "load-chain", "store-forward"};

static struct probe table[PROBE_LIMIT];
static struct tally {
    size_t rows[PLANTS]; /* in `table` */
    unsigned verdicts[PLANTS][VERDICT_UNSURE + 1];
    double cycles;
} tallies[PROBE_LIMIT];
static unsigned comparisons = 200;
static double longest_step;
static bool missed;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The kernel measures one core, so this stays on one too. */
static void take_one_cpu(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof(here), &here);

    double start = seconds();
    uint64_t ticks = hardware_tsc();
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    clock_set_rate((uint64_t)((double)(hardware_tsc() - ticks) / (seconds() - start)));
}

static bool takes(const struct probe *probe, enum plant plant)
{
    bool is_latency_bound = false;
    for (size_t i = 0; i < COUNT_OF(latency_bound); i++)
        is_latency_bound |= !strcmp(probe->name, latency_bound[i]);
    /* Only the first walk after a flush refills, so a second does not double it. */
    return plant == PLANT_DOUBLING ? !probe->subtracts_warm
                                   : plant == PLANT_NOTHING || is_latency_bound;
}

static void plant_more_work(void)
{
    memcpy(table, probes, sizeof(table));
    size_t end = 0;
    while (probes[end].name)
        end++;
    for (size_t row = 0; probes[row].name; row++) {
        tallies[row].rows[PLANT_NOTHING] = row;
        for (enum plant plant = PLANT_DOUBLING; plant < PLANTS; plant++) {
            if (!takes(&probes[row], plant))
                continue;
            assert(end + 1 < PROBE_LIMIT);
            tallies[row].rows[plant] = end;
            table[end] = probes[row];
            table[end++].operations += probes[row].operations / (plant == PLANT_DOUBLING ? 1 : 10);
        }
    }
}

/* The pause is about what a boot spends on its log and a load between two steps. */
static void measure(struct costs *costs)
{
    nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
    double start = seconds();
    sampler_measure(&(struct core){.thread_count = 1}, table, costs);
    if (seconds() - start > longest_step)
        longest_step = seconds() - start;
}

/* The extra work was really done and timed. Here it is charged to the usual operations. */
static enum verdict compare(size_t row, size_t planted, const struct costs *before,
                            const struct costs *after)
{
    static struct costs charged;
    charged.period = after->period;
    charged.of[row] = after->of[planted];
    struct figure *cycles = &charged.of[row].cycles;
    for (size_t i = 0; i < cycles->count; i++)
        cycles->series[i].value =
            cycles->series[i].value * table[planted].operations / table[row].operations;
    return statistics_verdict(sampler_compare(table, row, before, &charged));
}

static void tally(const struct costs *before, const struct costs *after)
{
    for (size_t row = 0; probes[row].name; row++) {
        struct tally *tally = &tallies[row];
        if (before->of[row].skipped || after->of[row].skipped)
            continue;
        for (enum plant plant = 0; plant < PLANTS; plant++) {
            if (takes(&probes[row], plant) && !after->of[tally->rows[plant]].skipped)
                tally->verdicts[plant][compare(row, tally->rows[plant], before, after)]++;
        }
        tally->cycles +=
            (double)statistics_estimate(&after->of[row].cycles).value / UNIT / comparisons;
    }
}

static double percent(size_t row, enum plant plant, enum verdict verdict)
{
    return 100.0 * tallies[row].verdicts[plant][verdict] / comparisons;
}

static const char *judge(bool is_met)
{
    missed |= !is_met;
    return is_met ? "" : " MISSED";
}

/* Of IMUL r32, from the makers' manuals. 0 for a CPU that is not listed here. */
static unsigned known_multiply_latency(const struct controls *controls)
{
    unsigned family = processor_family(processor_leaf(LEAF_FEATURES, 0).eax);
    if (processor_vendor() == VENDOR_AMD)
        return family == 0x15 ? 4 : 3;
    return processor_vendor() == VENDOR_INTEL && controls->avx ? 3 : 0;
}

static void print_multiply_latency(size_t row, const struct controls *controls)
{
    double known = known_multiply_latency(controls), cycles = tallies[row].cycles;
    if (known)
        printf("A multiplication takes %.3f cycles (target: %.0f, within %.0f%%)%s\n", cycles,
               known, 100 * LATENCY_TOLERANCE,
               judge(cycles > known * (1 - LATENCY_TOLERANCE) &&
                     cycles < known * (1 + LATENCY_TOLERANCE)));
    else
        printf("A multiplication takes %.3f cycles; not checked, since this CPU's is unknown\n",
               cycles);
}

static void print_load_latency(size_t row)
{
    printf("A load takes %.3f cycles (target: at least %.0f)%s\n", tallies[row].cycles,
           LEAST_LOAD_CYCLES,
           judge(tallies[row].cycles > LEAST_LOAD_CYCLES * (1 - LATENCY_TOLERANCE)));
}

static void print_results(const struct costs *last)
{
    double moved = 0, unsure = 0, rows = 0;
    printf("%-22s%10s%18s%24s\n%32s%9s%9s%12s%12s\n", "", "", "nothing changed",
           "planted and found", "cycles", "moved", "unsure", "doubling", "10%");
    for (size_t row = 0; probes[row].name; row++) {
        if (last->of[row].skipped) {
            printf("%-22s  skipped: %s\n", probes[row].name, last->of[row].skipped);
            continue;
        }
        double row_moved = percent(row, PLANT_NOTHING, VERDICT_SLOWER) +
                           percent(row, PLANT_NOTHING, VERDICT_FASTER);
        double row_unsure = percent(row, PLANT_NOTHING, VERDICT_UNSURE);
        printf("%-22s%10.1f%8.1f%%%8.1f%%", probes[row].name, tallies[row].cycles, row_moved,
               row_unsure);
        bool is_met = true;
        for (enum plant plant = PLANT_DOUBLING; plant < PLANTS; plant++) {
            if (!takes(&probes[row], plant))
                continue;
            printf("%11.1f%%", percent(row, plant, VERDICT_SLOWER));
            is_met &= percent(row, plant, VERDICT_SLOWER) >= LEAST_FOUND_PERCENT;
        }
        puts(judge(is_met));
        moved += row_moved;
        unsure += row_unsure;
        rows++;
    }
    printf("\nTarget for each planted change: found %.0f%% of the time\n", LEAST_FOUND_PERCENT);
    printf("With nothing changed, %.2f%% of rows moved (target: at most %.0f%%)%s\n", moved / rows,
           MOST_FALSE_PERCENT, judge(moved / rows <= MOST_FALSE_PERCENT));
    printf("With nothing changed, %.1f%% of rows were unsure\n", unsure / rows);
    for (size_t row = 0; probes[row].name; row++) {
        if (!strcmp(probes[row].name, "multiply-chain"))
            print_multiply_latency(row, &last->controls);
        if (!strcmp(probes[row].name, "load-chain"))
            print_load_latency(row);
    }
    printf("The longest step took %.2f s (target: under %.0f)%s\n", longest_step,
           LONGEST_STEP_SECONDS, judge(longest_step < LONGEST_STEP_SECONDS));
}

int main(int count, char **arguments)
{
    char *rest = "";
    if (count > 1)
        comparisons = (unsigned)strtoul(arguments[1], &rest, 10);
    if (*rest || !comparisons || comparisons > 100000) {
        fputs("COMPARISONS must be a number from 1 to 100000\n", stderr);
        return 2;
    }
    take_one_cpu();
    plant_more_work();

    static struct costs before, after;
    double mean_load = 0;
    measure(&before);
    for (unsigned i = 0; i < comparisons; i++) {
        measure(&after);
        tally(&before, &after);
        before = after;
        double load = 0;
        getloadavg(&load, 1);
        mean_load += load / comparisons;
    }

    struct processor processor;
    processor_identify(&processor);
    printf("%u comparisons on %s (0x%x)%s%s, at a mean load average of %.1f\n\n", comparisons,
           processor.brand, processor.signature, processor.hypervisor[0] ? " under " : "",
           processor.hypervisor, mean_load);
    print_results(&before);
    return missed;
}
