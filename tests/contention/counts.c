#include "tests/contention/counts.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/fake/state.h"

enum {
    /* Intel's prefetcher moves lines in pairs, so a pair counts as one. */
    LINE_SIZE = 128,
    LINE_BITS = 18,
    VISIT_BITS = 21,
};

/* Two hash tables, shared with the child that boots. */
static struct tables {
    uint64_t lines[1 << LINE_BITS];
    uint16_t cpus[1 << LINE_BITS][ACCESS_KINDS];
    uint64_t visits[1 << VISIT_BITS]; /* of one line by one CPU in one way */
} * tables;

/* Where the key is, or belongs. */
static size_t find(const uint64_t *keys, unsigned bits, uint64_t key)
{
    size_t slot = key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits);
    for (size_t probes = 0; keys[slot] && keys[slot] != key; probes++) {
        assert(probes < BIT(bits));
        slot = (slot + 1) % BIT(bits);
    }
    return slot;
}

static void note(const volatile void *address, size_t size, enum access kind)
{
    const struct fake_cpu *self = fake_self;
    if (!self || self->windows != FAKE_FIRST_LOAD_WINDOW || !self->in_window)
        return;
    uint64_t last = ((uintptr_t)address + size - 1) / LINE_SIZE;
    for (uint64_t line = (uintptr_t)address / LINE_SIZE; line <= last; line++) {
        uint64_t visit = (line * FAKE_CPU_LIMIT + (size_t)(self - fake.cpus)) * ACCESS_KINDS + kind;
        uint64_t *known = &tables->visits[find(tables->visits, VISIT_BITS, visit)];
        if (*known)
            continue;
        *known = visit;
        size_t slot = find(tables->lines, LINE_BITS, line);
        tables->lines[slot] = line;
        tables->cpus[slot][kind]++;
    }
}

static void note_modify(const volatile void *address, size_t size)
{
    note(address, size, ACCESS_WRITE);
    note(address, size, ACCESS_MODIFY);
}

void counts_begin(void)
{
    tables = mmap(NULL, sizeof(*tables), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert(tables != MAP_FAILED);
}

static void keep_most(unsigned *most, unsigned value)
{
    *most = (unsigned)larger(*most, value);
}

struct counts counts_end(void)
{
    struct counts counts = {0};
    for (size_t slot = 0; slot < COUNT_OF(tables->lines); slot++) {
        const uint16_t *cpus = tables->cpus[slot];
        counts.lines += tables->lines[slot] != 0;
        for (enum access kind = 0; kind < ACCESS_KINDS; kind++)
            keep_most(&counts.cpus[kind], cpus[kind]);
        if (cpus[ACCESS_POLL])
            keep_most(&counts.writers_of_a_polled_line, cpus[ACCESS_WRITE]);
    }
    munmap(tables, sizeof(*tables));
    return counts;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the compiler's names. */
#define IGNORED(name)                                                                              \
    void __tsan_##name(void)                                                                       \
    {                                                                                              \
    }
#define PLAIN(size)                                                                                \
    IGNORED(read##size)                                                                            \
    IGNORED(unaligned_read##size)                                                                  \
    void __tsan_unaligned_write##size(void *address)                                               \
    {                                                                                              \
        note(address, size, ACCESS_WRITE);                                                         \
    }                                                                                              \
    void __tsan_write##size(void *address)                                                         \
    {                                                                                              \
        note(address, size, ACCESS_WRITE);                                                         \
    }

/* The fake machine's CPUs take turns, so nothing here has to be atomic. */
#define MODIFY(bits, name, result)                                                                 \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t value)     \
    {                                                                                              \
        note_modify(address, sizeof(value));                                                       \
        uint##bits##_t old = *address;                                                             \
        *address = (result);                                                                       \
        return old;                                                                                \
    }
#define ATOMIC(bits)                                                                               \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *address)                       \
    {                                                                                              \
        note(address, sizeof(*address), ACCESS_POLL);                                              \
        return *address;                                                                           \
    }                                                                                              \
    void __tsan_atomic##bits##_store(uint##bits##_t *address, uint##bits##_t value)                \
    {                                                                                              \
        note(address, sizeof(value), ACCESS_WRITE);                                                \
        *address = value;                                                                          \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *address, uint##bits##_t expected, uint##bits##_t value)                    \
    {                                                                                              \
        note_modify(address, sizeof(value));                                                       \
        uint##bits##_t old = *address;                                                             \
        *address = old == expected ? value : old;                                                  \
        return old;                                                                                \
    }                                                                                              \
    bool __tsan_atomic##bits##_compare_exchange_strong(                                            \
        uint##bits##_t *address, uint##bits##_t *expected, uint##bits##_t value)                   \
    {                                                                                              \
        uint##bits##_t wanted = *expected;                                                         \
        *expected = __tsan_atomic##bits##_compare_exchange_val(address, wanted, value);            \
        return *expected == wanted;                                                                \
    }                                                                                              \
    MODIFY(bits, exchange, value)                                                                  \
    MODIFY(bits, fetch_add, old + value)                                                           \
    MODIFY(bits, fetch_sub, old - value)

IGNORED(init)
IGNORED(func_entry)
IGNORED(func_exit)
IGNORED(read_range)
IGNORED(atomic_thread_fence)
IGNORED(atomic_signal_fence)
PLAIN(1)
PLAIN(2)
PLAIN(4)
PLAIN(8)
PLAIN(16)
ATOMIC(8)
ATOMIC(16)
ATOMIC(32)
ATOMIC(64)

void __tsan_write_range(void *address, size_t size)
{
    if (size)
        note(address, size, ACCESS_WRITE);
}

/* clang sends these calls here too. */
void *__tsan_memset(void *to, int byte, size_t size)
{
    __tsan_write_range(to, size);
    return memset(to, byte, size);
}

void *__tsan_memmove(void *to, const void *from, size_t size)
{
    __tsan_write_range(to, size);
    return memmove(to, from, size);
}

void *__tsan_memcpy(void *to, const void *from, size_t size)
{
    return __tsan_memmove(to, from, size);
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
