/* Firmware's tables, and a loader's hand-over. */
#include <string.h>

#include "tests/fake/state.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/updates.h"

#define ROM_ADDRESS 0xF0000
#define TABLES_ADDRESS MIB
#define IMAGE_ADDRESS (2 * MIB)
#define POOL_ADDRESS (4 * MIB)
/* Loaders promise no alignment. */
#define MODULES_ADDRESS (8 * MIB + 4)

enum {
    MADT_WAKEUP = 0x10,
    SPCR_BIT_WIDTH = 41,
    SPCR_ACCESS_SIZE = 43,
    SPCR_57600_BAUD = 6,
};

static struct table table;

static uint32_t place_at(uint64_t address)
{
    memcpy(fake.ram + address, table.data, table.size);
    return (uint32_t)address;
}

static uint32_t place(void)
{
    static uint64_t used;
    used += align_up(table.size, 16);
    return place_at(TABLES_ADDRESS + used - align_up(table.size, 16));
}

/* As on real servers, every core's first thread is listed before any second one. */
static uint32_t place_madt(void)
{
    table_madt(&table);
    for (unsigned thread = 0; thread < fake.machine.threads; thread++) {
        for (const struct fake_core *core = fake.cores; core < fake.cores + fake.core_count;
             core++) {
            if (thread >= core->thread_count)
                continue;
            const struct fake_cpu *cpu = &core->threads[thread];
            uint32_t flags = fake_quirk(cpu, QUIRK_UNLISTED) ? 0 : TABLE_CPU_ENABLED;
            if (cpu->apic_id < UINT8_MAX)
                table_madt_apic(&table, (uint8_t)cpu->apic_id, flags);
            else
                table_madt_x2apic(&table, cpu->apic_id, flags);
        }
    }
    if (fake.machine.tables == TABLES_ACPI_MAILBOX)
        table_acpi_set(&table, table_madt_entry(&table, MADT_WAKEUP, 16) + 8, 8,
                       FAKE_MAILBOX_ADDRESS);
    return place();
}

static uint32_t place_spcr(uint64_t address)
{
    bool in_memory = address >= FAKE_PORT_COUNT;
    table_spcr(&table, in_memory ? TABLE_MEMORY_SPACE : TABLE_PORT_SPACE, address, SPCR_57600_BAUD);
    if (in_memory) {
        table_acpi_set(&table, SPCR_BIT_WIDTH, 1, 32);
        table_acpi_set(&table, SPCR_ACCESS_SIZE, 1, 3);
    }
    return place();
}

static uint32_t place_srat(void)
{
    table_srat(&table, 3);
    for (size_t i = 0; i < fake.cpu_count; i++)
        table_srat_cpu(&table, fake.cpus[i].apic_id, fake.cpus[i].package, TABLE_CPU_ENABLED);
    uint64_t size = fake.machine.memory_size / fake.machine.nodes;
    for (uint32_t node = 0; node < fake.machine.nodes; node++)
        table_srat_memory(&table, FAKE_FREE_ADDRESS + node * size, size, node, 1);
    return place();
}

static uint64_t place_acpi(void)
{
    static const char sleep_state_5[] = "\x08_S5_\x12\x08\x04\x0A\x07\x0A\x07\x00";
    uint64_t listed[5];
    size_t count = 0;
    table_aml(&table, "DSDT", sleep_state_5, sizeof(sleep_state_5));
    table_fadt(&table, place());
    listed[count++] = place();
    listed[count++] = place_madt();
    if (!fake.machine.no_hpet) {
        table_hpet(&table, FAKE_HPET_ADDRESS);
        listed[count++] = place();
    }
    if (fake.machine.has_spcr)
        listed[count++] = place_spcr(fake.machine.spcr_address);
    if (fake.machine.nodes)
        listed[count++] = place_srat();
    table_root(&table, 8, listed, count);
    table_rsdp(&table, 0, place());
    return place();
}

static void place_mp_tables(void)
{
    table_mp(&table);
    for (size_t i = 0; i < fake.cpu_count; i++)
        table_mp_entry(&table, 0, (uint8_t)fake.cpus[i].apic_id, TABLE_CPU_ENABLED);
    table_mp_pointer(&table, place(), 0);
    place_at(ROM_ADDRESS);
}

static uint64_t place_smbios(void)
{
    table.size = 0;
    table_smbios_structure(&table, 0, "Fake Firmware", "1.2.3");
    table_smbios_structure(&table, 1, "Fake Maker", "Fake Server");
    uint32_t size = (uint32_t)table.size;
    table_smbios_entry(&table, 3, place(), size);
    return place();
}

static struct blob build(const struct fake_update *update)
{
    struct blob blob = {0};
    if (fake.machine.amd)
        build_amd_patch(&blob, (struct amd_spec){update->signature, update->revision,
                                                 update->minimum, .size = update->size});
    else
        build_intel(&blob,
                    (struct intel_spec){update->signature, update->platforms, update->revision,
                                        update->minimum, .size = update->size});
    return blob;
}

static void place_modules(struct boot_info *info)
{
    uint64_t address = MODULES_ADDRESS;
    for (size_t i = 0; i < COUNT_OF(fake.updates) && fake.machine.updates[i].revision; i++) {
        struct fake_update *update = &fake.machine.updates[i];
        if (!update->signature)
            update->signature = fake.machine.signature;
        if (!update->platforms)
            update->platforms = 0xFF;
        struct blob blob = build(update);
        fake.updates[i] = (struct bytes){blob.data, blob.size};
        if (update->member) {
            struct blob archive = {0};
            build_cpio_member(&archive, update->member, blob);
            build_cpio_trailer(&archive);
            blob = archive;
        }
        memcpy(fake.ram + address, blob.data, blob.size);
        fake.ram[address + blob.size / 2] ^= update->damaged;
        boot_info_add_module(info, (struct boot_module){address, .size = blob.size});
        address += blob.size;
    }
}

void fake_firmware(struct boot_info *info)
{
    const struct fake_machine *machine = &fake.machine;
    info->loader = "fake";
    info->by_kexec = machine->by_kexec;
    info->image = (struct memory_range){IMAGE_ADDRESS, POOL_ADDRESS};
    info->page_table_pool = POOL_ADDRESS;
    boot_info_add_options(info, machine->options);
    memory_map_add(&info->free_memory, FAKE_FREE_ADDRESS, machine->memory_size);
    if (!machine->no_low_memory)
        memory_map_add(&info->free_memory, 0, 639 * KIB);
    if (machine->has_screen)
        info->screen =
            (struct screen_config){SCREEN_VGA_TEXT, FAKE_SCREEN_ADDRESS, FAKE_SCREEN_COLUMNS,
                                   FAKE_SCREEN_ROWS, .pitch = 2 * FAKE_SCREEN_COLUMNS};

    if (machine->tables == TABLES_MP)
        place_mp_tables();
    else if (machine->tables != TABLES_NONE)
        info->rsdp = place_acpi();
    info->smbios = place_smbios();
    place_modules(info);
}
