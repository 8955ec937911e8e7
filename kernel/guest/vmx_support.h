/* Intel VMX: what a CPU supports. Intel SDM volume 3, appendix A. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fixed_bits {
    uint64_t ones, allowed;
};

struct vmx_support {
    uint32_t revision;
    uint32_t pin_controls, primary_controls, secondary_controls, exit_controls, entry_controls;
    struct fixed_bits cr0, cr4;
    bool has_vpid;
    bool has_timer;
    unsigned timer_shift; /* the preemption timer is said to count once in 2^shift ticks */
};

/*
 * For the calling CPU; gives why it cannot run the guest, or NULL. If it can and firmware left
 * IA32_FEATURE_CONTROL unlocked, this allows VMX there and locks it, which lasts until reset.
 */
const char *vmx_enable(struct vmx_support *support);
