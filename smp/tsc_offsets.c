/* Measures each AP's TSC against the boot CPU's, by round trips. */
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"
#include "kernel/log.h"
#include "smp/dispatch.h"
#include "smp/startup.h"
#include "smp/watchdog.h"

enum {
    /* The first includes the AP's wake-up, and an SMI may spoil another. */
    ROUNDS = 4,
};

struct exchange {
    CACHE_ALIGNED atomic_uint asked;
    CACHE_ALIGNED atomic_uint answered;
    uint64_t stamp;
};

static void answer(struct cpu *self, void *context)
{
    struct exchange *exchange = context;
    for (unsigned round = 1; round <= ROUNDS; round++) {
        watchdog_wait(self, &exchange->asked, round);
        exchange->stamp = hardware_tsc();
        atomic_store_explicit(&exchange->answered, round, memory_order_release);
    }
}

/* The AP's stamp lies between two of ours, so half the shortest round trip bounds the error. */
static uint64_t measure(struct cpu *cpu)
{
    struct exchange exchange = {0};
    uint64_t error = UINT64_MAX;
    int64_t offset = 0;
    dispatch_start(cpu, "calibrate", answer, &exchange);
    for (unsigned round = 1; round <= ROUNDS; round++) {
        uint64_t sent = hardware_tsc();
        atomic_store_explicit(&exchange.asked, round, memory_order_release);
        watchdog_wait(cpus.boot, &exchange.answered, round);
        uint64_t half_trip = (hardware_tsc() - sent + 1) / 2;
        if (half_trip < error) {
            error = half_trip;
            offset = (int64_t)(exchange.stamp - sent - half_trip);
        }
    }
    dispatch_finish(cpu);
    /* Within the error, TSCs that were reset together are the better guess. */
    cpu->tsc_offset = offset > (int64_t)error || offset < -(int64_t)error ? offset : 0;
    return error;
}

void startup_measure_tsc_offsets(void)
{
    uint64_t widest_error = 0;
    uint64_t widest_offset = 0;
    size_t skewed = 0;
    percpu_set_phase(&cpus.boot->percpu, "calibrate");
    for (size_t i = 1; i < cpus.threads; i++) {
        struct cpu *cpu = cpus.by_topology[i];
        widest_error = larger(widest_error, measure(cpu));
        uint64_t offset = (uint64_t)cpu->tsc_offset;
        widest_offset = larger(widest_offset, smaller(offset, -offset));
        skewed += offset != 0;
    }
    bool invariant =
        processor_leaf(LEAF_POWER_MANAGEMENT, 0).edx & CPUID_80000007_EDX_INVARIANT_TSC;
    log_record("tsc", "invariant=%s skewed=%zu largest=%lu error=%lu", invariant ? "yes" : "no",
               skewed, widest_offset, widest_error);
}
