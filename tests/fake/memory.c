/* Stands in for paging and descriptors. RAM that the kernel has not mapped faults, as it would. */
#include <assert.h>
#include <sys/mman.h>

#include "kernel/cpu/descriptors.h"
#include "kernel/cpu/paging.h"
#include "tests/fake/state.h"

#define LINE_SIZE 64

static struct memory_range devices[64];
static size_t device_count;
static bool descriptors_built;
static bool unmapped[FAKE_RAM_SIZE / PAGE_SIZE];

void fake_memory_create(void)
{
    fake.ram = mmap(NULL, FAKE_RAM_SIZE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(fake.ram != MAP_FAILED);
    madvise(fake.ram, FAKE_RAM_SIZE, MADV_NOHUGEPAGE);
}

static void protect(uint64_t start, uint64_t end, int rights)
{
    mprotect(fake.ram + start, end - start, rights);
    for (uint64_t page = start / PAGE_SIZE; page < end / PAGE_SIZE; page++)
        unmapped[page] = rights == PROT_NONE;
}

void fake_memory_unmap(void)
{
    protect(2 * MIB, FAKE_RAM_SIZE, PROT_NONE);
}

uint64_t fake_dirty_bytes(uint64_t start, uint64_t size)
{
    static unsigned char pages[FAKE_RAM_SIZE / PAGE_SIZE];
    mincore(fake.ram, FAKE_RAM_SIZE, pages);
    uint64_t count = 0;
    for (size_t i = start / PAGE_SIZE; i < (start + size) / PAGE_SIZE; i++) {
        if (unmapped[i])
            continue;
        const uint64_t *words = (const uint64_t *)(fake.ram + i * PAGE_SIZE);
        for (size_t line = 0; pages[i] & 1 && line < PAGE_SIZE / LINE_SIZE; line++) {
            uint64_t bits = 0;
            for (size_t word = 0; word < LINE_SIZE / sizeof(*words); word++)
                bits |= *words++;
            count += bits != 0;
        }
    }
    return count * LINE_SIZE;
}

void paging_start(struct memory_range pool, struct memory_range image)
{
    if (pool.end > 4 * GIB || image.start >= image.end)
        fake_break("page tables that an AP cannot use");
}

static void require_boot_cpu_outside_window(void)
{
    if (fake_self->apic_id != fake.machine.boot_cpu || fake.cpus_in_window)
        fake_break("mapping on an AP, or inside the window");
}

void *paging_map(uint64_t address, uint64_t size)
{
    require_boot_cpu_outside_window();
    if (address >= FAKE_RAM_SIZE || size > FAKE_RAM_SIZE - address)
        return NULL;
    protect(align_down(address, PAGE_SIZE), align_up(address + size, PAGE_SIZE),
            PROT_READ | PROT_WRITE);
    return fake.ram + address;
}

struct bytes paging_read(uint64_t address, size_t size)
{
    const uint8_t *data = paging_map(address, size);
    return (struct bytes){data, data ? size : 0};
}

bool paging_map_device(uint64_t address, uint64_t size)
{
    require_boot_cpu_outside_window();
    if (address < PAGE_SIZE || address >= PAGING_LIMIT || device_count == COUNT_OF(devices))
        return false;
    devices[device_count++] = (struct memory_range){address, address + size};
    return true;
}

uint64_t paging_alias_for_user(const void *code)
{
    require_boot_cpu_outside_window();
    return (uintptr_t)code;
}

bool fake_device_is_mapped(uint64_t address)
{
    for (size_t i = 0; i < device_count; i++) {
        if (address >= devices[i].start && address < devices[i].end)
            return true;
    }
    return false;
}

void descriptors_build(void)
{
    descriptors_built = true;
}

void descriptors_load(void)
{
    fake_self->has_descriptors = descriptors_built;
}
