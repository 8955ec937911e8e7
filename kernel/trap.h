/* What an exception or NMI leads to. */
#pragma once

#include <stdint.h>

enum {
    VECTOR_NMI = 2,
    VECTOR_GENERAL_PROTECTION = 13,
    VECTOR_PAGE_FAULT = 14,
    VECTOR_MACHINE_CHECK = 18,
};

struct trap {
    unsigned vector;
    uint64_t error_code;
    uint64_t instruction;
    uint64_t page_fault_address;
};

/* Returns only from an NMI that this CPU asked for. Anything else ends the boot with a report. */
void trap_handle(const struct trap *trap);

/*
 * After an unexpected exit from a guest. A machine check that was not intercepted finds no IDT
 * there, and leaves as another fault: only MCG_STATUS tells. Returns if there was none.
 */
void trap_if_machine_check(uint64_t instruction);

/* `hook` runs before a trap is reported, to let the other CPUs come to a stop. */
void trap_before_report(void (*hook)(void));
