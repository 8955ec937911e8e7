#include "tests/emulator/launcher/launcher.h"

#define PRESENT 0x1ULL
#define WRITABLE 0x2ULL
#define GLOBAL 0x100ULL
#define NO_EXECUTE (1ULL << 63)

enum {
    PE_OFFSET = 60,
    PE_CODE_SIZE = 28,
    PE_CODE_START = 44,
};

extern const UINT8 ImageBase[];
void strict_paging_switch(const void *root);

static _Alignas(EFI_PAGE_SIZE) UINT64 tables[192][512];

static void map_pages(UINT64 start, UINT64 size, UINT64 rights)
{
    static UINTN used = 1;
    for (UINT64 page = start; page < start + size; page += EFI_PAGE_SIZE) {
        UINT64 *table = tables[0];
        for (unsigned shift = 48; shift > EFI_PAGE_SHIFT; shift -= 9) {
            UINT64 *entry = &table[page >> shift & 511];
            if (!*entry && used == sizeof(tables) / sizeof(tables[0]))
                __builtin_trap();
            if (!*entry)
                *entry = (UINTN)tables[used++] | PRESENT | WRITABLE;
            table = (UINT64 *)(*entry & ~(UINT64)EFI_PAGE_MASK);
        }
        table[page >> EFI_PAGE_SHIFT & 511] = page | PRESENT | GLOBAL | rights;
    }
}

static void map_code(const UINT8 *image)
{
    const UINT8 *header = image + *(const UINT32 *)(image + PE_OFFSET);
    map_pages((UINTN)image + *(const UINT32 *)(header + PE_CODE_START),
              *(const UINT32 *)(header + PE_CODE_SIZE), 0);
}

void strict_paging_start(const struct map *map, const UINT8 *application)
{
    FOR_EACH_RANGE(map->descriptors, map->size, map->step)
    {
        if (range->Type != EfiConventionalMemory && range->Attribute & EFI_MEMORY_WB)
            map_pages(range->PhysicalStart, range->NumberOfPages * EFI_PAGE_SIZE,
                      WRITABLE | NO_EXECUTE);
    }
    map_code(application);
    map_code(ImageBase);
    strict_paging_switch(tables[0]);
}
