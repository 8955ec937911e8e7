/* Four- or five-level page tables, filled on demand. */
#include "kernel/cpu/paging.h"

#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/string.h"

#define PRESENT_WRITABLE UINT64_C(0x3)
/* Every table has it, so that the last level alone decides. */
#define USER UINT64_C(0x4)
/* PCD alone, so that an MTRR may still make a framebuffer write-combining. */
#define UNCACHED UINT64_C(0x10)
#define LARGE UINT64_C(0x80)
#define LARGE_SIZE (2 * MIB)
#define ADDRESS_MASK UINT64_C(0x000FFFFFFFFFF000)
#define FIRST_MIB_ALIAS PAGING_LIMIT
#define USER_ALIAS (FIRST_MIB_ALIAS + MIB)

static uint64_t *level_four;
static struct memory_range spare_tables;
static uint64_t physical_limit;

static uint64_t *new_table(void)
{
    if (spare_tables.start == spare_tables.end)
        return NULL;
    spare_tables.end -= PAGE_SIZE;
    return memset((void *)spare_tables.end, 0, PAGE_SIZE);
}

/* The entry for `address` at `level` (1 maps 4 KiB), or a large page above it. */
static uint64_t *find_entry(uint64_t address, unsigned level)
{
    uint64_t *table = level_four;
    for (unsigned current = 4;; current--) {
        uint64_t *entry = &table[address >> (3 + 9 * current) & 511];
        if (current == level || *entry & LARGE)
            return entry;
        if (!*entry) {
            uint64_t *below = new_table();
            if (!below)
                return NULL;
            *entry = (uintptr_t)below | PRESENT_WRITABLE | USER;
        }
        table = (uint64_t *)(*entry & ADDRESS_MASK);
    }
}

static bool map_range(uint64_t base, uint64_t address, uint64_t size, uint64_t caching)
{
    if (!level_four || address >= physical_limit || size > physical_limit - address)
        return false;
    uint64_t end = address + size;
    for (uint64_t page = align_down(address, PAGE_SIZE); page < end; page += PAGE_SIZE) {
        bool whole = page % LARGE_SIZE == 0 && end - page >= LARGE_SIZE;
        uint64_t *entry = find_entry(base + page, 2);
        if (entry && !*entry && whole)
            *entry = page | PRESENT_WRITABLE | caching | LARGE;
        if (entry && *entry & LARGE) {
            page = align_down(page, LARGE_SIZE) + LARGE_SIZE - PAGE_SIZE;
            continue;
        }
        entry = find_entry(base + page, 1);
        if (!entry)
            return false;
        bool stale = *entry && caching;
        *entry |= page | PRESENT_WRITABLE | caching;
        if (stale)
            hardware_flush_page((void *)(base + page));
    }
    return true;
}

static void switch_to_tables(struct memory_range tables, struct memory_range pool,
                             struct memory_range image)
{
    spare_tables = tables;
    level_four = new_table();

    /* Five levels can be switched off only with paging off, so firmware's choice is kept. */
    uint64_t cr4 = control_read_cr4();
    uint64_t *root = level_four;
    if (cr4 & CR4_FIVE_LEVELS) {
        root = new_table();
        root[0] = (uintptr_t)level_four | PRESENT_WRITABLE | USER;
    }

    map_range(0, PAGE_SIZE, MIB - PAGE_SIZE, 0);
    map_range(FIRST_MIB_ALIAS, 0, MIB, 0);
    map_range(0, pool.start, pool.end - pool.start, 0);
    map_range(0, image.start, image.end - image.start, 0);
    control_write_cr3((uintptr_t)root);
    /* Firmware's global pages would outlive the switch. */
    control_write_cr4(cr4 & ~(uint64_t)CR4_GLOBAL_PAGES);
}

/*
 * After kexec, the loader's tables map only the memory that Linux used, which with mem= or memmap=
 * need not include the pool. So the first tables lie in the image. They cannot stay, since the
 * image may lie above 4 GiB.
 */
void paging_start(struct memory_range pool, struct memory_range image)
{
    /* Without a pool, enough to reach ACPI, the console and the screen, so that `then=` works. */
    static _Alignas(PAGE_SIZE) uint8_t first[32 * PAGE_SIZE];
    unsigned address_bits = bit_field(processor_leaf(LEAF_SIZES, 0).eax, 5, 0);
    physical_limit = smaller(BIT(address_bits ? address_bits : 36), PAGING_LIMIT);
    switch_to_tables((struct memory_range){(uintptr_t)first, (uintptr_t)first + sizeof(first)},
                     pool, image);
    if (pool.end)
        switch_to_tables(pool, pool, image);
}

void *paging_map(uint64_t address, uint64_t size)
{
    if (address < PAGE_SIZE)
        return level_four && size <= MIB - address ? (void *)(FIRST_MIB_ALIAS + address) : NULL;
    return map_range(0, address, size, 0) ? (void *)address : NULL;
}

bool paging_map_device(uint64_t address, uint64_t size)
{
    return address >= PAGE_SIZE && map_range(0, address, size, UNCACHED);
}

uint64_t paging_alias_for_user(const void *code)
{
    uint64_t *entry = find_entry(USER_ALIAS, 1);
    if (!entry)
        return 0;
    *entry = ((uintptr_t)code & ADDRESS_MASK) | PRESENT_WRITABLE | USER;
    return USER_ALIAS + (uintptr_t)code % PAGE_SIZE;
}

struct bytes paging_read(uint64_t address, size_t size)
{
    const uint8_t *data = paging_map(address, size);
    return (struct bytes){data, data ? size : 0};
}
