/*
 * The fake machine's side of VMX and SVM; the real guest is tested in Bochs. Its
 * preemption timer counts half as fast as it claims. Each counter runs at a fixed multiple of the
 * clock.
 */
#include "tests/fake/guest.h"

#include "kernel/guest/guest.h"
#include "kernel/guest/guest_layout.h"
#include "tests/fake/state.h"

#define LEAF_1_ECX_VMX BIT(5)
#define EXTENDED_ECX_SVM BIT(2)
#define FOUR_COUNTERS_OF_VERSION_1 0x07300401
#define ANY_CONTROLS UINT64_C(0xFFFFFFFF00000000)

enum {
    FEATURE_CONTROL = 0x3A,
    LOCKED_WITH_VMX = 5,
    COUNTERS = 0xC1,
    SELECTS = 0x186,
    COUNTER_COUNT = 4,
    EVENT_CODE_INSTRUCTIONS = 0xC0,
    VMX_FIRST = 0x480,
    VMX_LAST = 0x490,
    APIC_COMMAND = 0x830,

    TICKS_PER_COUNT = 2,
    STEPS_PER_TURN = 32,
    STEP_TICKS = 20000, /* far slower than a real one, so that a boot takes few turns */
    EXIT_TICKS = 30000,
    KICK_TICKS = 100000,
    NAP_TICKS = STEPS_PER_TURN * STEP_TICKS,
};

static struct {
    const struct guest *guest;
    bool kicked;
    unsigned entries;
    uint64_t selects[COUNTER_COUNT];
} threads[FAKE_CPU_LIMIT];

struct fake_vmx_hang fake_vmx_hang;

#define SELF threads[fake_self - fake.cpus]

void fake_vmx_cpuid(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 1)
        answer->ecx |= LEAF_1_ECX_VMX;
    if (leaf == 0x80000001 && fake.machine.amd)
        answer->ecx |= EXTENDED_ECX_SVM;
    if (leaf == 0xA)
        answer->eax = FOUR_COUNTERS_OF_VERSION_1;
}

static bool send(uint64_t command)
{
    size_t target = (size_t)(fake_find(command >> 32) - fake.cpus);
    if (bit_field(command, 10, 0) != GUEST_KICK_VECTOR)
        return false;
    if (threads[target].kicked)
        fake_break("a kick on top of another, which is lost");
    fake_spend(KICK_TICKS);
    threads[target].kicked = true;
    return true;
}

bool fake_vmx_msr(uint32_t msr, bool write, uint64_t *value)
{
    if (msr == APIC_COMMAND)
        return send(*value);
    if (msr - SELECTS < COUNTER_COUNT && write)
        SELF.selects[msr - SELECTS] = *value;
    else if (msr - SELECTS < COUNTER_COUNT)
        *value = SELF.selects[msr - SELECTS];
    else if (msr - COUNTERS < COUNTER_COUNT)
        *value = fake.now << ((uint8_t)SELF.selects[msr - COUNTERS] == EVENT_CODE_INSTRUCTIONS);
    else if (msr >= VMX_FIRST && msr <= VMX_LAST)
        *value = ANY_CONTROLS;
    else if (msr == FEATURE_CONTROL && !write)
        *value = LOCKED_WITH_VMX;
    else
        return false;
    return true;
}

const char guest_code_work[1], guest_code_idle[1], guest_code_tenant[1];

static const char *open_guest(struct guest *guest)
{
    fake_require_quiet_core("an MSR access beside a loading sibling");
    if (!guest->pages)
        fake_break("a guest without pages");
    SELF.guest = guest;
    fake.trace->open_guests++;
    return NULL;
}

static void close_guest(struct guest *guest)
{
    if (SELF.guest != guest)
        fake_break("leaving VMX operation for another CPU");
    fake.trace->open_guests--;
}

static uint64_t rotate(uint64_t value, unsigned bits)
{
    return value << bits | value >> (64 - bits);
}

static void take_step(struct guest_registers *registers)
{
    uint64_t *sums = registers->checksum;
    if (!registers->steps_left) {
        registers->steps_left = registers->answer;
        sums[2] ^= registers->answer;
    }
    sums[0] = rotate(sums[0] + registers->line->value, ROTATE_FIRST);
    sums[1] = rotate(sums[1] ^ sums[0], ROTATE_SECOND);
    sums[2] = rotate(sums[2] + sums[1], ROTATE_THIRD);
    registers->line = registers->line->next;
    registers->steps_left--;
    *registers->progress = ++registers->steps_done;
}

static void spend(struct guest_state *state, uint64_t ticks)
{
    state->timer -= (uint32_t)smaller(state->timer, ticks / TICKS_PER_COUNT);
    fake_act(0);
    fake_spend(ticks);
}

static enum guest_exit run(struct guest_state *state)
{
    for (;;) {
        if (SELF.kicked) {
            SELF.kicked = false;
            return GUEST_KICKED;
        }
        if (!state->timer)
            return GUEST_TIMER;
        if (state->instruction != (uintptr_t)guest_code_work) {
            spend(state, NAP_TICKS);
            continue;
        }
        uint64_t most = smaller(NAP_TICKS, (uint64_t)state->timer * TICKS_PER_COUNT);
        uint64_t ticks = 0;
        do {
            take_step(&state->registers);
            ticks += STEP_TICKS;
        } while (state->registers.steps_left && ticks < most);
        spend(state, ticks);
        if (!state->registers.steps_left)
            return GUEST_READ;
    }
}

static void run_tenant_batch(struct guest_registers *registers, struct guest_clock *clock)
{
    registers->steps_left = TENANT_BATCH_STEPS;
    while (registers->steps_left)
        take_step(registers);
    uint64_t now = hardware_tsc();
    clock->longest_gap = larger(clock->longest_gap, now - clock->last_tsc);
    clock->last_tsc = now;
}

/* With no end to its work, it only pretends to run until the interrupt, which saves many turns. */
static enum guest_exit run_tenant(struct guest *guest, struct guest_registers *registers)
{
    struct guest_clock *clock = (struct guest_clock *)registers->progress;
    fake_require_quiet_core("a guest beside a loading sibling");
    if (fake_self->core->updated && fake_quirk(fake_self, QUIRK_CORRUPTS_GUEST))
        registers->checksum[1]++;
    if (clock->batches_left > UINT32_MAX) {
        run_tenant_batch(registers, clock);
        hardware_sleep();
        clock->last_tsc = hardware_tsc();
        guest->apic->acknowledge();
        return GUEST_INTERRUPTED;
    }
    for (; clock->batches_left; clock->batches_left--)
        run_tenant_batch(registers, clock);
    return GUEST_READ;
}

static enum guest_exit enter_guest(struct guest *guest, struct guest_state *state)
{
    if (!guest->is_open)
        fake_break("a VM entry outside VMX operation");
    if (++SELF.entries == fake_vmx_hang.entry && fake_self->apic_id == fake_vmx_hang.apic_id)
        fake_stop(CPU_HUNG);
    if (state->instruction == (uintptr_t)guest_code_tenant)
        return run_tenant(guest, &state->registers);
    enum guest_exit exit = run(state);
    fake_act(0);
    fake_spend(EXIT_TICKS);
    return exit;
}

const struct guest_ops vmx_ops = {open_guest, close_guest, enter_guest};
const struct guest_ops svm_ops = {open_guest, close_guest, enter_guest};
