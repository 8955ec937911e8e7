/* Lists the CPUs from the MADT, else from the MP tables. */
#include "kernel/cpu/paging.h"
#include "kernel/cpu/percpu.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/firmware/cpu_list.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "smp/startup.h"

static bool from_madt(const struct acpi *acpi, struct bytes madt, struct cpu_list *list)
{
    if (!acpi_checksum_ok(madt))
        log_warning("madt-checksum", "the MADT's checksum is wrong; it is used all the same");
    if (acpi_find(acpi, "APIC", 1).size)
        log_note("madt-twice", "firmware has a second MADT; the first is used");
    if (madt_parse(madt, list))
        return true;
    log_error("madt", "%s", list->problem);
    return false;
}

static bool from_mp_table(uint64_t floating_pointer, struct cpu_list *list)
{
    if (!mp_table_parse(paging_read, floating_pointer, list)) {
        log_error("mp-table", "%s", list->problem);
        return false;
    }
    log_warning("mp-table", "there is no ACPI MADT, and the MP tables that stand in for it may "
                            "leave out cores and threads");
    return true;
}

static bool from_nothing(void)
{
    struct cpuid basic = processor_leaf(LEAF_FEATURES, 0);
    if (basic.edx & CPUID_1_EDX_HTT && bit_field(basic.ebx, 23, 16) > 1) {
        log_error("no-cpu-list", "this package has several threads, but firmware has neither an "
                                 "ACPI MADT nor MP tables to list them");
        return false;
    }
    log_warning("no-cpu-list", "firmware lists no CPUs, so only the boot CPU is used");
    return true;
}

static bool read_tables(const struct acpi *acpi, struct cpu_list *list)
{
    struct bytes madt = acpi_find(acpi, "APIC", 0);
    if (madt.size)
        return from_madt(acpi, madt, list);
    uint64_t floating_pointer = mp_table_search(paging_read);
    return floating_pointer ? from_mp_table(floating_pointer, list) : from_nothing();
}

bool startup_list_cpus(const struct acpi *acpi, struct cpu_list *list)
{
    percpu_set_phase(percpu_self(), "discover");
    uint64_t start = hardware_tsc();
    *list =
        (struct cpu_list){.apic_ids = memory_pages(CPU_LIMIT * sizeof(uint32_t), "the CPU list")};
    bool listed = read_tables(acpi, list);
    log_phase("discover", hardware_tsc() - start);
    return listed;
}
