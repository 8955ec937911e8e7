#include "boot/machine.h"

#include "kernel/cpu/paging.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"
#include "kernel/summary.h"
#include "smp/cpus.h"
#include "ucode/survey.h"

static bool starts_with(const char *text, const char *prefix)
{
    return word_strip(&(struct word){text, strlen(text)}, prefix);
}

/* Bochs has no hypervisor bit, and QEMU can hide its own. */
static const char *find_emulator(const struct machine *machine, const struct acpi *acpi)
{
    if (starts_with(machine->names.maker, "QEMU"))
        return "QEMU";
    if (starts_with(machine->names.firmware_maker, "The Bochs") ||
        starts_with(machine->names.maker, "Bochs"))
        return "Bochs";
    /* Both sign their ACPI tables so. */
    return starts_with(acpi->oem, "BOCHS") ? "QEMU" : NULL;
}

void machine_identify(struct machine *machine, const struct boot_info *info,
                      const struct acpi *acpi)
{
    const struct processor *processor = &machine->processor;
    const struct smbios_names *names = &machine->names;
    processor_identify(&machine->processor);
    smbios_read(paging_read, info->smbios, &machine->names);
    machine->emulator = find_emulator(machine, acpi);
    machine->is_virtual = processor->hypervisor[0] || machine->emulator;

    summary_add("ucodebench " VERSION);
    if (processor->hypervisor[0])
        summary_add("NOTICE: under a hypervisor (%s). No time here is a real processor's.",
                    processor->hypervisor);
    else if (machine->emulator)
        summary_add("NOTICE: in an emulator (%s). No time here is a real processor's.",
                    machine->emulator);
    if (names->product[0])
        summary_add("Machine: %s %s, firmware %s", names->maker, names->product,
                    names->firmware_version);
    else if (names->firmware_version[0])
        summary_add("Machine: firmware %s", names->firmware_version);
    summary_add("CPU: %s, signature 0x%x",
                processor->brand[0] ? processor->brand : processor->vendor_name,
                processor->signature);
}

void machine_log(const struct machine *machine, size_t listed)
{
    const struct processor *processor = &machine->processor;
    const struct smbios_names *names = &machine->names;
    uint32_t platform = survey_platform(processor->vendor);
    const char *apic = cpus.boot->x2apic ? "x2apic" : "xapic";

    log_open("machine");
    log_keys("vendor=%s signature=0x%x platform=%u hypervisor=%s listed=%zu threads=%zu cores=%zu "
             "packages=%zu apic=%s",
             processor->vendor_name, processor->signature, platform,
             processor->hypervisor[0] ? processor->hypervisor : "none", listed, cpus.threads,
             cpus.cores, cpus.packages, apic);
    const char *const optional[][2] = {
        {"emulator", machine->emulator},
        {"model", processor->brand},
        {"maker", names->maker},
        {"product", names->product},
        {"firmware", names->firmware_version},
    };
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (optional[i][1] && optional[i][1][0])
            log_keys("%s=%s", optional[i][0], optional[i][1]);
    }
    log_close();

    summary_add("Topology: %zu of %zu threads answered; cores %zu, packages %zu; %s", cpus.threads,
                cpus.count, cpus.cores, cpus.packages, apic);
}
