/*
 * The seam between the kernel and the processor. The image links hardware.asm; host tests link a
 * fake machine in which a thread is a CPU.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cpuid {
    uint32_t eax, ebx, ecx, edx;
};

/* The TSC, fenced on both sides. */
uint64_t hardware_tsc(void);
struct cpuid hardware_cpuid(uint32_t leaf, uint32_t subleaf);

/* False on #GP; a read then gives 0. */
bool hardware_msr_read(uint32_t msr, uint64_t *value);
bool hardware_msr_write(uint32_t msr, uint64_t value);

/* For an MSR that must exist, or whose absence means the same as 0. */
static inline uint64_t hardware_msr_value(uint32_t msr)
{
    uint64_t value;
    hardware_msr_read(msr, &value);
    return value;
}

/* `width` is 1, 2 or 4 bytes. */
uint32_t hardware_port_read(uint16_t port, unsigned width);
void hardware_port_write(uint16_t port, unsigned width, uint32_t value);
uint32_t hardware_mmio_read(uint64_t address, unsigned width);
void hardware_mmio_write(uint64_t address, unsigned width, uint32_t value);

void hardware_flush_caches(void);
void hardware_flush_page(const void *address);
/* MFENCE and LFENCE: orders earlier stores before a WRMSR that does not serialise. */
void hardware_fence(void);

/* PAUSE, for every loop that waits for another CPU. */
void hardware_relax(void);
/* Sleeps until an interrupt; interrupts are off at all other times. */
void hardware_sleep(void);
/* The same by MWAIT, in the C-state of that hint. It may also end for no reason. */
void hardware_mwait(uint32_t hint);
_Noreturn void hardware_halt(void);
_Noreturn void hardware_triple_fault(void);

/* One pointer for each CPU, readable without an MSR access or CPUID. */
void hardware_set_percpu(void *const *pointer);
void *hardware_percpu(void);
