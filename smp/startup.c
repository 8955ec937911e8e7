/*
 * Starts every AP, side by side: INIT to each, 10 ms, then two SIPIs that name the trampoline's
 * page. smp/trampoline.asm takes an AP to long mode and calls enter_ap.
 */
#include "smp/startup.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/paging.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/ending.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/summary.h"
#include "smp/apic.h"
#include "smp/dispatch.h"
#include "smp/trampoline.h"
#include "smp/watchdog.h"

#define CPUID_6_ECX_APERF_MPERF BIT(0)

enum {
    /* Intel SDM, "Typical BSP Initialization Sequence". Each is paid once for all APs. */
    INIT_DELAY_US = 10000,
    SIPI_DELAY_US = 200,
    /* A short timeout= is meant for loads, and an AP needs some milliseconds to answer. */
    SHORTEST_WAIT_MS = 1000,
    MAILBOX_WAKE_UP = 1,
};

struct mailbox {
    _Atomic uint16_t command;
    uint32_t apic_id;
    uint64_t entry;
};
_Static_assert(offsetof(struct mailbox, entry) == 8, "ACPI 6.4, Multiprocessor Wakeup Mailbox");

static void come_online(struct cpu *self, bool x2apic)
{
    self->x2apic = x2apic;
    self->topology = topology_read();
    /* No CPUID bit announces the SMI count, so a #GP is the test. */
    uint64_t smis;
    self->counts_smis =
        processor_vendor() == VENDOR_INTEL && hardware_msr_read(MSR_SMI_COUNT, &smis);
    self->counts_cycles = processor_leaf(LEAF_POWER, 0).ecx & CPUID_6_ECX_APERF_MPERF;
    percpu_set_phase(&self->percpu, "idle");
    self->online = true;
}

static void enter_ap(void)
{
    descriptors_load();
    struct percpu unknown = {.apic_id = processor_initial_apic_id(), .phase = "online"};
    percpu_install(&unknown);
    processor_apply_quirks();

    bool x2apic;
    struct cpu *self = cpus_find(apic_start(&x2apic));
    if (!self || self->online)
        hardware_halt();
    percpu_install(&self->percpu);
    come_online(self, x2apic);
    dispatch_serve(self);
}

static size_t count_online(void)
{
    size_t count = 0;
    for (size_t i = 0; i < cpus.count; i++)
        count += cpus.all[i].online;
    return count;
}

/* Gives up once no further AP has answered for `microseconds`. */
static void await_answers(uint64_t microseconds)
{
    uint64_t deadline = clock_deadline_us(microseconds);
    for (size_t seen = 0; seen < cpus.count; hardware_relax()) {
        bool late = clock_has_passed(deadline);
        size_t online = count_online();
        if (online > seen)
            deadline = clock_deadline_us(microseconds);
        else if (late)
            return;
        seen = online;
    }
}

/* Never a broadcast, which would also wake CPUs that firmware has left out on purpose. */
static void send_to_offline_aps(uint32_t command)
{
    for (size_t i = 0; i < cpus.count; i++) {
        if (!cpus.all[i].online)
            apic_send(cpus.boot, cpus.all[i].percpu.apic_id, command);
    }
}

static void send_sipis(uint64_t page)
{
    uint32_t command = APIC_STARTUP | (uint32_t)(page / PAGE_SIZE);
    send_to_offline_aps(command);
    clock_delay_us(SIPI_DELAY_US);
    send_to_offline_aps(command);
}

/* One CPU at a time is all that the mailbox allows. */
static void wake_by_mailbox(uint64_t address, uint64_t page)
{
    struct mailbox *mailbox = paging_map(address, sizeof(*mailbox));
    for (size_t i = 0; mailbox && i < cpus.count; i++) {
        if (&cpus.all[i] == cpus.boot)
            continue;
        mailbox->apic_id = cpus.all[i].percpu.apic_id;
        mailbox->entry = page + TRAMPOLINE_LONG_MODE_START;
        mailbox->command = MAILBOX_WAKE_UP;
        uint64_t deadline = clock_deadline_ms(larger(watchdog_timeout_ms(), SHORTEST_WAIT_MS));
        while (mailbox->command && !clock_has_passed(deadline))
            hardware_relax();
        if (mailbox->command)
            return;
    }
}

static uint64_t install_trampoline(void)
{
    uint64_t page = memory_real_mode_page();
    if (!page) {
        log_error("low-memory",
                  "APs start in a page below 640 KiB, and firmware has left none free: "
                  "turn off legacy option ROMs");
        ending_abort();
    }
    size_t count = cpus.count - 1;
    trampoline_install(page, enter_ap,
                       memory_pages(count * TRAMPOLINE_STACK_SIZE, "the APs' stacks"), count);
    return page;
}

/* INIT-SIPI-SIPI. Nothing is printed until the last AP has answered, since a line takes
 * milliseconds. */
static void start_aps(uint64_t mailbox_address)
{
    struct percpu *self = &cpus.boot->percpu;
    bool has_aps = cpus.count > 1;
    uint64_t page = has_aps ? install_trampoline() : 0;

    /* QEMU keeps firmware's last SIPI across an INIT, unless the APs get a turn to drop it. */
    hardware_relax();

    percpu_set_phase(self, "init");
    uint64_t start = hardware_tsc();
    if (has_aps && !mailbox_address) {
        send_to_offline_aps(APIC_INIT);
        clock_delay_us(INIT_DELAY_US);
    }

    percpu_set_phase(self, "sipi");
    uint64_t initialised = hardware_tsc();
    if (mailbox_address)
        wake_by_mailbox(mailbox_address, page);
    else if (has_aps)
        send_sipis(page);

    percpu_set_phase(self, "online");
    uint64_t sent = hardware_tsc();
    await_answers(larger(watchdog_timeout_ms(), SHORTEST_WAIT_MS) * 1000);
    uint64_t online = hardware_tsc();

    log_phase("init", initialised - start);
    log_phase("sipi", sent - initialised);
    log_phase("online", online - sent);
    summary_add("Start-up: init %s, sipi %s, online %s %s", clock_text(initialised - start).number,
                clock_text(sent - initialised).number, clock_text(online - sent).number,
                clock_unit());
}

static bool has_wide_id(const struct cpu_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->apic_ids[i] >= APIC_FIRST_WIDE_ID)
            return true;
    }
    return false;
}

/* From `by_topology`, not `online`: an AP that answers late is still not part of the machine. */
static void report_missing_cpus(void)
{
    bool *answered = cpus_allocate(sizeof(*answered));
    for (size_t i = 0; i < cpus.threads; i++)
        answered[cpus.by_topology[i]->index] = true;
    for (size_t i = 0; i < cpus.count; i++) {
        uint32_t id = cpus.all[i].percpu.apic_id;
        bool out_of_reach = id >= APIC_FIRST_WIDE_ID && !cpus.boot->x2apic;
        if (!answered[i])
            log_cpu_error("cpu-missing", id, "online",
                          "firmware lists APIC ID %u, but %s; nothing is loaded", id,
                          out_of_reach ? "that needs x2APIC, which this CPU lacks"
                                       : "that CPU did not answer (cycle the power, raise "
                                         "timeout=, and see whether Linux starts it)");
    }
}

bool startup_all_cpus(struct cpu_list *list, bool want_x2apic)
{
    if (!apic_prepare(want_x2apic || has_wide_id(list))) {
        log_error("no-apic", "the boot CPU has no usable local APIC");
        ending_abort();
    }
    if (list->apic_address && list->apic_address != apic_address())
        log_note("apic-address",
                 "firmware's tables put the local APIC at 0x%lx, but the CPU has it at 0x%lx",
                 list->apic_address, apic_address());
    bool x2apic;
    cpus_create(list, apic_start(&x2apic));
    come_online(cpus.boot, x2apic);
    if (want_x2apic && !x2apic)
        log_warning("no-x2apic", "apic=x2apic has no effect, since this CPU lacks that mode");

    start_aps(list->mailbox_address);
    cpus_sort();
    report_missing_cpus();
    return cpus.threads == cpus.count;
}
