/* Intel's mailbox that transfers and checks an update ahead of the load. */
#pragma once

#include "kernel/lib/bytes.h"

#define STAGING_REGISTERS_SIZE 16

enum staging_result {
    STAGING_DONE,
    STAGING_UNSUPPORTED,
    STAGING_ERROR,
    STAGING_TIMEOUT,
    STAGING_ENDLESS,
};

/* Sends the whole update, header included, to the mapped registers at `address`. */
enum staging_result staging_send(uint64_t address, struct bytes update);

const char *staging_result_name(enum staging_result result);
