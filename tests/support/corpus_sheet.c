#include "tests/support/corpus_sheet.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/unit.h"

struct bytes sheet_read_file(const char *format, ...)
{
    char path[PATH_MAX];
    int used = snprintf(path, sizeof(path), "%s/", getenv("CORPUS"));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + used, sizeof(path) - used, format, arguments);
    va_end(arguments);

    struct stat status;
    if (stat(path, &status) != 0)
        return (struct bytes){0};
    FILE *file = fopen(path, "rb");
    uint8_t *data = calloc(status.st_size + 1, 1);
    assert(file && data);
    size_t size = fread(data, 1, status.st_size, file);
    fclose(file);
    return (struct bytes){data, size};
}

struct sheet sheet_open(const char *folder, const char *name)
{
    struct bytes file = sheet_read_file("%s/%s.tsv", folder, name);
    assert(file.size);
    struct sheet sheet = {.text = (char *)file.data, .cells = calloc(file.size, sizeof(char *))};
    assert(sheet.cells);

    size_t count = 0;
    for (char *cell = sheet.text; *cell;) {
        sheet.cells[count++] = cell;
        while (*cell && *cell != '\t' && *cell != '\n')
            cell++;
        if (*cell == '\n' && !sheet.columns)
            sheet.columns = count;
        if (*cell)
            *cell++ = '\0';
    }
    assert(sheet.columns && count % sheet.columns == 0);
    sheet.rows = count / sheet.columns - 1;
    return sheet;
}

void sheet_close(struct sheet *sheet)
{
    free(sheet->cells);
    free(sheet->text);
}

const char *sheet_cell(const struct sheet *sheet, size_t row, const char *column)
{
    size_t index = 0;
    while (index < sheet->columns && strcmp(sheet->cells[index], column) != 0)
        index++;
    assert(row < sheet->rows && index < sheet->columns);
    return sheet->cells[(row + 1) * sheet->columns + index];
}

uint64_t sheet_number(const struct sheet *sheet, size_t row, const char *column)
{
    return strtoull(sheet_cell(sheet, row, column), NULL, 0);
}

size_t sheet_find(const struct sheet *sheet, size_t row, const char *machine)
{
    while (row < sheet->rows && strcmp(sheet_cell(sheet, row, "machine"), machine) != 0)
        row++;
    return row;
}

static void skipped_as_CORPUS_names_no_folder(void **state)
{
    (void)state;
    skip();
}

int sheet_test_machines(const char *folder, const char *name, void (*test)(void **state))
{
    const char *corpus = getenv("CORPUS");
    struct stat status;
    if (!corpus || stat(corpus, &status) != 0) {
        const struct CMUnitTest none[] = {cmocka_unit_test(skipped_as_CORPUS_names_no_folder)};
        return cmocka_run_group_tests_name(folder, none, NULL, NULL);
    }

    struct sheet sheet = sheet_open(folder, name);
    assert(sheet.rows);
    struct CMUnitTest *tests = calloc(sheet.rows, sizeof(*tests));
    assert(tests);
    for (size_t row = 0; row < sheet.rows; row++) {
        const char *machine = sheet_cell(&sheet, row, "machine");
        tests[row] = (struct CMUnitTest){machine, test, .initial_state = (void *)machine};
    }
    int failed = _cmocka_run_group_tests(folder, tests, sheet.rows, NULL, NULL);
    free(tests);
    sheet_close(&sheet);
    return failed;
}
