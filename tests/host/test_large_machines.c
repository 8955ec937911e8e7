/* Boots that are too large for ThreadSanitizer. */
#include "tests/fake/scenario.h"

/* Ten seconds at 115200 baud, with ten bits to a byte. */
#define LOG_BUDGET 115200
#define THREADS_448 UPDATE, .packages = 8, .cores = 28, .package_shift = 7

static void log_fits_the_budget(const struct fake_trace *trace)
{
    print_message("448 threads: %zu bytes\n", trace->outputs[0].size);
    assert_in_range(trace->outputs[0].size, 1, LOG_BUDGET);
}

static const struct scenario rows[] = {
    {"2,048 sparse IDs",
     {UPDATE, .packages = 8, .cores = 128, .core_stride = 3, .package_shift = 28},
     {"machine listed=2048 threads=2048 cores=1024 packages=8 apic=x2apic",
      "2048 cpu after=0x200005e outcome=updated",
      "cpu apic=1879048955 package=7 core=381 thread=1"},
     1024,
     1024},
    {"the log of 448 threads in parallel",
     {"flush=on", THREADS_448},
     {"448 cpu"},
     224,
     .check = log_fits_the_budget},
    {"the log of 448 threads in series",
     {"flush=on mode=serial", THREADS_448},
     {"448 cpu"},
     224,
     1,
     .check = log_fits_the_budget},
};

int main(void)
{
    return scenario_run_all("large machines", rows, COUNT_OF(rows));
}
