/* Parses words of the form key=value into a struct, by a table. */
#pragma once

#include "kernel/lib/text.h"

enum {
    CMDLINE_SIZE = 2048,
    CMDLINE_LIST_LIMIT = 16,
};

struct cmdline_list {
    uint32_t values[CMDLINE_LIST_LIMIT];
    size_t count;
};

/* A table ends with a row that has no name. */
struct cmdline_option {
    const char *name;
    const char *help;
    size_t field; /* its offset in the struct */
    /* Leaves the field alone if the value is bad. */
    bool (*parse)(const struct cmdline_option *option, struct word value, void *field);
    const char *const *choices; /* ending in NULL; or NULL, for numbers */
    uint32_t lowest, highest;   /* of a number; for a list, `highest` is its length */
    const char *expected;       /* in words, where the choices and limits do not say it */
};

/* Into a uint32_t: the position among the choices, or a decimal number. */
bool cmdline_choice(const struct cmdline_option *option, struct word value, void *field);
bool cmdline_number(const struct cmdline_option *option, struct word value, void *field);
/* Into a cmdline_list: choices, or else hexadecimal numbers, between commas. */
bool cmdline_list(const struct cmdline_option *option, struct word value, void *field);

/* The first few things that were refused, each with what would be valid. */
struct cmdline_problems {
    char messages[6][320];
    size_t count;
};

/* Adds what the option takes, in words. */
void cmdline_describe_values(struct text *text, const struct cmdline_option *option);

void cmdline_apply(const struct cmdline_option *table, struct word word, void *fields,
                   struct cmdline_problems *problems);

/* How often the list holds that value. */
unsigned cmdline_count(const struct cmdline_list *list, uint32_t value);

/* The line without the image's path, which QEMU and the UEFI shell put first. */
const char *cmdline_skip_path(const char *line);
