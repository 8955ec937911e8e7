/* Runs the guest under AMD's SVM. The VMCB is as in the AMD manual, volume 2, appendix B. */
#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/percpu.h"
#include "kernel/cpu/x86.h"
#include "kernel/ending.h"
#include "kernel/guest/guest.h"
#include "kernel/guest/guest_layout.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/reporter.h"
#include "kernel/trap.h"

#define EFER_SVM BIT(12)
#define INTERCEPT_INTERRUPT BIT(0)
#define INTERCEPT_NMI BIT(1)
#define INTERCEPT_PORTS BIT(27)
#define INTERCEPT_SHUTDOWN BIT(31)
#define INTERCEPT_VMRUN BIT(32)
/* The host's IF and task priority govern real interrupts, not the guest's. */
#define VIRTUAL_INTERRUPT_MASKING BIT(24)

enum {
    PAGE_VMCB,
    PAGE_HOST_STATE,
    PAGE_PORT_MAP,
    PORT_MAP_PAGES = 3,

    ATTRIBUTES_CODE = 0xA9B,
    ATTRIBUTES_DATA = 0xC93,
    GUEST_ASID = 1,
    FLUSH_WHOLE_TLB = 1,

    EXIT_EXCEPTION = 0x40,
    EXIT_INTERRUPT = 0x60,
    EXIT_PORT = 0x7B,
};
_Static_assert(PAGE_PORT_MAP + PORT_MAP_PAGES <= GUEST_PAGES, "the guest's pages");

struct segment {
    uint16_t selector, attributes;
    uint32_t limit;
    uint64_t base;
};

struct __attribute__((packed)) vmcb {
    uint8_t unused_0[0x08];
    uint32_t exception_intercepts;
    uint64_t intercepts;
    uint8_t unused_1[0x40 - 0x14];
    uint64_t port_map, msr_map, tsc_offset;
    uint32_t asid, tlb_control;
    uint64_t interrupt_control, interrupt_shadow, exit_code, exit_information[2];
    uint8_t unused_2[0x400 - 0x88];
    struct segment es, cs, ss, ds;
    uint8_t unused_3[0x4D0 - 0x440];
    uint64_t efer;
    uint8_t unused_4[0x548 - 0x4D8];
    uint64_t cr4, cr3, cr0, dr7, dr6, rflags, rip;
    uint8_t unused_5[0x5F8 - 0x580];
    uint64_t rax;
};
_Static_assert(offsetof(struct vmcb, exit_code) == 0x70, "the control area");
_Static_assert(offsetof(struct vmcb, rax) == VMCB_RAX, "the state save area");

void guest_code_vmrun(struct guest_registers *registers, struct vmcb *vmcb);

static void svm_close(struct guest *guest)
{
    (void)guest;
    uint64_t efer = hardware_msr_value(MSR_EFER);
    hardware_msr_write(MSR_EFER, efer & ~EFER_SVM);
    control_write_cr8(0);
}

static const char *svm_open(struct guest *guest)
{
    uint64_t efer = hardware_msr_value(MSR_EFER);
    if (!hardware_msr_write(MSR_VM_HSAVE_PA, (uintptr_t)guest->pages[PAGE_HOST_STATE]) ||
        !hardware_msr_write(MSR_EFER, efer | EFER_SVM))
        return "the CPU refuses to turn SVM on";

    /* Every port access exits, so none reaches a device. */
    void *port_map = memset(guest->pages + PAGE_PORT_MAP, 0xFF, PORT_MAP_PAGES * PAGE_SIZE);
    struct vmcb *vmcb = memset(guest->pages[PAGE_VMCB], 0, PAGE_SIZE);
    vmcb->exception_intercepts = UINT32_MAX;
    vmcb->intercepts = INTERCEPT_INTERRUPT | INTERCEPT_NMI | INTERCEPT_PORTS | INTERCEPT_SHUTDOWN |
                       INTERCEPT_VMRUN;
    vmcb->port_map = (uintptr_t)port_map;
    vmcb->asid = GUEST_ASID;
    vmcb->tlb_control = FLUSH_WHOLE_TLB;
    vmcb->interrupt_control = VIRTUAL_INTERRUPT_MASKING;
    vmcb->cs = (struct segment){SELECTOR_CODE, ATTRIBUTES_CODE, UINT32_MAX, 0};
    vmcb->es = vmcb->ss = vmcb->ds =
        (struct segment){SELECTOR_DATA, ATTRIBUTES_DATA, UINT32_MAX, 0};
    vmcb->efer = efer | EFER_SVM;
    vmcb->cr0 = control_read_cr0();
    vmcb->cr3 = control_read_cr3();
    vmcb->cr4 = control_read_cr4();
    vmcb->dr7 = DR7_AT_RESET;
    control_write_cr8(GUEST_TASK_PRIORITY);
    return NULL;
}

/* After an NMI, its handler has run by now. An intercepted machine check reaches none by itself. */
static _Noreturn void fail(const struct vmcb *vmcb)
{
    if (vmcb->exit_code == EXIT_EXCEPTION + VECTOR_MACHINE_CHECK)
        trap_handle(&(struct trap){.vector = VECTOR_MACHINE_CHECK, .instruction = vmcb->rip});
    trap_if_machine_check(vmcb->rip);
    reporter_claim();
    uint32_t apic_id = percpu_self()->apic_id;
    log_cpu_error("guest", apic_id, "guest",
                  "CPU %u left the guest unexpectedly: SVM exit code 0x%lx, information 0x%lx, at "
                  "address 0x%lx",
                  apic_id, vmcb->exit_code, vmcb->exit_information[0], vmcb->rip);
    ending_abort();
}

static enum guest_exit svm_enter(struct guest *guest, struct guest_state *state)
{
    struct vmcb *vmcb = (struct vmcb *)guest->pages[PAGE_VMCB];
    vmcb->rip = state->instruction;
    vmcb->rflags = state->flags;
    guest_code_vmrun(&state->registers, vmcb);
    vmcb->tlb_control = 0;
    state->instruction = vmcb->rip;
    state->flags = vmcb->rflags;

    if (vmcb->exit_code == EXIT_PORT) {
        state->instruction = vmcb->exit_information[1];
        return GUEST_READ;
    }
    if (vmcb->exit_code != EXIT_INTERRUPT)
        fail(vmcb);
    /* Unlike VMX, SVM leaves the interrupt pending, for the host to take. */
    __asm__ volatile("sti; nop; cli" : : : "memory");
    bool kicked = guest->apic->is_in_service(GUEST_KICK_VECTOR);
    guest->apic->acknowledge();
    return kicked ? GUEST_KICKED : GUEST_INTERRUPTED;
}

const struct guest_ops svm_ops = {svm_open, svm_close, svm_enter};
