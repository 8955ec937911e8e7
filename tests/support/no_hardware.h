/*
 * For a program that includes this once. The option parsers share files with the console, the
 * clock and the log, so the seam has to be linked, but parsing must never reach it.
 */
#pragma once

#include <stdlib.h>

#include "kernel/cpu/hardware.h"
#include "kernel/cpu/paging.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
#define NEVER(declaration)                                                                         \
    declaration                                                                                    \
    {                                                                                              \
        abort();                                                                                   \
    }

NEVER(uint64_t hardware_tsc(void))
NEVER(void hardware_relax(void))
NEVER(void hardware_halt(void))
NEVER(void *hardware_percpu(void))
NEVER(uint32_t hardware_port_read(uint16_t port, unsigned width))
NEVER(void hardware_port_write(uint16_t port, unsigned width, uint32_t value))
NEVER(uint32_t hardware_mmio_read(uint64_t address, unsigned width))
NEVER(void hardware_mmio_write(uint64_t address, unsigned width, uint32_t value))
NEVER(bool paging_map_device(uint64_t address, uint64_t size))
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop
