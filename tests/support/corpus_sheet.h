/* The corpus's tab-separated files, and one cmocka case for each machine in them. */
#pragma once

#include "kernel/lib/bytes.h"

struct sheet {
    size_t rows; /* not counting the header */
    size_t columns;
    char **cells;
    char *text;
};

/* A file under $CORPUS, to be freed by the caller; empty if there is none. */
struct bytes sheet_read_file(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct sheet sheet_open(const char *folder, const char *name);
void sheet_close(struct sheet *sheet);
const char *sheet_cell(const struct sheet *sheet, size_t row, const char *column);
/* Decimal, or hex with 0x; "-" is 0. */
uint64_t sheet_number(const struct sheet *sheet, size_t row, const char *column);
/* The first row from `row` on that is this machine's, or the count of rows. */
size_t sheet_find(const struct sheet *sheet, size_t row, const char *machine);

/* Runs `test` once for each machine of the sheet, with its name as the state. */
int sheet_test_machines(const char *folder, const char *name, void (*test)(void **state));
