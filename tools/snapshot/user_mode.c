/* The hardware seam and the kernel's services, for the costs steps in a process. It has no MSRs. */
#include "tools/snapshot/user_mode.h"

#include <cpuid.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

#include "costs/probes.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/digest.h"
#include "kernel/drivers/console.h"
#include "kernel/drivers/screen.h"
#include "kernel/memory.h"
#include "kernel/reporter.h"
#include "kernel/summary.h"
#include "smp/dispatch.h"

enum {
    MOST_CPUS = 8192,
    /* Cores that take turns at the timing. More would only bring more cold caches. */
    TURN_TAKERS = 4,
};

static struct percpu *current;
static int numbers[MOST_CPUS]; /* Linux's, by index */
static enum core_type types[MOST_CPUS];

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
    return current;
}

void hardware_set_percpu(void *const *pointer)
{
    current = *pointer;
}

void *memory_try_pages(size_t size)
{
    return aligned_alloc(PAGE_SIZE, align_up(size, PAGE_SIZE));
}

void *memory_pages(size_t size, const char *purpose)
{
    void *pages = memory_try_pages(size);
    if (!pages)
        errx(1, "there is not enough memory for %s", purpose);
    return pages;
}

void *memory_allocate(size_t size, const char *purpose)
{
    return memset(memory_pages(size, purpose), 0, size);
}

/* The log goes to standard output. There is no screen, summary or digest. */

void console_write(const char *text, size_t length)
{
    if (fwrite(text, 1, length, stdout) != length)
        err(1, "cannot write the log");
}

bool reporter_enter(void)
{
    return true;
}

void reporter_leave(void)
{
}

void screen_progress(const char *format, ...)
{
    (void)format;
}

void summary_line(enum summary_rank rank, const char *format, ...)
{
    (void)rank;
    (void)format;
}

void digest_add(struct word record, uint32_t mark)
{
    (void)record;
    (void)mark;
}

/* In place of smp/: the one thread goes to each CPU in turn. */

static void move_to(struct cpu *cpu)
{
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S(numbers[cpu->index], sizeof(set), set);
    if (sched_setaffinity(0, sizeof(set), set))
        err(1, "cannot move to CPU %d", numbers[cpu->index]);
    percpu_install(&cpu->percpu);
}

/* Under an operating system one core may have a busy sibling for good, so like cores take turns. */
static struct cpu *next_like(const struct cpu *chosen)
{
    static size_t turn;
    struct cpu *alike[TURN_TAKERS] = {(struct cpu *)chosen};
    size_t count = 1;
    for (size_t position = cpus.threads; position-- && count < TURN_TAKERS;) {
        struct cpu *cpu = cpus.by_topology[position];
        if (cpus_is_first_of(position, LEVEL_CORE) && cpu != chosen &&
            cpus_share(cpu, chosen, LEVEL_PACKAGE) && types[cpu->index] == types[chosen->index])
            alike[count++] = cpu;
    }
    return alike[turn++ % count];
}

void dispatch_to(struct cpu *const *chosen, size_t count, const char *phase, cpu_work work,
                 void *context)
{
    for (size_t i = 0; i < count; i++) {
        move_to(strcmp(phase, "costs") ? chosen[i] : next_like(chosen[i]));
        work(chosen[i], context);
    }
}

void dispatch_all(const char *phase, cpu_work work, void *context)
{
    (void)phase;
    dispatch_to(cpus.by_topology, cpus.threads, "", work, context);
}

static void on_fault(int number, siginfo_t *information, void *context)
{
    if (information->si_code > 0 && current->after_fault) {
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)current->after_fault;
    } else {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

void user_mode_start(void)
{
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof(allowed), allowed))
        err(1, "cannot list the CPUs");
    cpus.count = (size_t)CPU_COUNT_S(sizeof(allowed), allowed);
    cpus.boot = cpus.all = memory_allocate(cpus.count * sizeof(struct cpu), "the CPUs");
    cpus.by_topology = memory_allocate(cpus.count * sizeof(void *), "the CPUs");
    size_t index = 0;
    for (int number = 0; number < MOST_CPUS; number++) {
        if (!CPU_ISSET_S(number, sizeof(allowed), allowed))
            continue;
        struct cpu *cpu = &cpus.all[index];
        numbers[cpu->index = index++] = number;
        move_to(cpu);
        struct cpuid x2apic = processor_leaf(LEAF_TOPOLOGY, 0);
        cpu->percpu.apic_id = x2apic.ebx ? x2apic.edx : processor_initial_apic_id();
        cpu->topology = topology_read();
        cpu->online = true;
        types[cpu->index] = controls_read().core_type;
    }
    cpus_sort();

    static const int faults[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  NULL);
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
                     guest_harness = {.begin = refuse}, msr_harness = {.begin = refuse};
