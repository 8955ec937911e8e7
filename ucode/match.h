/* Whether an update is made for a CPU, and what to say when none is. */
#pragma once

#include "ucode/choose.h"

bool match_fits(const struct update *update, const struct ucode_cpu *cpu);

/* Writes "CPU 0x50654 (platform ID 0)". */
void match_name_cpu(struct text *message, const struct ucode_cpu *cpu);
/* Each writes an error that names what was wanted and what the files hold. */
void match_explain_none(const struct catalog *catalog, const struct ucode_cpu *cpu,
                        struct finding *finding);
void match_explain_revision(const struct catalog *catalog, const struct ucode_cpu *cpu,
                            uint32_t revision, struct finding *finding);
