/* Identifies the machine from CPUID, SMBIOS and ACPI, and opens the summary with it. */
#include "kernel/firmware/machine.h"

#include "kernel/cpu/paging.h"
#include "kernel/lib/string.h"
#include "kernel/summary.h"

struct machine machine;

static bool starts_with(const char *text, const char *prefix)
{
    return word_strip(&(struct word){text, strlen(text)}, prefix);
}

/* Bochs has no hypervisor bit, and QEMU can hide its own. */
static const char *find_emulator(const struct acpi *acpi)
{
    if (starts_with(machine.names.maker, "QEMU"))
        return "QEMU";
    if (starts_with(machine.names.firmware_maker, "The Bochs") ||
        starts_with(machine.names.maker, "Bochs"))
        return "Bochs";
    /* Both sign their ACPI tables so. */
    return starts_with(acpi->oem, "BOCHS") ? "QEMU" : NULL;
}

void machine_identify(uint64_t smbios, const struct acpi *acpi)
{
    const struct processor *processor = &machine.processor;
    const struct smbios_names *names = &machine.names;
    processor_identify(&machine.processor);
    smbios_read(paging_read, smbios, &machine.names);
    machine.emulator = find_emulator(acpi);
    machine.is_virtual = processor->hypervisor[0] || machine.emulator;

    summary_line(SUMMARY_TITLE, "ucodebench " VERSION);
    if (processor->hypervisor[0])
        summary_line(SUMMARY_TITLE,
                     "NOTICE: under a hypervisor (%s). No time here is a real processor's.",
                     processor->hypervisor);
    else if (machine.emulator)
        summary_line(SUMMARY_TITLE,
                     "NOTICE: in an emulator (%s). No time here is a real processor's.",
                     machine.emulator);
    if (names->product[0])
        summary_add("Machine: %s %s, firmware %s", names->maker, names->product,
                    names->firmware_version);
    else if (names->firmware_version[0])
        summary_add("Machine: firmware %s", names->firmware_version);
    summary_add("CPU: %s, signature 0x%x",
                processor->brand[0] ? processor->brand : processor->vendor_name,
                processor->signature);
}
