/* What a CPU offers to the probes: instructions, the controls that microcode adds, and its kind. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LEAF_1_ECX_XSAVE BIT(26)

enum core_type {
    CORE_UNIFORM,
    CORE_PERFORMANCE,
    CORE_EFFICIENCY,
};

enum verw_effect {
    VERW_UNKNOWN,
    VERW_PLAIN,
    VERW_CLEARS,
};

struct controls {
    bool flush_msr;
    bool ibpb, ibrs, ssbd;
    bool avx, avx2, avx512, rdrand, rdseed, rtm;
    uint64_t level_2_size;
    enum verw_effect verw;
    const char *immunity; /* why L1TF does not affect this CPU; NULL if it does */
    enum core_type core_type;
};

/* Of the calling CPU, as it is now: a load may have changed it. */
struct controls controls_read(void);

/* Whether the calling CPU is one of these models of family 6. */
bool controls_model_is_among(const uint8_t *models, size_t count);

/* False if the CPU refuses the write. */
bool controls_flush_by_msr(void);
bool controls_ibpb(void);

const char *controls_core_type_name(enum core_type type);
