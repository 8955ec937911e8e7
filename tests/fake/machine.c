/* Builds the machine in a child process, and ends it. */
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fake/state.h"

#define FIRMWARE_TICKS (30 * FAKE_HZ)

enum {
    /* For a loop that never calls the seam. It counts CPU time, so a busy host cannot trip it. */
    CPU_SECONDS_LIMIT = 120,
};

struct fake fake;
_Thread_local struct fake_cpu *fake_self;
static struct boot_info info;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer calls it by this name. */
const char *__tsan_default_options(void)
{
    return "halt_on_error=1:atexit_sleep_ms=0";
}

/* cmocka's handlers would carry on with the next test inside the child. */
static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS};
static struct sigaction first_handlers[COUNT_OF(fatal_signals)];

static __attribute__((constructor)) void remember_handlers(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], NULL, &first_handlers[i]);
}

void fake_end(enum fake_ending ending)
{
    fake.trace->ending = ending;
    uint64_t half = fake.machine.memory_size / 2;
    for (size_t i = 0; fake.machine.nodes && i < 2; i++)
        fake.trace->node_dirty_bytes[i] = fake_dirty_bytes(FAKE_FREE_ADDRESS + i * half, half);
    fake.trace->ticks = fake.now - FIRMWARE_TICKS;
    for (;;)
        syscall(SYS_exit_group, 0);
}

void fake_break(const char *rule)
{
    snprintf(fake.trace->broken_rule, sizeof(fake.trace->broken_rule), "%s (CPU %u, phase %s)",
             rule, fake_self->apic_id, fake_self->phase);
    fake_end(ENDING_BROKEN_RULE);
}

struct fake_cpu *fake_find(uint32_t apic_id)
{
    size_t low = 0;
    for (size_t step = FAKE_CPU_LIMIT / 2; step; step /= 2) {
        if (low + step < fake.cpu_count && fake.cpus[low + step].apic_id <= apic_id)
            low += step;
    }
    return fake.cpus[low].apic_id == apic_id ? &fake.cpus[low] : NULL;
}

bool fake_quirk_applies(const struct fake_quirk *quirk, const struct fake_cpu *cpu)
{
    return cpu->windows >= quirk->window &&
           (quirk->cpu == cpu->apic_id || quirk->cpu == FAKE_EVERY_CPU ||
            quirk->cpu == FAKE_PACKAGE(cpu->package));
}

const struct fake_quirk *fake_quirk(const struct fake_cpu *cpu, enum fake_quirk_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(fake.machine.quirks); i++) {
        const struct fake_quirk *quirk = &fake.machine.quirks[i];
        if (quirk->kind == kind && fake_quirk_applies(quirk, cpu))
            return quirk;
    }
    return NULL;
}

uint64_t fake_quirk_value(const struct fake_cpu *cpu, enum fake_quirk_kind kind, uint64_t usual)
{
    const struct fake_quirk *quirk = fake_quirk(cpu, kind);
    return quirk ? quirk->value : usual;
}

static unsigned bits_for(unsigned count)
{
    return count > 1 ? 32 - (unsigned)__builtin_clz(count - 1) : 0;
}

#define DEFAULT(field, value) (machine->field = machine->field ? machine->field : (value))

static void fill_defaults(struct fake_machine *machine)
{
    DEFAULT(options, "");
    DEFAULT(packages, 2);
    DEFAULT(cores, 2);
    DEFAULT(threads, 2);
    DEFAULT(core_stride, 1);
    fake.thread_shift = bits_for(machine->threads);
    unsigned core_numbers = (machine->cores + machine->small_cores) * machine->core_stride;
    DEFAULT(package_shift, fake.thread_shift + bits_for(core_numbers));
    DEFAULT(signature, FAKE_SIGNATURE);
    DEFAULT(revision, FAKE_OLD);
    DEFAULT(cache_size, MIB);
    DEFAULT(memory_size, FAKE_RAM_SIZE / 2);
    DEFAULT(uarts[0].address, machine->no_uart ? 0 : 0x3F8);
}

static void add_core(uint32_t package, uint32_t number, unsigned threads)
{
    const struct fake_machine *machine = &fake.machine;
    assert(fake.cpu_count + threads <= FAKE_CPU_LIMIT);
    struct fake_core *core = &fake.cores[fake.core_count++];
    *core = (struct fake_core){.threads = &fake.cpus[fake.cpu_count], .thread_count = threads};
    for (unsigned thread = 0; thread < threads; thread++) {
        struct fake_cpu *cpu = &fake.cpus[fake.cpu_count++];
        *cpu = (struct fake_cpu){
            .apic_id = package << machine->package_shift | number << fake.thread_shift | thread,
            .package = package,
            .core = core,
            .phase = "boot",
        };
        cpu->signature = (uint32_t)fake_quirk_value(cpu, QUIRK_SIGNATURE, machine->signature);
        cpu->x2apic = machine->x2apic_locked || fake_quirk(cpu, QUIRK_X2APIC_IS_ON);
    }
    core->revision = (uint32_t)fake_quirk_value(core->threads, QUIRK_REVISION, machine->revision);
}

static void boot_kernel(void)
{
    boot_main(&info);
}

static _Noreturn void run_child(const struct fake_machine *wanted, void (*program)(void))
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &first_handlers[i], NULL);
    struct rlimit limit;
    getrlimit(RLIMIT_CPU, &limit);
    limit.rlim_cur = limit.rlim_max = smaller(limit.rlim_cur, CPU_SECONDS_LIMIT);
    setrlimit(RLIMIT_CPU, &limit);

    struct fake_machine *machine = &fake.machine;
    *machine = *wanted;
    fill_defaults(machine);
    for (uint32_t package = 0; package < machine->packages; package++) {
        for (uint32_t core = 0; core < machine->cores + machine->small_cores; core++)
            add_core(package, core * machine->core_stride,
                     core < machine->cores ? machine->threads : 1);
    }
    fake_memory_create();
    fake_firmware(&info);
    fake_memory_unmap();
    fake.now = FIRMWARE_TICKS;
    fake_power_on(fake_find(machine->boot_cpu), program ? program : boot_kernel);
}

const struct fake_trace *fake_run(const struct fake_machine *machine, void (*program)(void))
{
    if (fake.trace)
        munmap(fake.trace, sizeof(*fake.trace));
    fake.trace =
        mmap(NULL, sizeof(*fake.trace), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert(fake.trace != MAP_FAILED);

    fflush(NULL);
    pid_t child = fork();
    if (!child)
        run_child(machine, program);
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status)
        fake.trace->ending = ENDING_CRASH;
    return fake.trace;
}
