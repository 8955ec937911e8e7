/* The local APICs, and the two ways in which an AP starts. */
#include "kernel/reporter.h"
#include "kernel/trap.h"
#include "smp/trampoline.h"
#include "tests/fake/state.h"

#define BASE_BOOT_CPU BIT(8)
#define BASE_X2APIC BIT(10)
#define BASE_ENABLED BIT(11)
#define SOFTWARE_ENABLE BIT(8)
#define COMMAND_BUSY BIT(12)
#define INIT_DELAY (10 * FAKE_MS)

enum {
    MSR_BASE = 0x1B,
    MSR_FIRST_REGISTER = 0x800,
    MSR_LAST_REGISTER = 0x8FF,

    ID = 0x20,
    END_OF_INTERRUPT = 0xB0,
    SPURIOUS = 0xF0,
    COMMAND = 0x300,
    DESTINATION = 0x310,
    XAPIC_BROADCAST = 0xFF,

    DELIVER_FIXED = 0,
    DELIVER_NMI = 4,
    DELIVER_INIT = 5,
    DELIVER_STARTUP = 6,
};

static struct {
    uint64_t page;
    void (*entry)(void);
    size_t stacks_left;
} trampoline;

void trampoline_install(uint64_t page, void (*entry)(void), void *stacks, size_t stack_count)
{
    if (!page || page % PAGE_SIZE || page >= 0xA0000)
        fake_break("a trampoline where no AP can start");
    trampoline.page = page;
    trampoline.entry = entry;
    trampoline.stacks_left = stacks ? stack_count : 0;
}

static void start(struct fake_cpu *cpu, uint64_t page)
{
    if (!trampoline.entry || page != trampoline.page)
        fake_break("an AP sent to a page without the trampoline");
    if (!trampoline.stacks_left--)
        fake_break("an AP without a stack");
    fake_start(cpu, trampoline.entry);
}

void fake_serve_mailbox(void)
{
    if (fake.machine.tables != TABLES_ACPI_MAILBOX)
        return;
    struct {
        uint16_t command;
        uint32_t apic_id;
        uint64_t entry;
    } *mailbox = (void *)(fake.ram + FAKE_MAILBOX_ADDRESS);
    struct fake_cpu *cpu = mailbox->command == 1 ? fake_find(mailbox->apic_id) : NULL;
    if (!cpu || cpu->state != CPU_OFF || fake_quirk(cpu, QUIRK_SILENT))
        return;
    start(cpu, mailbox->entry - TRAMPOLINE_LONG_MODE_START);
    mailbox->command = 0;
    fake_stir();
}

static void deliver_init(struct fake_cpu *cpu)
{
    if (cpu->apic_id == fake.machine.boot_cpu)
        fake_break("INIT to the boot CPU");
    if (cpu->state > CPU_AWAITS_SIPI || fake_quirk(cpu, QUIRK_UNLISTED))
        fake_break("INIT to a CPU that runs, or that firmware has left out");
    fake.trace->inits++;
    cpu->state = CPU_AWAITS_SIPI;
    cpu->init_time = fake.now;
    cpu->went_astray = fake_quirk(cpu, QUIRK_STALE_SIPI) && !fake_self->has_paused;
}

static void deliver_sipi(struct fake_cpu *cpu, uint64_t page)
{
    fake.trace->sipis++;
    if (cpu->state == CPU_OFF)
        fake_break("a SIPI without INIT");
    if (cpu->state != CPU_AWAITS_SIPI || cpu->went_astray || fake_quirk(cpu, QUIRK_SILENT))
        return;
    if (fake.now - cpu->init_time < INIT_DELAY * 99 / 100)
        fake_break("a SIPI straight after INIT");
    if (fake_quirk(cpu, QUIRK_LOSES_FIRST_SIPI) && !cpu->lost_a_sipi)
        cpu->lost_a_sipi = true;
    else
        start(cpu, page);
}

void fake_take_nmi(void)
{
    fake.trace->nmis++;
    fake_self->in_nmi = true;
    trap_handle(&(struct trap){.vector = VECTOR_NMI});
    fake_self->in_nmi = false;
}

static void deliver_nmi(struct fake_cpu *cpu)
{
    if (cpu != fake_self && !reporter_is_claimed())
        fake_break("an NMI to another CPU");
    /* It is held back until the handler returns, which in an abort it never does. */
    if (cpu->in_nmi)
        return;
    if (cpu != fake_self) {
        cpu->calls_until_nmi = 1;
        if (cpu->state == CPU_SLEEPS || cpu->state == CPU_HALTED)
            fake_wake(cpu);
        return;
    }
    cpu->calls_until_nmi = fake_quirk_value(cpu, QUIRK_NMI_IS_LATE, 0);
    if (!cpu->calls_until_nmi)
        fake_take_nmi();
}

static void send(uint32_t apic_id, uint32_t command)
{
    struct fake_cpu *cpu = fake_find(apic_id);
    unsigned delivery = bit_field(command, 10, 8);
    if (bit_field(command, 19, 18) || (!fake_self->x2apic && apic_id == XAPIC_BROADCAST))
        fake_break("a broadcast IPI");
    if (!cpu)
        return;
    if (delivery == DELIVER_INIT) {
        deliver_init(cpu);
    } else if (delivery == DELIVER_STARTUP) {
        deliver_sipi(cpu, bit_field(command, 7, 0) * PAGE_SIZE);
    } else if (delivery == DELIVER_NMI) {
        deliver_nmi(cpu);
    } else if (delivery == DELIVER_FIXED && cpu->apic_enabled) {
        cpu->wake_pending = true;
        if (cpu->state == CPU_SLEEPS)
            fake_wake(cpu);
    }
}

static void write_common_register(unsigned offset, uint32_t value)
{
    if (offset == SPURIOUS)
        fake_self->apic_enabled = value & SOFTWARE_ENABLE;
    if (offset == END_OF_INTERRUPT)
        fake_self->in_service = false;
}

void fake_apic_register(unsigned offset, bool write, uint32_t *value)
{
    struct fake_cpu *self = fake_self;
    if (self->x2apic)
        fake_break("MMIO to an APIC in x2APIC mode");
    if (!write) {
        *value = offset == ID ? self->apic_id << 24 : 0;
        if (offset == COMMAND && self->apic_busy) {
            *value = COMMAND_BUSY;
            self->apic_busy = false;
        }
    } else if (offset == DESTINATION) {
        self->destination = *value >> 24;
    } else if (offset == COMMAND) {
        if (self->apic_busy)
            fake_break("an IPI while the last is under way");
        self->apic_busy = true;
        send(self->destination, *value);
    } else {
        write_common_register(offset, *value);
    }
}

static bool access_base(bool write, uint64_t *value)
{
    struct fake_cpu *self = fake_self;
    if (!write) {
        *value = FAKE_APIC_ADDRESS | BASE_ENABLED | (self->x2apic ? BASE_X2APIC : 0) |
                 (self->apic_id == fake.machine.boot_cpu ? BASE_BOOT_CPU : 0);
        return true;
    }
    if (self->x2apic && !(*value & BASE_X2APIC))
        fake_break("leaving x2APIC mode");
    if (*value & BASE_X2APIC && fake.machine.no_x2apic)
        return false;
    self->x2apic = *value & BASE_X2APIC;
    return true;
}

bool fake_apic_msr(uint32_t msr, bool write, uint64_t *value)
{
    if (msr == MSR_BASE)
        return access_base(write, value);
    if (msr < MSR_FIRST_REGISTER || msr > MSR_LAST_REGISTER)
        return false;
    if (!fake_self->x2apic)
        fake_break("an x2APIC register in xAPIC mode");

    unsigned offset = (msr - MSR_FIRST_REGISTER) * 16;
    if (!write) {
        *value = offset == ID ? fake_self->apic_id : 0;
    } else if (offset == COMMAND) {
        if (!fake_self->fenced)
            fake_break("an x2APIC IPI without a fence");
        fake_self->fenced = false;
        send((uint32_t)(*value >> 32), (uint32_t)*value);
    } else {
        write_common_register(offset, (uint32_t)*value);
    }
    return true;
}
