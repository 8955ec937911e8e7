/*
 * Virtual time, and whose turn it is. In a round, each CPU that is not busy runs until it polls,
 * sleeps or starts something slow. Time leaps ahead only once several rounds have changed nothing,
 * so a CPU is never late because the host did not schedule its thread.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fake/state.h"

#define TURN_TICKS 50
#define LEAP_TICKS (5 * FAKE_MS)
#define TIME_LIMIT (300 * FAKE_HZ)
#define STACK_SIZE (256 * KIB)

enum {
    /* Unless a CPU is busy: CPUs may answer each other through memory alone, which is not seen. */
    QUIET_ROUNDS = 24,
    QUIET_ROUNDS_WHILE_BUSY = 2,
    /* Once all is quiet, which saves most of the turns of a time-out. */
    POLLS_PER_TURN = 128,
    CALLS_PER_PREEMPTION = 4,
    /* Each preemption costs a turn of every CPU that polls. */
    PREEMPTED_CPU_LIMIT = 64,
};

static struct fake_cpu *queue[FAKE_CPU_LIMIT];
static size_t queue_length, cursor;
static unsigned quiet_rounds;
static void (*entries[FAKE_CPU_LIMIT])(void);

static size_t random_below(size_t limit)
{
    return (size_t)rand_r(&fake.machine.seed) % limit;
}

void fake_stir(void)
{
    quiet_rounds = 0;
}

static void refill_queue(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < queue_length; i++) {
        struct fake_cpu *cpu = queue[i];
        cpu->is_queued = cpu->state == CPU_RUNS;
        if (!cpu->is_queued)
            continue;
        size_t place = fake.machine.seed ? random_below(kept + 1) : kept;
        queue[kept++] = queue[place];
        queue[place] = cpu;
    }
    queue_length = kept;
    cursor = 0;
}

static void pass_time(void)
{
    uint64_t next_event = UINT64_MAX;
    bool any_polls = false;
    for (size_t i = 0; i < queue_length; i++) {
        if (queue[i]->busy_until > fake.now)
            next_event = smaller(next_event, queue[i]->busy_until);
        else
            any_polls = true;
    }
    unsigned patience = next_event == UINT64_MAX ? QUIET_ROUNDS : QUIET_ROUNDS_WHILE_BUSY;
    if (!any_polls)
        fake.now = next_event;
    else if (quiet_rounds++ < patience)
        fake.now += queue_length * TURN_TICKS;
    else
        fake.now = smaller(fake.now + LEAP_TICKS, next_event);
}

static struct fake_cpu *next_cpu(void)
{
    for (;;) {
        while (cursor < queue_length) {
            struct fake_cpu *cpu = queue[cursor++];
            if (cpu->state == CPU_RUNS && cpu->busy_until <= fake.now)
                return cpu;
        }
        refill_queue();
        if (!queue_length)
            fake_end(ENDING_HALT);
        pass_time();
        if (fake.now > TIME_LIMIT)
            fake_end(ENDING_ENDLESS);
    }
}

/* A bare futex, since ThreadSanitizer would take a mutex or semaphore for synchronisation. */
static void await_turn(void)
{
    while (!__atomic_exchange_n(&fake_self->has_turn, 0, __ATOMIC_ACQUIRE))
        syscall(SYS_futex, &fake_self->has_turn, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void pass_turn(void)
{
    struct fake_cpu *next = next_cpu();
    if (next == fake_self)
        return;
    __atomic_store_n(&next->has_turn, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &next->has_turn, FUTEX_WAKE_PRIVATE, 1);
    await_turn();
}

void fake_spend(uint64_t ticks)
{
    fake_self->busy_until = fake.now + ticks;
    pass_turn();
}

void fake_poll(void)
{
    static unsigned polls;
    if (quiet_rounds <= QUIET_ROUNDS || ++polls % POLLS_PER_TURN == 0)
        pass_turn();
}

void fake_maybe_preempt(void)
{
    if (fake.machine.seed && queue_length > 1 && fake.cpu_count <= PREEMPTED_CPU_LIMIT &&
        !random_below(CALLS_PER_PREEMPTION))
        pass_turn();
}

void fake_stop(enum fake_state state)
{
    fake_self->state = state;
    fake_stir();
    pass_turn();
}

void fake_wake(struct fake_cpu *cpu)
{
    cpu->state = CPU_RUNS;
    if (!cpu->is_queued)
        queue[queue_length++] = cpu;
    cpu->is_queued = true;
}

static void *run_thread(void *cpu)
{
    fake_self = cpu;
    await_turn();
    entries[fake_self - fake.cpus]();
    hardware_halt();
}

void fake_start(struct fake_cpu *cpu, void (*entry)(void))
{
    entries[cpu - fake.cpus] = entry;
    fake_wake(cpu);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (pthread_create(&thread, &attributes, run_thread, cpu))
        abort();
    pthread_attr_destroy(&attributes);
}

void fake_power_on(struct fake_cpu *boot, void (*entry)(void))
{
    /* Handing over is several times quicker within one of the host's CPUs, with no preemption. */
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof(here), &here);
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});

    fake_self = boot;
    fake_wake(boot);
    entry();
    hardware_halt();
}
