/* Logs what the code that the host shares has found, which cannot log by itself. */
#pragma once

#include "ucode/files/catalog.h"

/* `place` is NULL, or keys that say which CPU it concerns. */
void findings_log(const struct finding *finding, const char *place);
