/* Which machine this is, and whether it is real. */
#pragma once

#include "kernel/cpu/processor.h"
#include "kernel/firmware/acpi.h"
#include "kernel/firmware/smbios.h"

extern struct machine {
    struct processor processor; /* the boot CPU */
    struct smbios_names names;
    const char *emulator; /* NULL unless firmware names one */
    bool is_virtual;      /* then no time is a processor's, and every figure has to say so */
    uint32_t revision;    /* of the boot CPU's microcode, as the current step began */
} machine;

/* `smbios` is the loader's pointer, or 0. */
void machine_identify(uint64_t smbios, const struct acpi *acpi);
