/* Puts APs to sleep, or into guests, as they are on a working host. */
#include "smp/states.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/ending.h"
#include "kernel/guest/guest_layout.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"
#include "kernel/reporter.h"
#include "smp/apic.h"
#include "smp/dispatch.h"
#include "smp/guests.h"
#include "smp/numa.h"

#define CPUID_1_ECX_MONITOR BIT(3)
#define CPUID_5_ECX_ENUMERATES BIT(0)
#define USE_HLT UINT32_MAX

enum {
    WARM_UP_MS = 20,
    DEEPEST_C_STATE = 7,
    /* 64 KiB: more than any L1D, and less than any L2. */
    RING_LINES = 1024,
    BATCHES_PER_LAP = RING_LINES / TENANT_BATCH_STEPS,
    STEPS_PER_HEARTBEAT = 1 << 16,
};

/* One for each CPU. */
static struct ap {
    CACHE_ALIGNED uint32_t mwait_hint;
    const char *unavailable; /* why it cannot run a guest */
    struct line *ring;
    struct guest guest;
    struct guest_state tenant;
    struct guest_clock clock;
} * aps;

/* The deepest hints of Linux's intel_idle.c for servers, which need not be the last sub-state. */
static const struct {
    uint8_t model, hint;
} server_hints[] = {
    {0x2D, 0x30},                             /* Sandy Bridge */
    {0x3F, 0x20}, {0x4F, 0x20}, {0x56, 0x20}, /* Haswell, Broadwell */
    {0x55, 0x20}, {0x6A, 0x20}, {0x6C, 0x20}, /* Skylake to Ice Lake */
    {0x8F, 0x20}, {0xCF, 0x20},               /* Sapphire and Emerald Rapids */
    {0x5F, 0x20}, {0x86, 0x20}, {0xB6, 0x22}, /* Denverton, Snow Ridge, Grand Ridge */
    {0xAF, 0x23}, {0xDD, 0x23},               /* Sierra and Clearwater Forest */
};

/* Leaf 5 counts sub-states, but their numbers may have gaps. */
static uint32_t hint_for(unsigned c_state, uint32_t sub_states)
{
    uint32_t signature = processor_leaf(LEAF_FEATURES, 0).eax;
    for (size_t i = 0; processor_family(signature) == 6 && i < COUNT_OF(server_hints); i++) {
        if (server_hints[i].model == processor_model(signature) &&
            bit_field(server_hints[i].hint, 7, 4) == c_state - 1)
            return server_hints[i].hint;
    }
    return (c_state - 1) << 4 | (sub_states - 1);
}

/* Leaf 5 has a nibble of EDX for each C-state. */
static uint32_t deepest_mwait_hint(void)
{
    /* AMD's MWAIT reaches only C1, and HLT the deep state (amd_cpuidle_init in Xen). */
    enum vendor vendor = processor_vendor();
    if (vendor == VENDOR_AMD || vendor == VENDOR_HYGON)
        return USE_HLT;
    struct cpuid leaf = processor_leaf(LEAF_MWAIT, 0);
    if (!(processor_leaf(LEAF_FEATURES, 0).ecx & CPUID_1_ECX_MONITOR) ||
        !(leaf.ecx & CPUID_5_ECX_ENUMERATES))
        return USE_HLT;
    /* A TSC that is not invariant may stop below C1, and this CPU's stamps would be void. */
    bool invariant =
        processor_leaf(LEAF_POWER_MANAGEMENT, 0).edx & CPUID_80000007_EDX_INVARIANT_TSC;
    for (unsigned c_state = invariant ? DEEPEST_C_STATE : 1; c_state; c_state--) {
        uint32_t sub_states = bit_field(leaf.edx, 4 * c_state + 3, 4 * c_state);
        if (sub_states)
            return hint_for(c_state, sub_states);
    }
    return USE_HLT;
}

/* For every run, since an update may change what CPUID offers. */
static void choose_sleep(struct cpu *self)
{
    aps[self->index].mwait_hint = deepest_mwait_hint();
}

static void sleep(struct cpu *self)
{
    uint32_t hint = aps[self->index].mwait_hint;
    if (hint == USE_HLT)
        hardware_sleep();
    else
        hardware_mwait(hint);
    apic_acknowledge(self);
}

const char *states_sleep_name(void)
{
    static char name[16];
    uint32_t hint = aps[cpus.by_topology[1]->index].mwait_hint;
    text_format(name, sizeof(name), "mwait-0x%02x", hint);
    return hint == USE_HLT ? "hlt" : name;
}

static enum guest_exit enter_tenant(struct ap *ap)
{
    ap->tenant.timer = UINT32_MAX;
    return guest_enter(&ap->guest, &ap->tenant);
}

static void run_batches(struct ap *ap, uint64_t batches)
{
    ap->clock.batches_left = batches;
    while (enter_tenant(ap) != GUEST_READ)
        continue;
}

static void refuse_guest(const struct cpu *cpu)
{
    log_cpu_error("no-guest", cpu->percpu.apic_id, "guest",
                  "state=guest cannot run a guest on CPU %u: %s", cpu->percpu.apic_id,
                  aps[cpu->index].unavailable);
}

static void start_guest(struct cpu *self)
{
    struct ap *ap = &aps[self->index];
    ap->unavailable = guests_open(&ap->guest);
    if (ap->unavailable) {
        reporter_claim();
        refuse_guest(self);
        ending_abort();
    }
    /* One lap shows that the guest runs, and warms its caches and TLB. */
    ap->tenant = guest_tenant(ap->ring, &ap->clock);
    run_batches(ap, BATCHES_PER_LAP);
    ap->clock = (struct guest_clock){.last_tsc = hardware_tsc(), .batches_left = UINT64_MAX};
}

static void run_guest(struct cpu *self)
{
    enter_tenant(&aps[self->index]);
}

/* The guest's next reading of the TSC shows it the gap. */
static void resume_guest(struct cpu *self)
{
    run_batches(&aps[self->index], BATCHES_PER_LAP);
}

static void check_guest(struct cpu *self, void *all_stamps)
{
    struct stamps *stamps = (struct stamps *)all_stamps + self->index;
    struct ap *ap = &aps[self->index];
    guest_close(&ap->guest);
    const struct guest_registers *registers = &ap->tenant.registers;
    const struct line *line = ap->ring;
    uint64_t checksum[3] = {0};
    for (uint64_t left = registers->steps_done; left; left -= smaller(left, STEPS_PER_HEARTBEAT)) {
        line = guest_expect_steps(line, smaller(left, STEPS_PER_HEARTBEAT), checksum);
        percpu_heartbeat(&self->percpu);
    }
    stamps->stolen = ap->clock.longest_gap;
    stamps->guest_failed =
        line != registers->line || memcmp(checksum, registers->checksum, sizeof(checksum)) != 0;
}

static void try_guest(struct cpu *self, void *context)
{
    (void)context;
    struct ap *ap = &aps[self->index];
    guest_link_ring(ap->ring, RING_LINES, self->percpu.apic_id + 1);
    ap->unavailable = guests_open(&ap->guest);
    guest_close(&ap->guest);
}

static void prepare_guests(void)
{
    size_t size = RING_LINES * sizeof(struct line);
    const struct numa_block *rings = numa_allocate(size, size, "the guests");
    for (size_t i = 0; i < cpus.count; i++)
        aps[i].ring = (struct line *)rings[i].data;
    guests_create();
    dispatch_all("guest", try_guest, NULL);
    for (size_t i = 0; i < cpus.count; i++) {
        if (aps[i].unavailable) {
            refuse_guest(&cpus.all[i]);
            return;
        }
    }
}

void states_prepare(enum state state)
{
    if (state == STATE_SPIN)
        return;
    aps = cpus_allocate(sizeof(*aps));
    if (state == STATE_GUEST)
        prepare_guests();
    if (cpus.threads == 1)
        log_note("no-effect", "state= has no effect, since there is no AP");
}

const struct ap_state *states_hooks(enum state state)
{
    static const struct ap_state rows[] = {
        [STATE_IDLE] = {"wake", choose_sleep, .wait = sleep},
        [STATE_GUEST] = {"vm-exit", start_guest, run_guest, resume_guest, check_guest},
    };
    return state == STATE_SPIN ? NULL : &rows[state];
}

static void stay_busy(struct cpu *self, void *context)
{
    (void)context;
    for (uint64_t end = clock_deadline_ms(WARM_UP_MS); !clock_has_passed(end); hardware_relax())
        percpu_heartbeat(&self->percpu);
}

void states_warm_up(void)
{
    if (cpus.boot->counts_cycles)
        dispatch_all("prepare", stay_busy, NULL);
}
