/* What comes before the main job: taking the machine over, the log, and the user's input. */
#pragma once

#include "boot/boot_info.h"
#include "boot/options.h"
#include "kernel/firmware/acpi.h"

struct boot {
    struct boot_info *info;
    struct options options;
    struct acpi acpi;
    struct catalog catalog; /* every update in the user's files */
};

/* Trap handlers, page tables and memory; then the console and the `begin` record. */
void setup_take_over(struct boot *boot);

/* Takes an answer to `ask=`, checks the options and reads the files. False after an error. */
bool setup_read_input(struct boot *boot);
