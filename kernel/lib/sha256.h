#pragma once

#include "kernel/lib/bytes.h"

struct sha256 {
    char hex[65];
};

struct sha256 sha256_of(struct bytes message);
