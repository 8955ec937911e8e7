/* What VMX and SVM have in common: choosing between them, and the guest's three programs. */
#include "kernel/guest/guest.h"

#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/guest/guest_layout.h"

#define CPUID_80000001_ECX_SVM BIT(2)
#define VM_CR_SVM_DISABLED BIT(4)
/* IF is set so that a halted guest wakes; no interrupt is ever delivered to it. */
#define FLAGS_AT_START 0x202

#define LIES_AT(type, member, offset) _Static_assert(offsetof(struct type, member) == (offset), "")
LIES_AT(line, next, LINE_NEXT);
LIES_AT(line, value, LINE_VALUE);
LIES_AT(line, scratch, LINE_SCRATCH);
LIES_AT(guest_registers, answer, SAVED_RAX);
LIES_AT(guest_registers, steps_left, SAVED_RCX);
LIES_AT(guest_registers, port, SAVED_RDX);
LIES_AT(guest_registers, line, SAVED_RSI);
LIES_AT(guest_registers, progress, SAVED_RDI);
LIES_AT(guest_registers, checksum, SAVED_R8);
LIES_AT(guest_registers, steps_done, SAVED_R11);
LIES_AT(guest_clock, last_tsc, CLOCK_LAST_TSC);
LIES_AT(guest_clock, longest_gap, CLOCK_LONGEST_GAP);
LIES_AT(guest_clock, batches_left, CLOCK_BATCHES_LEFT);

extern const char guest_code_work[], guest_code_idle[], guest_code_tenant[];

static const char *svm_unavailable(void)
{
    if (!(processor_leaf(LEAF_EXTENDED_FEATURES, 0).ecx & CPUID_80000001_ECX_SVM))
        return "the CPU has no SVM";
    uint64_t control = hardware_msr_value(MSR_VM_CR);
    return control & VM_CR_SVM_DISABLED ? "firmware has locked SVM off; turn it on in its setup"
                                        : NULL;
}

const char *guest_open(struct guest *guest)
{
    enum vendor vendor = processor_vendor();
    bool svm = vendor == VENDOR_AMD || vendor == VENDOR_HYGON;
    guest->ops = svm ? &svm_ops : &vmx_ops;
    guest->support = (struct vmx_support){.has_vpid = svm};
    const char *why_not = svm ? svm_unavailable() : vmx_enable(&guest->support);
    if (!why_not)
        why_not = guest->ops->open(guest);
    guest->is_open = !why_not;
    return why_not;
}

void guest_close(struct guest *guest)
{
    if (atomic_exchange(&guest->is_open, false))
        guest->ops->close(guest);
}

struct guest_state guest_working(const struct line *ring, _Atomic uint64_t *progress,
                                 uint32_t first_slice)
{
    return (struct guest_state){
        .registers = {.answer = first_slice,
                      .port = GUEST_PORT,
                      .line = ring,
                      .progress = progress},
        .instruction = (uintptr_t)guest_code_work,
        .flags = FLAGS_AT_START,
    };
}

struct guest_state guest_idle(void)
{
    return (struct guest_state){.instruction = (uintptr_t)guest_code_idle, .flags = FLAGS_AT_START};
}

struct guest_state guest_tenant(const struct line *ring, struct guest_clock *clock)
{
    return (struct guest_state){
        .registers = {.line = ring, .progress = &clock->progress},
        .instruction = (uintptr_t)guest_code_tenant,
        .flags = FLAGS_AT_START,
    };
}
