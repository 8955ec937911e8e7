/* Builds and loads the GDT and IDT, and turns a #GP on an MSR into a return value. */
#include "kernel/cpu/descriptors.h"

#include "kernel/cpu/percpu.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"
#include "kernel/trap.h"

enum {
    VECTOR_COUNT = 256,
    INTERRUPT_GATE = 0x8E00,
};

struct gate {
    uint16_t offset_low, selector, attributes, offset_middle;
    uint64_t offset_high;
};
_Static_assert(sizeof(struct gate) == 16, "an IDT entry");

/* As the stubs in traps.asm and the CPU leave it. */
struct trap_frame {
    uint64_t vector, error_code;
    const char *instruction;
};

extern const char traps_exception_stubs[], traps_ignore_interrupt[];
extern const char hardware_rdmsr_instruction[], hardware_rdmsr_refused[];
extern const char hardware_wrmsr_instruction[], hardware_wrmsr_refused[];
void traps_load_tables(const struct table_pointer *gdt, const struct table_pointer *idt);

static const uint64_t segments[] = {
    [SELECTOR_CODE / 8] = SEGMENT_CODE,
    [SELECTOR_DATA / 8] = SEGMENT_DATA,
};
static struct gate gates[VECTOR_COUNT];

void descriptors_build(void)
{
    for (size_t vector = 0; vector < VECTOR_COUNT; vector++) {
        uintptr_t handler = (uintptr_t)traps_ignore_interrupt;
        if (vector < EXCEPTION_COUNT)
            handler = (uintptr_t)traps_exception_stubs + vector * EXCEPTION_STUB_SIZE;
        gates[vector] = (struct gate){(uint16_t)handler, SELECTOR_CODE, INTERRUPT_GATE,
                                      (uint16_t)(handler >> 16), handler >> 32};
    }
}

void descriptors_load(void)
{
    traps_load_tables(&(struct table_pointer){sizeof(segments) - 1, segments},
                      &(struct table_pointer){sizeof(gates) - 1, gates});
    /* A broadcast machine check that meets a clear MCE bit shuts the whole machine down. */
    control_write_cr4(control_read_cr4() | CR4_MACHINE_CHECK);
    control_write_cr0(CR0_RUNNING);
}

/* Called by traps.asm. */
void descriptors_on_exception(struct trap_frame *frame)
{
    bool protection_fault = frame->vector == VECTOR_GENERAL_PROTECTION;
    if (protection_fault && frame->instruction == hardware_rdmsr_instruction)
        frame->instruction = hardware_rdmsr_refused;
    else if (protection_fault && frame->instruction == hardware_wrmsr_instruction)
        frame->instruction = hardware_wrmsr_refused;
    else if (frame->vector != VECTOR_NMI && frame->vector != VECTOR_MACHINE_CHECK &&
             percpu_self()->after_fault)
        frame->instruction = percpu_self()->after_fault;
    else
        trap_handle(&(struct trap){(unsigned)frame->vector, frame->error_code,
                                   (uintptr_t)frame->instruction, control_read_cr2()});
}
