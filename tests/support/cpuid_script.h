/* A scripted CPU, for a test program that includes this once and so gets its own hardware_cpuid. */
#pragma once

#include <string.h>

#include "kernel/cpu/hardware.h"
#include "kernel/lib/bytes.h"

static struct {
    uint32_t leaf, subleaf;
    struct cpuid answer;
} script[64];
static size_t script_length;

/* The last answer given for a leaf wins. */
static void script_leaf(uint32_t leaf, uint32_t subleaf, struct cpuid answer)
{
    script[script_length].leaf = leaf;
    script[script_length].subleaf = subleaf;
    script[script_length++].answer = answer;
}

static void script_begin(const char *vendor, uint32_t maximum, uint32_t extended_maximum)
{
    uint32_t name[3];
    memcpy(name, vendor, sizeof(name));
    script_length = 0;
    script_leaf(0, 0, (struct cpuid){maximum, name[0], name[2], name[1]});
    script_leaf(0x80000000, 0, (struct cpuid){.eax = extended_maximum});
}

struct cpuid hardware_cpuid(uint32_t leaf, uint32_t subleaf)
{
    for (size_t i = script_length; i--;) {
        if (script[i].leaf == leaf && script[i].subleaf == subleaf)
            return script[i].answer;
    }
    return (struct cpuid){0};
}
