/* Where a CPU sits in the machine, from its own CPUID. */
#pragma once

#include <stdint.h>

enum topology_level {
    LEVEL_CORE,
    LEVEL_MODULE,
    LEVEL_TILE,
    LEVEL_DIE,
    LEVEL_PACKAGE,
    LEVEL_SYSTEM,
    LEVEL_COUNT,
};

struct topology {
    uint32_t package;
    uint32_t core;   /* within the package; may be sparse */
    uint32_t thread; /* within the core */
    /*
     * Two CPUs share a core, module and so on exactly when their keys for that level are equal.
     * A level that CPUID does not list has the key of the level below it.
     */
    uint32_t key[LEVEL_COUNT];
};

/* Describes the CPU that runs the call. */
struct topology topology_read(void);
