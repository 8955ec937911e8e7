/* Reads and writes a register, whether it is a port or in memory. */
#include "kernel/drivers/device.h"

#include "kernel/cpu/hardware.h"
#include "kernel/cpu/paging.h"

enum {
    PORT_COUNT = 0x10000,
};

bool device_open(struct device_register *base, uint64_t size)
{
    if (base->space == REGISTER_MEMORY && !paging_map_device(base->address, size))
        base->space = REGISTER_ABSENT;
    if (base->space == REGISTER_PORT && base->address > PORT_COUNT - size)
        base->space = REGISTER_ABSENT;
    return base->space != REGISTER_ABSENT;
}

uint32_t device_read(const struct device_register *base, unsigned offset)
{
    if (base->space == REGISTER_PORT)
        return hardware_port_read((uint16_t)(base->address + offset), base->width);
    return hardware_mmio_read(base->address + offset, base->width);
}

void device_write(const struct device_register *base, unsigned offset, uint32_t value)
{
    if (base->space == REGISTER_PORT)
        hardware_port_write((uint16_t)(base->address + offset), base->width, value);
    else
        hardware_mmio_write(base->address + offset, base->width, value);
}
