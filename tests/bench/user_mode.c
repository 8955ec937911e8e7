/* The hardware seam and the kernel's services, for the probes in a process. It has no MSRs. */
#include <cpuid.h>
#include <stdlib.h>
#include <x86intrin.h>

#include "costs/core.h"
#include "costs/probes.h"
#include "kernel/drivers/screen.h"
#include "kernel/memory.h"

uint64_t hardware_tsc(void)
{
    _mm_lfence();
    uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
}

void hardware_fence(void)
{
    _mm_mfence();
    _mm_lfence();
}

struct cpuid hardware_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid answer;
    __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
    return answer;
}

bool hardware_msr_read(uint32_t msr, uint64_t *value)
{
    (void)msr;
    *value = 0;
    return false;
}

bool hardware_msr_write(uint32_t msr, uint64_t value)
{
    (void)msr;
    (void)value;
    return false;
}

void *hardware_percpu(void)
{
    static struct percpu percpu;
    return &percpu;
}

void *memory_try_pages(size_t size)
{
    return aligned_alloc(PAGE_SIZE, align_up(size, PAGE_SIZE));
}

void *memory_pages(size_t size, const char *purpose)
{
    (void)purpose;
    void *pages = memory_try_pages(size);
    if (!pages)
        abort();
    return pages;
}

void screen_progress(const char *format, ...)
{
    (void)format;
}

void core_run(const struct core *core, unsigned thread_count, const char *phase, core_work work,
              void *context)
{
    (void)core;
    (void)thread_count;
    (void)phase;
    work(THREAD_LEAD, context);
}

/* In place of privileged.c and pause.c. Linux has enabled the vector registers. */

static const char *allow(void)
{
    return NULL;
}

static const char *refuse(void)
{
    return "it needs ring 0";
}

static void nothing(void)
{
}

void privileged_create(void)
{
}

static bool never(unsigned count)
{
    (void)count;
    abort();
}

#define NEVER(name) bool name(unsigned count) __attribute__((alias("never")))

NEVER(pause_and_resume);
NEVER(privileged_write_spec_ctrl);
NEVER(privileged_syscall);
NEVER(privileged_vm_exit);

const struct harness vector_harness = {allow, .end = nothing};
const struct harness pause_harness = {.begin = refuse}, spec_ctrl_harness = {.begin = refuse},
                     ssbd_harness = {.begin = refuse}, syscall_harness = {.begin = refuse},
                     guest_harness = {.begin = refuse};
