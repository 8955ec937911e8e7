#include "ucode/run_stage.h"

#include "kernel/cpu/paging.h"
#include "kernel/cpu/x86.h"
#include "kernel/log.h"
#include "smp/dispatch.h"
#include "ucode/staging.h"

struct package {
    const struct cpu *cpu;
    struct bytes update;
    uint64_t address;
    enum staging_result result;
    uint64_t ticks;
};

static void find_mailbox(struct cpu *self, void *context)
{
    struct package *package = context;
    if (self == package->cpu)
        hardware_msr_read(MSR_MCU_STAGING_ADDRESS, &package->address);
}

static void send_update(struct cpu *self, void *context)
{
    struct package *package = context;
    if (self != package->cpu)
        return;
    uint64_t start = hardware_tsc();
    package->result = staging_send(package->address, package->update);
    package->ticks = hardware_tsc() - start;
}

static bool stage_package(const struct run *run, const struct cpu *cpu)
{
    struct package package = {cpu, run->parts[cpu->index].copy, .result = STAGING_UNSUPPORTED};
    if (run->surveys[cpu->index].can_stage)
        dispatch_all(PHASE_STAGE, find_mailbox, &package);
    if (package.address && paging_map_device(package.address, STAGING_REGISTERS_SIZE))
        dispatch_all(PHASE_STAGE, send_update, &package);

    const char *outcome = staging_result_name(package.result);
    log_record("stage", "run=%u package=%u outcome=%s ticks=%lu", run->number,
               cpu->topology.package, outcome, package.ticks);
    if (package.result != STAGING_DONE)
        log_warning("stage", "package %u could not stage the update (%s), so it gets a plain load",
                    cpu->topology.package, outcome);
    return package.result == STAGING_DONE;
}

void run_stage(struct run *run)
{
    bool all_staged = true;
    const struct cpu *previous = NULL;
    for (size_t position = 0; position < cpus.threads; position++) {
        const struct cpu *cpu = cpus.by_topology[position];
        if (!run->parts[cpu->index].is_writer ||
            (previous && cpus_share(cpu, previous, LEVEL_PACKAGE)))
            continue;
        all_staged &= stage_package(run, cpu);
        previous = cpu;
    }
    run->staged = all_staged;
}
