/* The table of instruction forms, and how to run one. Host tests link a fake for forms.asm. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "costs/forms/layout.h"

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

struct form_state {
    _Alignas(64) uint64_t vectors[5][8];
    uint64_t memory[32];
    uint64_t integers[5], masks[5];
    uint64_t flags, mxcsr;
};
_Static_assert(offsetof(struct form_state, memory) == STATE_MEMORY &&
                   offsetof(struct form_state, integers) == STATE_INTEGERS &&
                   offsetof(struct form_state, masks) == STATE_MASKS &&
                   offsetof(struct form_state, flags) == STATE_FLAGS &&
                   offsetof(struct form_state, mxcsr) == STATE_MXCSR,
               "layout.h");

extern const struct form forms[];
extern const uint32_t forms_count;
extern const char forms_names[], forms_trapped[];

/* Runs the code at that offset. A fault that resumes at forms_trapped makes it return false. */
bool forms_run(struct form_state *out, const struct form_state *in, unsigned file, int32_t code,
               unsigned turns);

/* The rest is in run.c, for one CPU at a time. It needs `vector_harness`. */

/* Reads what the calling CPU offers now. */
void forms_survey(void);
bool forms_is_offered(const struct form *form);
/* Whether it hardly feels what else runs on the core. */
bool forms_is_chain(const struct form *form);

/* `count` times, a multiple of FORM_COPIES, and one turn more. False if it traps. */
bool forms_repeat(const struct form *form, unsigned count);

/* Once, on these inputs. False if it traps. */
bool forms_once(const struct form *form, const struct form_state *in, struct form_state *out);
