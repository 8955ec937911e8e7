/*
 * One window of the engine: smp/rendezvous.c, barrier.h, strategy.c, dispatch.c, watchdog.c and the
 * claim of kernel/reporter.c. Names follow the C. At any moment any one CPU may hang or trap.
 *
 * Package 0 has two cores and package 1 has one. CPUS is 4, which gives the boot CPU a sibling, or
 * 5, which gives the next core one too.
 * Every thread loads, as on AMD, which is the harder case. Two things are assumed: memory is
 * sequentially consistent, and a time-out is longer than any healthy step, so that the clock
 * advances only when no CPU can move.
 */
#define CORES 3
#define PAIRS (CPUS - CORES)
#define GROUPS 2
#define BOOT 0
#define NO_ONE 255
#define has_sibling(cpu) ((cpu) < 2 * PAIRS)
#define core_of(cpu) (has_sibling(cpu) -> (cpu) / 2 : (cpu) - PAIRS)
#define group_of(cpu) ((cpu) == CPUS - 1)

#define READY 1
#define GATHERED 2
#define FINISHED 3
#define OUT 4

/* Everything that can be waited for is an element of `signal`; a group's has the group's number. */
#define BOOT_SIGNAL GROUPS
#define BOOT_CPU_DONE (GROUPS + 1)
#define DONE(cpu) (GROUPS + 2 + (cpu))
#define COMPLETED(cpu) (GROUPS + 2 + CPUS + (cpu))
byte signal[GROUPS + 2 + 2 * CPUS];
byte group_missing[GROUPS * OUT], machine_missing[OUT];
byte awaited[CPUS] = NO_ONE, awaited_value[CPUS];
bool parked[CPUS];
byte claimant = NO_ONE;

/* The strategy. */
byte width, predecessor[CPUS];
bool lead, lane_is_package;

/* The world, which the kernel cannot see. */
byte victim = NO_ONE, quiet_looks, reports;
bool loading[CPUS], loaded[CPUS];

/* The properties. Each is named, so that a violation says which one it is. */
hidden byte siblings_load_apart, width_is_respected, leader_goes_alone, no_deadlock;
hidden byte exactly_one_reports, blame_is_right, reporter_is_apart, loads_have_ended, all_load;
hidden byte i, rank, count, last_thread_of_rank[CORES];
#define require(property, condition) property = (condition); assert(property)

#define is_idle(cpu) ((cpu) != BOOT && signal[COMPLETED(cpu)])
#define is_working(cpu) \
    (!is_idle(cpu) && (awaited[cpu] == NO_ONE || signal[awaited[cpu]] >= awaited_value[cpu]))
#define sibling_is_working(cpu) (has_sibling(cpu) && is_working((cpu) ^ 1))
#define LONGEST_PATIENCE 3
#define patience(cpu) ((cpu) == BOOT -> 1 : (sibling_is_working(cpu) -> LONGEST_PATIENCE : 2))
#define has_stopped(cpu) ((cpu) == victim || parked[cpu] || is_idle(cpu))

inline strategy_order() {
    for (i : 0 .. CPUS - 1) {
        if
        :: has_sibling(i) && i % 2 -> predecessor[i] = i - 1
        :: else ->
            rank = (i == 0 || (lane_is_package && group_of(i) != group_of(i - 1)) -> 0 : rank + 1);
            if
            :: width && rank >= width -> predecessor[i] = last_thread_of_rank[rank - width]
            :: else -> predecessor[i] = (lead && rank -> last_thread_of_rank[0] : NO_ONE)
            fi
        fi;
        last_thread_of_rank[rank] = i
    }
    skip
}

inline report_hang() {
    d_step {
        require(no_deadlock, victim != NO_ONE);
        reports++;
        require(exactly_one_reports, reports == 1);
        for (i : 0 .. CPUS - 1) {
            require(blame_is_right, is_working(i) == (i == victim))
        }
        require(reporter_is_apart, me == BOOT || core_of(me) != core_of(victim))
    }
}

/*
 * An `atomic` below joins one access to shared memory with steps that are private, to keep the
 * search small. It gives way wherever it has to wait.
 */
inline watchdog_wait(which, value) {
    atomic {
        awaited_value[me] = value;
        awaited[me] = which;
        if
        :: signal[which] >= value -> awaited[me] = NO_ONE; awaited_value[me] = 0
        :: signal[which] < value && claimant != NO_ONE -> goto park
        :: quiet_looks >= patience(me) -> goto give_up
        fi
    }
}

#define GROUP_MISSING(nth) group_missing[group_of(me) * OUT + nth - 1]
#define count_off_as_last(counter) atomic { counter == 1 -> counter-- }
#define count_off_as_early(counter) atomic { counter > 1 -> counter-- }

inline barrier_signal(value) {
    signal[0] = value;
    signal[1] = value
}

inline meet(nth) {
    if
    :: count_off_as_early(GROUP_MISSING(nth)); watchdog_wait(group_of(me), nth)
    :: count_off_as_last(GROUP_MISSING(nth));
        if
        :: count_off_as_early(machine_missing[nth - 1]); watchdog_wait(group_of(me), nth)
        :: count_off_as_last(machine_missing[nth - 1]); barrier_signal(nth)
        fi
    fi
}

inline report_to_boot_cpu(nth) {
    if
    :: count_off_as_early(GROUP_MISSING(nth))
    :: count_off_as_last(GROUP_MISSING(nth));
        if
        :: count_off_as_early(machine_missing[nth - 1])
        :: count_off_as_last(machine_missing[nth - 1]); signal[BOOT_SIGNAL] = nth
        fi
    fi
}

inline load() {
    d_step {
        count = 1;
        for (i : 0 .. CPUS - 1) {
            require(siblings_load_apart, !(loading[i] && core_of(i) == core_of(me)));
            count = count + (loading[i] && (!lane_is_package || group_of(i) == group_of(me)))
        }
        require(width_is_respected, !width || count <= width);
        require(leader_goes_alone, !lead || core_of(me) == 0 || (loaded[0] && loaded[1]));
        require(loads_have_ended, !reports);
        loading[me] = true
    }
    atomic { loading[me] = false; loaded[me] = true }
}

/* Process numbers count from `init`. A victim takes no further step. */
proctype thread(byte me) provided (_pid - 1 != victim) {
    report_to_boot_cpu(READY);
    if
    :: atomic { me == BOOT -> watchdog_wait(BOOT_SIGNAL, READY) } barrier_signal(READY)
    :: atomic { me != BOOT -> watchdog_wait(group_of(me), READY) }
    fi;

    meet(GATHERED);
    if
    :: atomic { predecessor[me] != NO_ONE -> watchdog_wait(DONE(predecessor[me]), 1) }
    :: predecessor[me] == NO_ONE
    fi;
    if
    :: claimant == NO_ONE -> load()
    :: else
    fi;
    signal[DONE(me)] = 1;
    meet(FINISHED);
    report_to_boot_cpu(OUT);

    if
    :: atomic { me == BOOT -> watchdog_wait(BOOT_SIGNAL, OUT) }
        barrier_signal(OUT);
        signal[BOOT_CPU_DONE] = 1;
        watchdog_wait(COMPLETED(1), 1);
        watchdog_wait(COMPLETED(2), 1);
        watchdog_wait(COMPLETED(3), 1);
        watchdog_wait(COMPLETED(CPUS - 1), 1)
    :: atomic { me != BOOT -> watchdog_wait(group_of(me), OUT) }
        watchdog_wait(BOOT_CPU_DONE, 1)
    fi;
    atomic { signal[COMPLETED(me)] = 1; goto out }

give_up:
    if
    :: atomic { claimant == NO_ONE -> claimant = me } report_hang()
    :: claimant != NO_ONE
    fi;
park:
    parked[me] = true;
out:
    skip
}

inline report_trap() {
    claimant = victim;
    has_stopped(0) && has_stopped(1) && has_stopped(2) && has_stopped(3) && has_stopped(CPUS - 1);
    d_step {
        reports++;
        for (i : 0 .. CPUS - 1) {
            require(loads_have_ended, !loading[i] || i == victim)
        }
        skip
    }
}

/* The APs watch the boot CPU until it lets them go; a hang of its own after that is silent. */
#define is_watched(cpu) (!signal[((cpu) == BOOT -> BOOT_CPU_DONE : COMPLETED(cpu))])

inline strike() {
    if
    :: is_watched(0) -> victim = 0
    :: is_watched(1) -> victim = 1
    :: is_watched(2) -> victim = 2
    :: is_watched(3) -> victim = 3
    :: is_watched(CPUS - 1) -> victim = CPUS - 1
    fi
}

proctype fate() {
    if
    :: atomic { strike() }
    :: atomic { strike(); report_trap() }
    :: skip
    fi
}

init {
    atomic {
        if
        :: width = 0                          /* parallel */
        :: width = 1                          /* serial */
        :: width = 2
        :: lead = true
        :: width = 1; lane_is_package = true  /* package */
        fi;
        d_step {
            strategy_order();
            for (i : 0 .. OUT - 1) {
                group_missing[i] = CPUS - 1;
                group_missing[OUT + i] = 1;
                machine_missing[i] = GROUPS
            }
            skip
        }
        for (i : 0 .. CPUS - 1) {
            run thread(i)
        }
        run fate()
    }
    do
    :: atomic { timeout && quiet_looks < LONGEST_PATIENCE -> quiet_looks++ }
    :: timeout && quiet_looks == LONGEST_PATIENCE -> break
    od;
    atomic {
        require(exactly_one_reports, reports == (victim != NO_ONE));
        for (i : 0 .. CPUS - 1) {
            require(all_load, victim != NO_ONE || (loaded[i] && signal[COMPLETED(i)]))
        }
        skip
    }
}
