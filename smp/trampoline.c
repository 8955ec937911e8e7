/* Copies trampoline.asm to its page, and fills in its arguments. */
#include "smp/trampoline.h"

#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/string.h"

extern const uint8_t trampoline_code[];
extern const uint32_t trampoline_code_size;

static void set_field(uint64_t page, unsigned offset, uint64_t value)
{
    memcpy((void *)(page + offset), &value, sizeof(value));
}

void trampoline_install(uint64_t page, void (*entry)(void), void *stacks, size_t stack_count)
{
    memcpy((void *)page, trampoline_code, trampoline_code_size);
    set_field(page, TRAMPOLINE_CR3, control_read_cr3());
    set_field(page, TRAMPOLINE_CR4,
              CR4_PAE | CR4_MACHINE_CHECK | (control_read_cr4() & CR4_FIVE_LEVELS));
    set_field(page, TRAMPOLINE_ENTRY, (uintptr_t)entry);
    set_field(page, TRAMPOLINE_STACKS, (uintptr_t)stacks);
    set_field(page, TRAMPOLINE_STACK_COUNT, stack_count);
}
