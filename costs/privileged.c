/* The probes that change the measuring CPU's state, and the harnesses that put it back. */
#include "costs/instructions.h"
#include "costs/probes.h"
#include "costs/working_set.h"
#include "kernel/cpu/paging.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "smp/guests.h"

#define XCR0_UP_TO_AVX512 0xE7
#define SPEC_CTRL_IBRS BIT(0)
#define SPEC_CTRL_SSBD BIT(2)
#define EFER_SYSCALL BIT(0)

/* One CPU measures at a time, in one harness. */
static struct vector_state earlier_vectors;
static struct {
    uint32_t msr;
    uint64_t value;
} earlier_msrs[4];
static size_t changed_msrs;

static uint64_t user_code;
static struct guest guest;
static struct guest_state guest_state;

void privileged_create(void)
{
    user_code = paging_alias_for_user(instructions_user_code);
    guests_create();
}

static void restore_msrs(void)
{
    while (changed_msrs) {
        changed_msrs--;
        hardware_msr_write(earlier_msrs[changed_msrs].msr, earlier_msrs[changed_msrs].value);
    }
}

/* If the CPU refuses, the earlier changes are undone too. */
static bool change_msr(uint32_t msr, uint64_t kept_bits, uint64_t set_bits)
{
    uint64_t value;
    if (!hardware_msr_read(msr, &value) ||
        !hardware_msr_write(msr, (value & kept_bits) | set_bits)) {
        restore_msrs();
        return false;
    }
    earlier_msrs[changed_msrs].msr = msr;
    earlier_msrs[changed_msrs++].value = value;
    return true;
}

static const char *enable_vectors(void)
{
    bool has_xsave = processor_leaf(LEAF_FEATURES, 0).ecx & LEAF_1_ECX_XSAVE;
    uint32_t components = has_xsave ? processor_leaf(LEAF_XSAVE, 0).eax & XCR0_UP_TO_AVX512 : 0;
    earlier_vectors = instructions_enable_vectors(components);
    return NULL;
}

static void restore_vectors(void)
{
    instructions_restore_vectors(earlier_vectors);
}

/* Here there is nothing to do. A process has no MSRs, and says so. */
static const char *reach_msrs(void)
{
    return NULL;
}

static const char *set_ibrs(void)
{
    return change_msr(MSR_SPEC_CTRL, UINT64_MAX, SPEC_CTRL_IBRS) ? NULL : PROBE_REFUSED;
}

/* Clears and sets IBRS in turn, as a kernel does on its way out and in. */
bool privileged_write_spec_ctrl(unsigned count)
{
    uint64_t others = earlier_msrs[0].value & ~SPEC_CTRL_IBRS;
    while (count && hardware_msr_write(MSR_SPEC_CTRL, others | (count & SPEC_CTRL_IBRS)))
        count--;
    return !count;
}

static const char *set_ssbd(void)
{
    return change_msr(MSR_SPEC_CTRL, UINT64_MAX, SPEC_CTRL_SSBD) ? NULL : PROBE_REFUSED;
}

/* SYSCALL and SYSRET make up their segments from STAR, and never look at the GDT. */
static const char *enable_syscall(void)
{
    if (!user_code)
        return "there is no room for a user page";
    uint64_t selectors = (uint64_t)(SELECTOR_DATA | 3) << 48 | (uint64_t)SELECTOR_CODE << 32;
    if (!change_msr(MSR_STAR, 0, selectors) || !change_msr(MSR_SYSCALL_MASK, 0, 0) ||
        !change_msr(MSR_LSTAR, 0, (uintptr_t)instructions_syscall_entry) ||
        !change_msr(MSR_EFER, UINT64_MAX, EFER_SYSCALL))
        return PROBE_REFUSED;
    instructions_load_task_register();
    return NULL;
}

bool privileged_syscall(unsigned count)
{
    instructions_syscalls(count, user_code);
    return true;
}

static const char *open_guest(void)
{
    static _Atomic uint64_t progress;
    guest_state = guest_working(working_set_ring(0), &progress, 1);
    return guests_open(&guest);
}

static void close_guest(void)
{
    guest_close(&guest);
}

/* The guest takes one step, and reads a port. */
bool privileged_vm_exit(unsigned count)
{
    guest_state.timer = UINT32_MAX;
    while (count--) {
        if (guest_enter(&guest, &guest_state) == GUEST_READ)
            guest_state.registers.answer = 1;
    }
    return true;
}

const struct harness vector_harness = {enable_vectors, .end = restore_vectors};
const struct harness msr_harness = {reach_msrs, .end = restore_msrs};
const struct harness spec_ctrl_harness = {set_ibrs, .end = restore_msrs};
const struct harness ssbd_harness = {set_ssbd, .end = restore_msrs};
const struct harness syscall_harness = {enable_syscall, .end = restore_msrs};
const struct harness guest_harness = {open_guest, .end = close_guest};
