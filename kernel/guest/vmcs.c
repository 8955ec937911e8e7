/* Fills in the VMCS: controls, host state and guest state. */
#include "kernel/guest/vmcs.h"
#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/percpu.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"

enum {
    RIGHTS_CODE = 0xA09B,
    RIGHTS_DATA = 0xC093,
    RIGHTS_BUSY_TASK = 0x8B,
    RIGHTS_UNUSABLE = 0x10000,
    /* Entries and exits load TR from the VMCS and not from the GDT, but forbid selector 0. */
    SELECTOR_TASK = 0x18,
    TASK_STATE_SIZE = 104,
    GUEST_VPID = 1,
};

struct setting {
    enum vmcs_field field;
    uint64_t value;
};

/* Never read, since nothing changes privilege or stack; but TR should point at something. */
static const uint8_t task_state[TASK_STATE_SIZE];

/* In the order of their fields, which are two apart. */
static const struct {
    uint16_t selector;
    uint32_t limit, rights;
} guest_segments[] = {
    {SELECTOR_DATA, UINT32_MAX, RIGHTS_DATA}, /* ES */
    {SELECTOR_CODE, UINT32_MAX, RIGHTS_CODE}, /* CS */
    {SELECTOR_DATA, UINT32_MAX, RIGHTS_DATA}, /* SS */
    {SELECTOR_DATA, UINT32_MAX, RIGHTS_DATA}, /* DS */
    {0, 0, RIGHTS_UNUSABLE},                  /* FS */
    {0, 0, RIGHTS_UNUSABLE},                  /* GS */
    {0, 0, RIGHTS_UNUSABLE},                  /* LDTR */
    {SELECTOR_TASK, TASK_STATE_SIZE - 1, RIGHTS_BUSY_TASK},
};

/* A field that was never written is undefined, even in a page of zeros. */
static const enum vmcs_field zero_fields[] = {
    VMCS_PAGE_FAULT_MASK,
    VMCS_PAGE_FAULT_MATCH,
    VMCS_CR3_TARGET_COUNT,
    VMCS_EXIT_MSR_STORE_COUNT,
    VMCS_EXIT_MSR_LOAD_COUNT,
    VMCS_ENTRY_MSR_LOAD_COUNT,
    VMCS_ENTRY_EVENT,
    VMCS_CR0_MASK,
    VMCS_CR4_MASK,
    VMCS_CR0_SHADOW,
    VMCS_CR4_SHADOW,
    VMCS_HOST_FS,
    VMCS_HOST_GS,
    VMCS_HOST_FS_BASE,
    VMCS_HOST_SYSENTER_CS,
    VMCS_HOST_SYSENTER_ESP,
    VMCS_HOST_SYSENTER_EIP,
    VMCS_GUEST_DEBUG_CONTROL,
    VMCS_GUEST_GDTR_BASE,
    VMCS_GUEST_GDTR_LIMIT,
    VMCS_GUEST_IDTR_BASE,
    VMCS_GUEST_IDTR_LIMIT,
    VMCS_GUEST_INTERRUPTIBILITY,
    VMCS_GUEST_PENDING_DEBUG,
    VMCS_GUEST_RSP,
    VMCS_GUEST_SYSENTER_CS,
    VMCS_GUEST_SYSENTER_ESP,
    VMCS_GUEST_SYSENTER_EIP,
};

static bool write_all(const struct setting *settings, size_t count)
{
    bool accepted = true;
    for (size_t i = 0; i < count; i++)
        accepted &= vmcs_write(settings[i].field, settings[i].value);
    return accepted;
}

static bool fill_controls(const struct vmx_support *support)
{
    const struct setting settings[] = {
        {VMCS_PIN_CONTROLS, support->pin_controls},
        {VMCS_PRIMARY_CONTROLS, support->primary_controls},
        {VMCS_EXIT_CONTROLS, support->exit_controls},
        {VMCS_ENTRY_CONTROLS, support->entry_controls},
        {VMCS_EXCEPTION_BITMAP, UINT32_MAX},
    };
    /* These two fields exist only with the feature. */
    const struct setting vpid[] = {
        {VMCS_SECONDARY_CONTROLS, support->secondary_controls},
        {VMCS_VPID, GUEST_VPID},
    };
    return write_all(settings, COUNT_OF(settings)) &&
           (!support->has_vpid || write_all(vpid, COUNT_OF(vpid)));
}

static bool fill_host(const void *exit_address)
{
    struct table_pointer gdt, idt;
    __asm__ volatile("sgdt %0; sidt %1" : "=m"(gdt), "=m"(idt));
    const struct setting settings[] = {
        {VMCS_HOST_CR0, control_read_cr0()},
        {VMCS_HOST_CR3, control_read_cr3()},
        {VMCS_HOST_CR4, control_read_cr4()},
        {VMCS_HOST_CS, SELECTOR_CODE},
        {VMCS_HOST_SS, SELECTOR_DATA},
        {VMCS_HOST_DS, SELECTOR_DATA},
        {VMCS_HOST_ES, SELECTOR_DATA},
        {VMCS_HOST_TR, SELECTOR_TASK},
        {VMCS_HOST_TR_BASE, (uintptr_t)task_state},
        {VMCS_HOST_GS_BASE, (uintptr_t)&percpu_self()->self},
        {VMCS_HOST_GDTR_BASE, (uintptr_t)gdt.base},
        {VMCS_HOST_IDTR_BASE, (uintptr_t)idt.base},
        {VMCS_HOST_RIP, (uintptr_t)exit_address},
    };
    return write_all(settings, COUNT_OF(settings));
}

/* The guest has the host's page tables, and no stack, GDT or IDT: every event is an exit. */
static bool fill_guest(void)
{
    const struct setting settings[] = {
        {VMCS_GUEST_CR0, control_read_cr0()}, {VMCS_GUEST_CR3, control_read_cr3()},
        {VMCS_GUEST_CR4, control_read_cr4()}, {VMCS_GUEST_DR7, DR7_AT_RESET},
        {VMCS_LINK_POINTER, UINT64_MAX},
    };
    bool accepted = write_all(settings, COUNT_OF(settings));
    for (unsigned i = 0; i < COUNT_OF(guest_segments); i++) {
        const struct setting segment[] = {
            {VMCS_GUEST_SELECTORS + 2 * i, guest_segments[i].selector},
            {VMCS_GUEST_LIMITS + 2 * i, guest_segments[i].limit},
            {VMCS_GUEST_RIGHTS + 2 * i, guest_segments[i].rights},
            {VMCS_GUEST_BASES + 2 * i, 0},
        };
        accepted &= write_all(segment, COUNT_OF(segment));
    }
    return accepted;
}

bool vmcs_fill(const struct vmx_support *support, const void *exit_address)
{
    bool accepted = true;
    for (size_t i = 0; i < COUNT_OF(zero_fields); i++)
        accepted &= vmcs_write(zero_fields[i], 0);
    return accepted && fill_controls(support) && fill_host(exit_address) && fill_guest();
}
