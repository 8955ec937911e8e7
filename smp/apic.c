/* Enables the local APIC and sends IPIs, by MMIO or by the x2APIC MSRs. */
#include "smp/apic.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/paging.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"

#define BASE_X2APIC BIT(10)
#define BASE_ENABLED BIT(11)
#define BASE_ADDRESS UINT64_C(0x000FFFFFFFFFF000)
#define CPUID_1_ECX_X2APIC BIT(21)

enum {
    REGISTER_ID = 0x20,
    REGISTER_TASK_PRIORITY = 0x80,
    REGISTER_END_OF_INTERRUPT = 0xB0,
    REGISTER_SPURIOUS = 0xF0,
    REGISTER_IN_SERVICE = 0x100,
    REGISTER_COMMAND = 0x300,
    REGISTER_DESTINATION = 0x310,

    SPURIOUS_ENABLE_WITH_VECTOR = 0x1FF,
    COMMAND_BUSY = 0x1000,
    BUSY_LIMIT_MS = 100,
};

static uint64_t address;
static bool x2apic_wanted;

static uint32_t read_register(bool x2apic, unsigned offset)
{
    if (!x2apic)
        return hardware_mmio_read(address + offset, 4);
    return (uint32_t)hardware_msr_value(MSR_X2APIC + offset / 16);
}

static void write_register(bool x2apic, unsigned offset, uint32_t value)
{
    if (x2apic)
        hardware_msr_write(MSR_X2APIC + offset / 16, value);
    else
        hardware_mmio_write(address + offset, 4, value);
}

bool apic_prepare(bool want_x2apic)
{
    uint64_t base;
    if (!hardware_msr_read(MSR_APIC_BASE, &base))
        return false;
    /* The MSR is what the CPU decodes, whatever firmware's tables say. */
    address = base & BASE_ADDRESS;
    x2apic_wanted = base & BASE_X2APIC ||
                    (want_x2apic && processor_leaf(LEAF_FEATURES, 0).ecx & CPUID_1_ECX_X2APIC);
    return paging_map_device(address, PAGE_SIZE) || x2apic_wanted;
}

uint64_t apic_address(void)
{
    return address;
}

uint32_t apic_start(bool *x2apic)
{
    uint64_t base = hardware_msr_value(MSR_APIC_BASE);
    /* x2APIC mode is entered only from xAPIC mode, and never left: it may be locked on. */
    *x2apic = base & BASE_X2APIC;
    uint64_t enabled = (base & ~BASE_ADDRESS) | address | BASE_ENABLED;
    if (!*x2apic && base != enabled)
        hardware_msr_write(MSR_APIC_BASE, enabled);
    if (!*x2apic && x2apic_wanted)
        *x2apic = hardware_msr_write(MSR_APIC_BASE, enabled | BASE_X2APIC);

    write_register(*x2apic, REGISTER_SPURIOUS, SPURIOUS_ENABLE_WITH_VECTOR);
    write_register(*x2apic, REGISTER_TASK_PRIORITY, 0);

    /* Not from CPUID: some AMD firmware renumbers the APICs. */
    return read_register(*x2apic, REGISTER_ID) >> (*x2apic ? 0 : 24);
}

static bool is_busy(void)
{
    return hardware_mmio_read(address + REGISTER_COMMAND, 4) & COMMAND_BUSY;
}

static bool await_idle(void)
{
    uint64_t deadline = clock_deadline_ms(BUSY_LIMIT_MS);
    while (is_busy()) {
        if (clock_has_passed(deadline))
            return false;
        hardware_relax();
    }
    return true;
}

bool apic_send(const struct cpu *self, uint32_t apic_id, uint32_t command)
{
    if (self->x2apic) {
        /* This WRMSR does not serialise, so the receiver could see stale data. */
        hardware_fence();
        return hardware_msr_write(MSR_X2APIC + REGISTER_COMMAND / 16,
                                  (uint64_t)apic_id << 32 | command);
    }
    if (apic_id >= APIC_FIRST_WIDE_ID || (is_busy() && !await_idle()))
        return false;
    write_register(false, REGISTER_DESTINATION, apic_id << 24);
    write_register(false, REGISTER_COMMAND, command);
    return true;
}

bool apic_is_in_service(const struct cpu *self, unsigned vector)
{
    return read_register(self->x2apic, REGISTER_IN_SERVICE + vector / 32 * 16) & BIT(vector % 32);
}

void apic_acknowledge(const struct cpu *self)
{
    write_register(self->x2apic, REGISTER_END_OF_INTERRUPT, 0);
}
