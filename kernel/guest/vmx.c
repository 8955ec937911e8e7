/* Enters and leaves VMX operation, and runs the guest until its next exit. */
#include "kernel/cpu/descriptors.h"
#include "kernel/ending.h"
#include "kernel/guest/guest.h"
#include "kernel/guest/guest_layout.h"
#include "kernel/guest/vmcs.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/reporter.h"
#include "kernel/trap.h"

#define CR4_VMX BIT(13)

/* An instruction that takes the physical address of a VMX page; `accepted` says how it went. */
#define ON_PAGE(instruction, page, accepted)                                                       \
    __asm__ volatile(instruction " %1" : "=@cca"(accepted) : "m"(page) : "memory")

enum {
    REASON_EXCEPTION = 0,
    REASON_INTERRUPT = 1,
    REASON_PORT = 30,
    REASON_MACHINE_CHECK_ON_ENTRY = 41,
    REASON_TIMER = 52,

    ACTIVITY_RUNNING = 0,
    INVVPID_ALL_CONTEXTS = 2,
};

extern const char guest_code_exit[];
/* False if VMLAUNCH or VMRESUME itself fails. */
bool guest_code_enter(struct guest_registers *registers, bool is_launched);

static uint64_t with_fixed(uint64_t value, struct fixed_bits bits)
{
    return (value | bits.ones) & bits.allowed;
}

static void *fresh_page(const struct guest *guest, unsigned number)
{
    uint32_t *page = memset(guest->pages[number], 0, PAGE_SIZE);
    *page = guest->support.revision;
    return page;
}

static bool load_vmcs(const struct guest *guest)
{
    void *vmcs = fresh_page(guest, 1);
    bool cleared, loaded;
    ON_PAGE("vmclear", vmcs, cleared);
    ON_PAGE("vmptrld", vmcs, loaded);
    return cleared && loaded && vmcs_fill(&guest->support, guest_code_exit);
}

/* VMXON and VMXOFF both leave tagged translations as they are. */
static void flush_tagged_tlb(void)
{
    const struct {
        uint64_t vpid, address;
    } all = {0};
    __asm__ volatile("invvpid %0, %1" : : "m"(all), "r"((uint64_t)INVVPID_ALL_CONTEXTS) : "cc");
}

/* An exit leaves the limits of the GDT and IDT at their largest. This resets them, and CR0. */
static void restore_registers(const struct guest *guest)
{
    control_write_cr4(guest->earlier_cr4);
    control_write_cr8(0);
    descriptors_load();
}

static void vmx_close(struct guest *guest)
{
    void *vmcs = guest->pages[1];
    __asm__ volatile("vmclear %0; vmxoff" : : "m"(vmcs) : "cc", "memory");
    restore_registers(guest);
}

static const char *vmx_open(struct guest *guest)
{
    guest->earlier_cr4 = control_read_cr4();
    control_write_cr0(with_fixed(control_read_cr0(), guest->support.cr0));
    control_write_cr4(with_fixed(guest->earlier_cr4 | CR4_VMX, guest->support.cr4));

    void *region = fresh_page(guest, 0);
    bool entered;
    ON_PAGE("vmxon", region, entered);
    if (!entered) {
        restore_registers(guest);
        return "the CPU refuses VMXON";
    }
    guest->is_launched = false;
    if (!load_vmcs(guest)) {
        vmx_close(guest);
        return "the CPU refuses the VMCS";
    }
    if (guest->support.has_vpid)
        flush_tagged_tlb();
    control_write_cr8(GUEST_TASK_PRIORITY);
    return NULL;
}

static _Noreturn void fail(bool entered)
{
    reporter_claim();
    uint32_t apic_id = percpu_self()->apic_id;
    if (entered)
        log_cpu_error("guest", apic_id, "guest",
                      "CPU %u left the guest unexpectedly: exit reason 0x%lx, qualification 0x%lx, "
                      "event 0x%lx, at address 0x%lx",
                      apic_id, vmcs_read(VMCS_EXIT_REASON), vmcs_read(VMCS_EXIT_QUALIFICATION),
                      vmcs_read(VMCS_EXIT_EVENT), vmcs_read(VMCS_GUEST_RIP));
    else
        log_cpu_error("guest", apic_id, "guest",
                      "CPU %u could not enter the guest: VM-instruction error %lu", apic_id,
                      vmcs_read(VMCS_INSTRUCTION_ERROR));
    ending_abort();
}

static unsigned exit_vector(void)
{
    return bit_field(vmcs_read(VMCS_EXIT_EVENT), 7, 0);
}

/* An NMI or a machine check is reported as it would be outside a guest. */
static _Noreturn void fail_on_exit(uint64_t reason, const struct guest_state *state)
{
    unsigned vector = reason == REASON_EXCEPTION ? exit_vector() : 0;
    if (bit_field(reason, 15, 0) == REASON_MACHINE_CHECK_ON_ENTRY)
        vector = VECTOR_MACHINE_CHECK;
    if (vector == VECTOR_NMI || vector == VECTOR_MACHINE_CHECK)
        trap_handle(&(struct trap){.vector = vector, .instruction = state->instruction});
    trap_if_machine_check(state->instruction);
    fail(true);
}

static enum guest_exit vmx_enter(struct guest *guest, struct guest_state *state)
{
    vmcs_write(VMCS_GUEST_RIP, state->instruction);
    vmcs_write(VMCS_GUEST_RFLAGS, state->flags);
    vmcs_write(VMCS_GUEST_ACTIVITY, ACTIVITY_RUNNING);
    /* Some CPUs mishandle a timer that starts at exactly 1. */
    if (guest->support.has_timer)
        vmcs_write(VMCS_GUEST_TIMER, state->timer == 1 ? 2 : state->timer);

    if (!guest_code_enter(&state->registers, guest->is_launched))
        fail(false);
    guest->is_launched = true;

    state->instruction = vmcs_read(VMCS_GUEST_RIP);
    state->flags = vmcs_read(VMCS_GUEST_RFLAGS);
    if (guest->support.has_timer)
        state->timer = (uint32_t)vmcs_read(VMCS_GUEST_TIMER);

    uint64_t reason = vmcs_read(VMCS_EXIT_REASON);
    switch (reason) {
    case REASON_PORT:
        state->instruction += vmcs_read(VMCS_EXIT_INSTRUCTION_LENGTH);
        return GUEST_READ;
    case REASON_TIMER:
        return GUEST_TIMER;
    case REASON_INTERRUPT:
        guest->apic->acknowledge();
        return exit_vector() == GUEST_KICK_VECTOR ? GUEST_KICKED : GUEST_INTERRUPTED;
    default:
        fail_on_exit(reason, state);
    }
}

const struct guest_ops vmx_ops = {vmx_open, vmx_close, vmx_enter};
