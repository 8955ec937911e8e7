/* Writes a target's seeds into the folder that FUZZ_SEEDS names, before libFuzzer reads it. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

void fuzz_seed(const void *data, size_t size)
{
    static unsigned count;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/seed-%u", getenv("FUZZ_SEEDS"), count++);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    if (getenv("FUZZ_SEEDS"))
        fuzz_seeds();
    return 0;
}
