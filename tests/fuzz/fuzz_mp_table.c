/* The input is memory from the start of the last KiB of base memory: a pointer, then a table. */
#include "kernel/firmware/cpu_list.h"
#include "tests/fuzz/cpu_list_check.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/physical_memory.h"

enum {
    BASE = 639 << 10,
    POINTER_SIZE = 16,
    POINTER_SUM = 10,
    TABLE_LENGTH = POINTER_SIZE + 4,
    TABLE_SUM = POINTER_SIZE + 7,
};

static struct table image;

static void parse_image(void)
{
    physical_memory_put(BASE, NULL, KIB);
    physical_memory_put(BASE, image.data, image.size);
    struct cpu_list list = cpu_list_for_check();
    uint64_t pointer = mp_table_search(physical_memory_read);
    cpu_list_check(&list, mp_table_parse(physical_memory_read, pointer, &list));
    physical_memory_clear();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    image.size = 0;
    table_append(&image, data, smaller(size, TABLE_CAPACITY));
    parse_image();

    /* Nearly every mutation breaks a sum, so try again with both put right. */
    size_t length = bytes_u16(table_bytes(&image), TABLE_LENGTH);
    if (image.size > TABLE_SUM && bytes_hold(table_bytes(&image), POINTER_SIZE, length)) {
        table_balance(&image, POINTER_SUM, 0, POINTER_SIZE);
        table_balance(&image, TABLE_SUM, POINTER_SIZE, length);
        parse_image();
    }
    return 0;
}

void fuzz_seeds(void)
{
    static struct table table;
    table_mp(&table);
    for (uint8_t id = 0; id < 3; id++)
        table_mp_entry(&table, 0, id, TABLE_CPU_ENABLED);
    for (uint8_t type = 1; type <= 4; type++)
        table_mp_entry(&table, type, 0, 0);

    table_mp_pointer(&image, BASE + POINTER_SIZE, 0);
    table_append(&image, table.data, table.size);
    fuzz_seed(image.data, image.size);
}
