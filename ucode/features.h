/* The CPUID words and capability MSRs that an update can change. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernel/lib/text.h"

enum feature_word {
    FEATURES_1_ECX,
    FEATURES_1_EDX,
    FEATURES_6_EAX,
    FEATURES_7_0_EBX,
    FEATURES_7_0_ECX,
    FEATURES_7_0_EDX,
    FEATURES_7_1_EAX,
    FEATURES_7_1_EDX,
    FEATURES_7_2_EDX,
    FEATURES_D_1_EAX,
    FEATURES_80000001_ECX,
    FEATURES_80000001_EDX,
    FEATURES_80000008_EBX,
    FEATURES_80000021_EAX,
    FEATURES_80000021_ECX,
    FEATURES_ARCH_CAPABILITIES,
    FEATURES_CORE_CAPABILITIES,
    FEATURE_WORDS,
};

struct features {
    uint64_t words[FEATURE_WORDS];
};

/* Of the calling CPU, outside the window. An MSR that is not announced, or faults, counts as 0. */
void features_read(struct features *features);

/* Sets the bits in which two CPUs differ and should not. */
void features_add_differences(struct features *differing, const struct features *first,
                              const struct features *other);
/* The names of the bits that are set, each after `separator` but the first. */
void features_list(const struct features *features, struct text *text, const char *separator);

struct feature_name {
    char text[32];
};

/* The usual name, else the position, such as "cpuid.7.0.edx.17". */
struct feature_name features_name(enum feature_word word, unsigned bit);
