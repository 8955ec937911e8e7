/* QR codes (ISO/IEC 18004) in byte mode, at error-correction level L. */
#pragma once

#include "kernel/lib/bytes.h"

enum {
    QR_WIDTH_LIMIT = 177, /* modules, in version 40 */
    QR_BYTE_LIMIT = 2953,
    QR_QUIET_ZONE = 4, /* light modules that a reader needs on each side */
};

struct qr {
    int width;
    uint8_t modules[QR_WIDTH_LIMIT][QR_WIDTH_LIMIT];
};

/* How many bytes fit in a code that is at most `width` modules wide. */
size_t qr_capacity(size_t width);

/* Makes the smallest code that holds `data`. False if none does. */
bool qr_encode(struct qr *code, struct bytes data);

/* Everything outside the code is light. */
bool qr_is_dark(const struct qr *code, int x, int y);
