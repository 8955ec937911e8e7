/*
 * The program behind `ucodebench snapshot`: the image's own probes, forms and checks, run by an
 * ordinary user. It prints a log. With --names, it lists what can be slower instead.
 */
#include <err.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "costs/probes.h"
#include "costs/steps.h"
#include "kernel/cpu/clock.h"
#include "kernel/firmware/machine.h"
#include "kernel/lib/statistics.h"
#include "kernel/log.h"
#include "smp/dispatch.h"
#include "tools/snapshot/user_mode.h"
#include "ucode/features.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"
#define DMI_FOLDER "/sys/class/dmi/id/"

enum {
    /* Checking the values takes about 10 ms for each core on top. */
    LIMIT_MS = 13000,
    LINE_SIZE = 256,
};

/* Besides the microcode, what can change the figures between two snapshots. */
static const char *const settings[] = {
    "/proc/sys/kernel/osrelease",   DMI_FOLDER "bios_version",
    CPU_FOLDER "smt/control",       CPU_FOLDER "cpu0/cpufreq/scaling_governor",
    CPU_FOLDER "cpufreq/boost",     CPU_FOLDER "intel_pstate/no_turbo",
    CPU_FOLDER "vulnerabilities/*",
};

struct machine machine;

struct line {
    char text[LINE_SIZE];
};

/* The first line that starts so, less that start; empty if there is none or no such file. */
static struct line read_line(const char *path, const char *start)
{
    struct line found = {""};
    FILE *file = fopen(path, "r");
    if (!file)
        return found;
    for (char text[LINE_SIZE]; fgets(text, sizeof(text), file);) {
        struct word word = {text, strcspn(text, "\n")};
        if (word_strip(&word, start)) {
            text_format(found.text, sizeof(found.text), "%.*s", (int)word.length, word.text);
            break;
        }
    }
    (void)fclose(file);
    return found;
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Both ends are read again if the process was held up in between. */
static double seconds_at(uint64_t *ticks)
{
    double best = 0, shortest = 1e9;
    for (unsigned i = 0; i < 10; i++) {
        double before = seconds(CLOCK_MONOTONIC_RAW);
        uint64_t now = hardware_tsc();
        double span = seconds(CLOCK_MONOTONIC_RAW) - before;
        if (span < shortest) {
            shortest = span;
            best = before;
            *ticks = now;
        }
    }
    return best;
}

static void log_clock(void)
{
    uint64_t first = 0, last = 0;
    double start = seconds_at(&first);
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    double span = seconds_at(&last) - start;
    clock_set_rate((uint64_t)((double)(last - first) / span));
    log_record("clock", "hz=%lu source=linux", clock_rate());
}

static void log_machine(void)
{
    const struct processor *processor = &machine.processor;
    processor_identify(&machine.processor);
    log_record("machine",
               "vendor=%s signature=0x%x platform=- hypervisor=%s threads=%zu cores=%zu "
               "packages=%zu model=%s maker=%s product=%s",
               processor->vendor_name, processor->signature,
               processor->hypervisor[0] ? processor->hypervisor : "none", cpus.threads, cpus.cores,
               cpus.packages, processor->brand, read_line(DMI_FOLDER "sys_vendor", "").text,
               read_line(DMI_FOLDER "product_name", "").text);
    struct line revision = read_line("/proc/cpuinfo", "microcode\t: ");
    if (revision.text[0])
        log_record("running", "step=0 revision=%s", revision.text);

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        glob_t found = {0};
        glob(settings[i], 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            log_record("setting", "name=%s value=%s", found.gl_pathv[j],
                       read_line(found.gl_pathv[j], "").text);
        globfree(&found);
    }
}

static struct features first_features, differing;

static void compare_features(struct cpu *self, void *context)
{
    (void)self;
    (void)context;
    struct features own;
    features_read(&own);
    features_add_differences(&differing, &first_features, &own);
}

static void log_features(void)
{
    char names[6000];
    features_read(&first_features);
    struct text text = text_in(names, sizeof(names));
    features_list(&first_features, &text, ",");
    log_record("features", "names=%s", names);

    dispatch_all("survey", compare_features, NULL);
    text = text_in(names, sizeof(names));
    features_list(&differing, &text, ", ");
    if (text.length)
        log_warning("cpus-disagree", "CPUs DISAGREE: only some have %s", names);
}

static void list_names(void)
{
    for (size_t row = 0; row < probes_count + forms_count; row++) {
        const struct form *form = probes_row(row).form;
        if (form && (form == forms || form->family != form[-1].family))
            printf("\n%s\n", forms_names + form->family);
        puts(probes_row(row).name);
    }
}

static void take_snapshot(void)
{
    user_mode_start();
    log_record("begin", "version=" VERSION " loader=user options=steps=costs,instructions");
    log_clock();
    log_machine();
    log_features();

    double start = seconds(CLOCK_MONOTONIC), own_start = seconds(CLOCK_PROCESS_CPUTIME_ID);
    costs_configure(true);
    uint64_t unrest = costs_and_instructions(LIMIT_MS - 10 * smaller(cpus.cores, LIMIT_MS / 20));
    double own = seconds(CLOCK_PROCESS_CPUTIME_ID) - own_start;
    double share = own / (seconds(CLOCK_MONOTONIC) - start);
    log_record("host", "share=%s unrest=%s", statistics_decimal((uint64_t)(share * UNIT), 3).number,
               statistics_decimal(unrest, 3).number);
    log_end();
}

int main(int count, char **words)
{
    if (count == 2 && !strcmp(words[1], "--names"))
        list_names();
    else if (count == 1)
        take_snapshot();
    else
        errx(2, "run `ucodebench snapshot` instead");
    if (fflush(stdout))
        err(1, "cannot write the log");
    return 0;
}
