/* What the parts of the fake machine share. Only the CPU whose turn it is touches any of it. */
#pragma once

#include "boot/boot_info.h"
#include "tests/fake/machine.h"

#define FAKE_APIC_ADDRESS UINT64_C(0xFEE00000)
#define FAKE_HPET_ADDRESS UINT64_C(0xFED00000)
#define FAKE_STAGING_ADDRESS UINT64_C(0xE0000000) /* a page for each package */
#define FAKE_SCREEN_ADDRESS UINT64_C(0xB8000)
#define FAKE_MAILBOX_ADDRESS (MIB + 512 * KIB)
#define FAKE_FREE_ADDRESS (16 * MIB)
#define FAKE_RAM_SIZE (256 * MIB)
#define FAKE_PORT_COUNT 0x10000

enum fake_state {
    CPU_OFF,
    CPU_AWAITS_SIPI,
    CPU_RUNS,
    CPU_SLEEPS,
    CPU_HALTED,
    CPU_HUNG,
};

struct fake_core {
    uint32_t revision;
    bool updated;
    struct fake_cpu *loader;
    struct fake_cpu *threads;
    unsigned thread_count;
};

struct fake_cpu {
    uint32_t apic_id, package;
    struct fake_core *core;
    uint32_t signature;

    enum fake_state state;
    uint32_t has_turn; /* a futex */
    bool is_queued;
    uint64_t busy_until;
    unsigned clock_reads; /* in a row */
    uint64_t clock_reads_began;

    void *const *percpu;
    const char *phase;
    bool in_window;
    unsigned windows, calls_in_phase;
    unsigned events_done; /* a bit for each quirk */
    bool has_descriptors, fenced, flushed, in_nmi, machine_check_pending;
    uint64_t smis, latched_revision, load_status, decode_configuration;
    uint64_t system_call_msrs[5]; /* from EFER on */
    struct fake_load *last_load;
    struct bytes last_update;

    bool x2apic, apic_enabled, apic_busy, wake_pending, is_waking, in_service, lost_a_sipi;
    bool has_paused, went_astray;
    uint32_t destination;
    uint64_t calls_until_nmi; /* 0 if none is on its way */
    uint64_t init_time;
};

extern struct fake {
    struct fake_machine machine; /* with the defaults filled in */
    struct fake_trace *trace;
    struct fake_cpu cpus[FAKE_CPU_LIMIT]; /* by APIC ID */
    size_t cpu_count;
    struct fake_core cores[FAKE_CPU_LIMIT];
    size_t core_count;
    unsigned thread_shift;
    uint64_t now;
    size_t cpus_in_window;
    uint8_t *ram;
    struct bytes
        updates[FAKE_UPDATE_LIMIT]; /* as they were built, before the kernel could touch them */
} fake;

extern _Thread_local struct fake_cpu *fake_self;

/* machine.c */
_Noreturn void fake_end(enum fake_ending ending);
_Noreturn void fake_break(const char *rule);
struct fake_cpu *fake_find(uint32_t apic_id);
bool fake_quirk_applies(const struct fake_quirk *quirk, const struct fake_cpu *cpu);
const struct fake_quirk *fake_quirk(const struct fake_cpu *cpu, enum fake_quirk_kind kind);
uint64_t fake_quirk_value(const struct fake_cpu *cpu, enum fake_quirk_kind kind, uint64_t usual);

/* turns.c */
_Noreturn void fake_power_on(struct fake_cpu *boot, void (*entry)(void));
void fake_start(struct fake_cpu *cpu, void (*entry)(void));
void fake_wake(struct fake_cpu *cpu);
/* Lets the others run while the caller is busy for so long. */
void fake_spend(uint64_t ticks);
void fake_poll(void);
/* Returns once another CPU has called fake_wake. */
void fake_stop(enum fake_state state);
/* Something has happened that a polling CPU may be waiting for. */
void fake_stir(void);
void fake_maybe_preempt(void);

/* events.c: every call of the seam begins with one of these. Only the second stirs. */
void fake_observe(uint64_t ticks);
void fake_act(uint64_t ticks);

/* microcode.c */
bool fake_load(uint64_t address);
void fake_require_quiet_core(const char *rule);
void fake_require_closed_window(void);

/* apic.c */
bool fake_apic_msr(uint32_t msr, bool write, uint64_t *value);
void fake_apic_register(unsigned offset, bool write, uint32_t *value);
void fake_serve_mailbox(void);
void fake_take_nmi(void);

/* uart.c: false if no UART has that address. */
bool fake_uart_access(uint64_t address, unsigned width, bool write, uint32_t *value);
bool fake_uarts_are_drained(void);

/* staging.c */
void fake_staging_register(uint64_t offset, bool write, uint32_t *value);
bool fake_is_staged(uint32_t package, struct bytes update);

/* memory.c */
void fake_memory_create(void);
void fake_memory_unmap(void);
bool fake_device_is_mapped(uint64_t address);
uint64_t fake_dirty_bytes(uint64_t start, uint64_t size);

/* firmware.c */
void fake_firmware(struct boot_info *info);

/* cpuid.c */
struct fake_features fake_features(void);
