/* Linked into a test program, so that it runs only the case that TEST_CASE names. */
#include <stdlib.h>

#include "tests/support/unit.h"

static __attribute__((constructor)) void select_case(void)
{
    cmocka_set_test_filter(getenv("TEST_CASE"));
}
