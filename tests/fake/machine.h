/*
 * A fake machine under the kernel's own C files. Each CPU is a thread and each boot a forked child.
 *
 * Time is virtual and the threads take turns, so a boot runs the same way whatever else the host
 * is doing, and a time-out of seconds passes in milliseconds. ThreadSanitizer is not told of the
 * turns: to it, only the kernel's own atomics order one CPU after another.
 */
#pragma once

#include "kernel/cpu/hardware.h"
#include "kernel/lib/bytes.h"

#define FAKE_HZ UINT64_C(2300000000)
#define FAKE_MS (FAKE_HZ / 1000)
/* One core's load on the server of the 2019 comparison. */
#define FAKE_LOAD_TICKS UINT64_C(23400000)
#define FAKE_FLUSH_TICKS UINT64_C(1000000)

/* The default CPU is a Skylake-SP of platform 7. */
#define FAKE_SIGNATURE 0x50654
#define FAKE_PLATFORM 7
#define FAKE_OLD 0x200003a
#define FAKE_NEW 0x200005e

#define FAKE_EVERY_CPU UINT32_MAX
#define FAKE_PACKAGE(number) (UINT32_MAX - 1 - (number))

enum {
    FAKE_CPU_LIMIT = 2048,
    FAKE_UART_LIMIT = 2,
    FAKE_UPDATE_LIMIT = 18,
    FAKE_FIRMWARE_DIVISOR = 26,
    FAKE_SCREEN_ROWS = 25,
    FAKE_SCREEN_COLUMNS = 80,
    /* The fake counts windows from 1, and an empty one comes before each timed load. */
    FAKE_FIRST_LOAD_WINDOW = 2,
};

enum fake_quirk_kind {
    QUIRK_NONE,
    QUIRK_SIGNATURE,     /* is `value` */
    QUIRK_PLATFORM,      /* its ID is `value` */
    QUIRK_REVISION,      /* is `value` at reset */
    QUIRK_TSC_OFFSET,    /* is `value` */
    QUIRK_MSR_FAULTS,    /* #GP on MSR `value`, from `window` on */
    QUIRK_MSR_READ_ONLY, /* #GP on a write to MSR `value` */
    QUIRK_MSR_DIFFERS,   /* firmware set MSR `value` otherwise */
    QUIRK_X2APIC_IS_ON,  /* at reset */
    QUIRK_UNLISTED,
    QUIRK_SILENT,
    QUIRK_LOSES_FIRST_SIPI,
    QUIRK_STALE_SIPI,  /* from firmware; as in QEMU, it outlasts an INIT sent before any PAUSE */
    QUIRK_NMI_IS_LATE, /* by `value` calls of the seam */
    QUIRK_LOAD_TICKS,  /* are `value` */
    QUIRK_LOAD_STATUS, /* MSR 0x7C is `value` after a load */
    QUIRK_IGNORES_LOAD,
    QUIRK_REVISION_MINUS_ONE,
    QUIRK_KEEPS_FEATURES,
    QUIRK_WAKE_TICKS,     /* from an interrupt to the end of a sleep or a guest, are `value` */
    QUIRK_NEVER_WAKES,    /* in `phase`, from a sleep or a guest */
    QUIRK_CORRUPTS_GUEST, /* once its core is updated */
    /* Events. Each strikes once, in `phase`, after `value` calls of the seam in that phase. */
    EVENT_HANG,
    EVENT_SMI, /* of a millisecond */
    EVENT_NMI,
    EVENT_MACHINE_CHECK,
    EVENT_BROADCAST_MACHINE_CHECK,
};

struct fake_quirk {
    enum fake_quirk_kind kind;
    uint32_t cpu; /* an APIC ID, FAKE_PACKAGE or FAKE_EVERY_CPU */
    uint64_t value;
    const char *phase;
    unsigned window; /* how many windows the CPU must have entered */
};

struct fake_update {
    uint32_t revision;  /* 0 ends the list */
    uint32_t signature; /* 0 for the machine's */
    uint32_t size;      /* 0 for the usual one */
    uint32_t minimum;
    bool damaged;
    const char *member; /* its path in a cpio archive; NULL for a file of its own */
    uint32_t platforms; /* Intel's mask; 0 for all */
};

struct fake_features {
    uint32_t leaf_7_ebx, leaf_7_edx;
    uint64_t capabilities; /* MSR 0x10A */
};

struct fake_uart {
    uint64_t address;    /* above the ports, it is in memory and has 32-bit registers */
    size_t stalls_after; /* so many bytes; 0 for never */
    const char *typed;
    uint64_t recovers_at; /* ticks; 0 for never */
};

enum fake_tables {
    TABLES_ACPI,
    TABLES_ACPI_MAILBOX,
    TABLES_MP,
    TABLES_NONE,
};

enum fake_reach {
    REACH_CORE,
    REACH_PACKAGE,
    REACH_PLATFORM,
};

enum fake_staging {
    MAILBOX_WORKS,
    MAILBOX_REPEATS_ONCE,
    MAILBOX_REPEATS_FOR_EVER,
    MAILBOX_STATUS_ERROR,
    MAILBOX_REPLY_ERROR,
    MAILBOX_WILD_OFFSET,
    MAILBOX_NEVER_READY,
};

/* All zeros give a healthy Intel server of 2 packages with 2 cores of 2 threads: IDs 0 to 7. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by subject. */
struct fake_machine {
    const char *options;
    struct fake_update updates[FAKE_UPDATE_LIMIT];
    struct fake_quirk quirks[4];
    unsigned seed; /* unless 0, turns are shuffled, and cut short at random stamps and MSRs */

    unsigned packages, cores, threads;
    unsigned small_cores;   /* further cores in each package, of one thread */
    unsigned core_stride;   /* 3 leaves two core numbers in three unused */
    unsigned package_shift; /* 0 for the least that fits */
    uint32_t boot_cpu;      /* its APIC ID */

    bool amd, hypervisor, by_kexec;
    uint32_t signature, revision;
    uint64_t cache_size; /* of the last level */
    uint64_t claimed_hz; /* by CPUID leaf 0x15 */
    bool no_x2apic, x2apic_locked;

    struct fake_features features, gained, lost;
    uint32_t changed_since; /* the revision that brings those changes; 0 for any update */
    enum fake_reach reach;  /* of one load, whatever `enumeration` says */
    uint64_t enumeration;   /* MSR 0x7B; 0 if there is none */
    bool loads_locked;
    enum fake_staging staging;

    enum fake_tables tables;
    unsigned nodes; /* in the SRAT: node n has package n and an equal part of RAM, if n < nodes */
    bool no_low_memory;
    uint64_t memory_size; /* 0 for plenty */
    bool no_pm_timer, no_hpet, no_pit, pm_timer_doubled;
    bool no_chipset_reset, no_keyboard_reset;

    struct fake_uart uarts[FAKE_UART_LIMIT]; /* COM1 if none is given */
    bool no_uart;
    bool has_spcr;
    uint64_t spcr_address;
    bool has_screen; /* VGA text */

    /* For features that the fake lacks. `msr` gives false for an MSR that it lacks too. */
    void (*cpuid)(uint32_t leaf, uint32_t subleaf, struct cpuid *answer);
    bool (*msr)(uint32_t msr, bool write, uint64_t *value);
    /* The ticks that a function of costs/loops.h takes, given the usual ones; 0 if it refuses. */
    uint64_t (*loop)(const char *function, uint64_t ticks);
    /* May change what a form gives. `loop` has its time, by its name, and 0 makes it trap. */
    void (*result)(const char *form, uint64_t *value, uint64_t *flags);
};

enum fake_ending {
    ENDING_CRASH, /* a signal, or a sanitizer's report */
    ENDING_BROKEN_RULE,
    ENDING_ENDLESS,
    ENDING_HALT, /* no CPU runs any more */
    ENDING_COLD_RESET,
    ENDING_WARM_RESET,
    ENDING_TRIPLE_FAULT,
    ENDING_POWER_OFF,
    ENDING_EXIT_PASS,
    ENDING_EXIT_FAIL,
};

struct fake_load {
    uint32_t apic_id, package, core; /* the core's number is unique in the machine */
    uint32_t revision;
    uint64_t start, end; /* `end` is 0 if it never came */
    bool flushed;        /* caches, in this window and before the load */
    bool in_nmi;
    bool staged;           /* its package has received all of this update */
    unsigned ends_flushed; /* by INVLPG afterwards: 1 for its first page, 2 for its last */
    uint64_t dirty_bytes;  /* in cache lines of RAM that were not all zeros by then */
};

struct fake_output {
    size_t size;
    unsigned divisor;
    uint32_t last_writer; /* its APIC ID */
    char text[MIB];
};

/* What the hardware saw, as opposed to what the kernel says. */
struct fake_trace {
    enum fake_ending ending;
    char broken_rule[200];
    uint64_t ticks; /* from the hand-over to the ending */
    unsigned events, inits, sipis, nmis, open_guests;
    uint32_t mwait_hint;          /* the last; plus 1, so that 0 is none */
    uint64_t node_dirty_bytes[2]; /* of the two halves of free RAM, at the ending */
    size_t load_count;
    struct fake_load loads[2 * FAKE_CPU_LIMIT];
    char screen[FAKE_SCREEN_ROWS][FAKE_SCREEN_COLUMNS + 1];
    struct fake_output outputs[FAKE_UART_LIMIT];
};

/* Runs `program` on the boot CPU, or boot_main if NULL. The trace lasts until the next run. */
const struct fake_trace *fake_run(const struct fake_machine *machine, void (*program)(void));
