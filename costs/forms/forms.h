/* The table of instruction forms, and how to run one. Host tests link a fake for forms.asm. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "costs/forms/layout.h"

#define FORM_ABSENT "the CPU does not offer it"
#define FORM_TRAPS "CPUID announces it, but it traps"

/* As the macro `form` in macros.inc writes it. */
struct form {
    uint32_t name, family;      /* offsets in forms_names */
    int32_t check, loop, paced; /* offsets in forms_code; `paced` is the loop for Zen 5 */
    uint16_t defined_flags;
    uint8_t needs[2];
    uint8_t file, data;
    bool is_latency;
};
_Static_assert(sizeof(struct form) == 28, "a row of the table");

union form_state {
    struct {
        uint64_t vectors[5][8], memory[32], integers[5], masks[5], flags, mxcsr;
    };
    _Alignas(64) uint64_t words[STATE_MXCSR / 8 + 1];
};
_Static_assert(offsetof(union form_state, memory) == STATE_MEMORY &&
                   offsetof(union form_state, integers) == STATE_INTEGERS &&
                   offsetof(union form_state, masks) == STATE_MASKS &&
                   offsetof(union form_state, flags) == STATE_FLAGS &&
                   offsetof(union form_state, mxcsr) == STATE_MXCSR,
               "layout.h");

extern const struct form forms[];
extern const uint32_t forms_count;
extern const char forms_names[], forms_trapped[];

/* Runs the code at that offset. A fault that resumes at forms_trapped makes it return false. */
bool forms_run(union form_state *out, const union form_state *in, unsigned file, int32_t code,
               unsigned turns);

/* The rest is in run.c, for one CPU at a time. It needs `vector_harness`. */

/* Reads what the calling CPU offers now. */
void forms_survey(void);
bool forms_is_offered(const struct form *form);

/* `count` times, a multiple of FORM_COPIES, and one turn more. False if it traps. */
bool forms_repeat(const struct form *form, unsigned count);

/* Once, on these inputs. False if it traps. */
bool forms_once(const struct form *form, const union form_state *in, union form_state *out);
