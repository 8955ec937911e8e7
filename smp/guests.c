/* Gives each guest its pages and its APIC, and takes every CPU out of VMX or SVM in an abort. */
#include "smp/guests.h"

#include "kernel/cpu/clock.h"
#include "kernel/ending.h"
#include "kernel/reporter.h"
#include "smp/apic.h"
#include "smp/numa.h"

enum {
    CLOSE_LIMIT_MS = 100,
    PIC_MASK_PORT = 0x21,
};

/* By CPU index. */
static struct guest *_Atomic *guests;
static const struct numa_block *pages;

static bool is_in_service(unsigned vector)
{
    return apic_is_in_service(cpus_self(), vector);
}

static void acknowledge(void)
{
    apic_acknowledge(cpus_self());
}

static bool is_open(size_t index)
{
    return guests[index] && guests[index]->is_open;
}

static void close_own(void)
{
    size_t index = cpus_self()->index;
    if (guests[index])
        guest_close(guests[index]);
}

/*
 * A CPU in VMX operation ignores INIT, by which many machines reboot. An NMI reaches one that
 * sleeps or is in its guest, but not one that has parked inside an NMI handler.
 */
static void close_all(void)
{
    close_own();
    reporter_have_parked_run(close_own);
    for (size_t i = 0; i < cpus.count; i++) {
        struct percpu *other = &cpus.all[i].percpu;
        if (!is_open(i))
            continue;
        other->nmi_work = close_own;
        apic_send(cpus_self(), other->apic_id, APIC_NMI);
    }
    uint64_t deadline = clock_deadline_ms(CLOSE_LIMIT_MS);
    for (size_t i = 0; i < cpus.count; i++) {
        while (is_open(i) && !clock_has_passed(deadline))
            hardware_relax();
    }
}

void guests_create(void)
{
    if (guests)
        return;
    /*
     * The task priority does not hold the 8259 back. Under SVM the host takes each interrupt
     * itself, and a BIOS's timer would come as vector 8.
     */
    hardware_port_write(PIC_MASK_PORT, 1, 0xFF);
    pages = numa_allocate(GUEST_PAGES * PAGE_SIZE, GUEST_PAGES * PAGE_SIZE, "the guests");
    guests = memory_allocate(cpus.count * sizeof(*guests), "the guests");
    ending_on_abort(close_all);
}

const char *guests_open(struct guest *guest)
{
    static const struct guest_apic apic = {is_in_service, acknowledge};
    size_t index = cpus_self()->index;
    guest->pages = (void *)pages[index].data;
    guest->apic = &apic;
    guests[index] = guest;
    return guest_open(guest);
}
