/* Intel's mailbox, one in each package, that transfers and checks an update ahead of the load. */
#include "ucode/staging.h"
#include "kernel/cpu/clock.h"
#include "kernel/cpu/paging.h"
#include "kernel/cpu/x86.h"
#include "kernel/log.h"
#include "smp/dispatch.h"

#define CONTROL_ABORT UINT32_C(1)
#define CONTROL_GO (UINT32_C(1) << 31)
#define STATUS_ERROR BIT(2)
#define STATUS_READY BIT(31)
#define REPLY_ERROR BIT(2)
#define REPLY_FINISHED UINT32_MAX

enum {
    REGISTER_CONTROL = 0,
    REGISTER_STATUS = 4,
    REGISTER_WRITE = 8,
    REGISTER_READ = 12,
    REGISTERS_SIZE = 16,

    MESSAGE_KIND = 0x000B8086,
    COMMAND_LOAD = 3,
    HEAD_WORDS = 4,
    CHUNK_LIMIT = 4096,
    POLL_INTERVAL_US = 1000,
    READY_LIMIT_MS = 10000,
};

enum staging_result {
    STAGING_DONE,
    STAGING_UNSUPPORTED,
    STAGING_ERROR,
    STAGING_TIMEOUT,
    STAGING_ENDLESS,
};

static const char *const result_names[] = {"staged", "unsupported", "error", "timeout", "endless"};

static void send_chunk(uint64_t address, struct bytes chunk)
{
    const uint32_t head[HEAD_WORDS] = {MESSAGE_KIND, HEAD_WORDS + (uint32_t)chunk.size / 4,
                                       COMMAND_LOAD, 0};
    for (size_t i = 0; i < HEAD_WORDS; i++)
        hardware_mmio_write(address + REGISTER_WRITE, 4, head[i]);
    for (size_t offset = 0; offset < chunk.size; offset += 4)
        hardware_mmio_write(address + REGISTER_WRITE, 4, bytes_u32(chunk, offset));
    hardware_mmio_write(address + REGISTER_CONTROL, 4, CONTROL_GO);
}

static enum staging_result await_ready(uint64_t address)
{
    uint64_t deadline = clock_deadline_ms(READY_LIMIT_MS);
    for (;;) {
        /* This wait has its own limit, which is longer than the usual time-out. */
        percpu_heartbeat(percpu_self());
        /* As Linux does: nothing says how soon GO clears the READY of the chunk before. */
        clock_delay_us(POLL_INTERVAL_US);
        uint32_t status = hardware_mmio_read(address + REGISTER_STATUS, 4);
        if (status & STATUS_ERROR)
            return STAGING_ERROR;
        if (status & STATUS_READY)
            return STAGING_DONE;
        if (clock_has_passed(deadline))
            return STAGING_TIMEOUT;
    }
}

static uint32_t take_word(uint64_t address)
{
    uint32_t word = hardware_mmio_read(address + REGISTER_READ, 4);
    hardware_mmio_write(address + REGISTER_READ, 4, 0);
    return word;
}

static bool take_reply(uint64_t address, uint32_t *next_offset)
{
    uint32_t kind = take_word(address);
    uint32_t length = take_word(address);
    *next_offset = take_word(address);
    uint32_t flags = take_word(address);
    return kind == MESSAGE_KIND && length == HEAD_WORDS && !(flags & REPLY_ERROR);
}

static enum staging_result transfer(uint64_t address, struct bytes update)
{
    /* The hardware picks each offset and may ask for one again, but not for ever. */
    size_t sent = 0;
    for (uint32_t offset = 0; offset != REPLY_FINISHED;) {
        if (offset >= update.size || offset % 4)
            return STAGING_ERROR;
        struct bytes chunk = bytes_part(update, offset, smaller(CHUNK_LIMIT, update.size - offset));
        sent += chunk.size;
        if (sent > 2 * update.size)
            return STAGING_ENDLESS;
        send_chunk(address, chunk);
        enum staging_result result = await_ready(address);
        if (result != STAGING_DONE)
            return result;
        if (!take_reply(address, &offset))
            return STAGING_ERROR;
    }
    return STAGING_DONE;
}

/* The whole update goes, header included. */
static enum staging_result send_to_mailbox(uint64_t address, struct bytes update)
{
    hardware_mmio_write(address + REGISTER_CONTROL, 4, CONTROL_ABORT);
    enum staging_result result = transfer(address, update);
    if (result != STAGING_DONE)
        hardware_mmio_write(address + REGISTER_CONTROL, 4, CONTROL_ABORT);
    return result;
}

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
    package->result = send_to_mailbox(package->address, package->update);
    package->ticks = hardware_tsc() - start;
}

static bool stage_package(const struct plan *plan, const struct cpu *cpu)
{
    struct package package = {cpu, plan->cpus[cpu->index].copy, .result = STAGING_UNSUPPORTED};
    if (plan->surveys[cpu->index].can_stage)
        dispatch_all("stage", find_mailbox, &package);
    if (package.address && paging_map_device(package.address, REGISTERS_SIZE))
        dispatch_all("stage", send_update, &package);

    const char *outcome = result_names[package.result];
    log_record("stage", "run=%u package=%u outcome=%s ticks=%lu", plan->run.number,
               cpu->topology.package, outcome, package.ticks);
    if (package.result != STAGING_DONE)
        log_warning("stage", "package %u could not stage the update (%s), so it gets a plain load",
                    cpu->topology.package, outcome);
    return package.result == STAGING_DONE;
}

bool staging_run(const struct plan *plan)
{
    bool all_staged = true;
    const struct cpu *previous = NULL;
    for (size_t position = 0; position < cpus.threads; position++) {
        const struct cpu *cpu = cpus.by_topology[position];
        if (!plan->cpus[cpu->index].is_writer ||
            (previous && cpus_share(cpu, previous, LEVEL_PACKAGE)))
            continue;
        all_staged &= stage_package(plan, cpu);
        previous = cpu;
    }
    return all_staged;
}
