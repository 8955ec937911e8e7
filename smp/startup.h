#pragma once

#include "kernel/firmware/cpu_list.h"

#include <stdbool.h>

/*
 * Fills `cpus`, starts every listed AP side by side, and logs `init`, `sipi` and `online`.
 * False, with each CPU that did not answer named, unless all are online.
 */
bool startup_all_cpus(struct cpu_list *list, bool want_x2apic);
