/* Says which machine this is, in the log and at the head of the summary. */
#pragma once

#include "boot/boot_info.h"
#include "kernel/cpu/processor.h"
#include "kernel/firmware/acpi.h"
#include "kernel/firmware/smbios.h"

struct machine {
    struct processor processor;
    struct smbios_names names;
    const char *emulator; /* NULL unless firmware gives one away */
    bool is_virtual;
};

/* Begins the summary, with the notice that a virtual machine needs. */
void machine_identify(struct machine *machine, const struct boot_info *info,
                      const struct acpi *acpi);

/* The `machine` record, once the CPUs have had their chance to answer. */
void machine_log(const struct machine *machine, size_t listed);
