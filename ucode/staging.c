#include "ucode/staging.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/percpu.h"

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

    MESSAGE_KIND = 0x000B8086,
    COMMAND_LOAD = 3,
    HEAD_WORDS = 4,
    CHUNK_LIMIT = 4096,
    READY_LIMIT_MS = 10000,
};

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
        uint32_t status = hardware_mmio_read(address + REGISTER_STATUS, 4);
        if (status & STATUS_ERROR)
            return STAGING_ERROR;
        if (status & STATUS_READY)
            return STAGING_DONE;
        if (clock_has_passed(deadline))
            return STAGING_TIMEOUT;
        hardware_relax();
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

enum staging_result staging_send(uint64_t address, struct bytes update)
{
    hardware_mmio_write(address + REGISTER_CONTROL, 4, CONTROL_ABORT);
    enum staging_result result = transfer(address, update);
    if (result != STAGING_DONE)
        hardware_mmio_write(address + REGISTER_CONTROL, 4, CONTROL_ABORT);
    return result;
}

const char *staging_result_name(enum staging_result result)
{
    static const char *const names[] = {
        [STAGING_DONE] = "staged",     [STAGING_UNSUPPORTED] = "unsupported",
        [STAGING_ERROR] = "error",     [STAGING_TIMEOUT] = "timeout",
        [STAGING_ENDLESS] = "endless",
    };
    return names[result];
}
