/*
 * One window of the engine: smp/rendezvous.c, barrier.h, strategy.c, dispatch.c, watchdog.c and the
 * claim of kernel/reporter.c. Names follow the C. At any moment any one CPU may hang or trap.
 *
 * Package 0 has two cores and package 1 has one. CPUS is 4, which gives the boot CPU a sibling, or
 * 5, which gives the next core one too.
 * With AWAY set, each AP sleeps or runs a guest until an IPI brings it back; the model does not tell
 * the two apart. An older interrupt may be pending, and the guest resumes once its AP has checked out.
 * Every thread loads, as on AMD, which is the harder case. Two things are assumed: memory is
 * sequentially consistent, and a time-out is longer than any healthy step, so that the clock
 * advances only when no CPU can move.
 */
#define CORES 3
#define PAIRS (CPUS - CORES)
#define GROUPS 2
#define BOOT 0
#define NONE 255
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
byte awaited[CPUS] = NONE, awaited_value[CPUS];
bool parked[CPUS], awaits_ipi[CPUS];
byte claimant = NONE;

/* The strategy. */
byte width, predecessor[CPUS], peer[CPUS] = NONE;
bool interrupts_sent = !AWAY;
bool lead, lane_is_package, in_waves;
/* Three cores are too few for a real ramp to follow a wide wave, so here the wide one comes first. */
#define wave_of(cpu) (core_of(cpu) == 1)

/* The world, which the kernel cannot see. */
byte victim = NONE, quiet_checks, reports;
bool loading[CPUS], loaded[CPUS], away[CPUS], pending[CPUS];

/* The properties. Each is named, so that a violation says which one it is. */
hidden byte siblings_are_back, siblings_load_apart, width_is_respected, leader_goes_alone, no_deadlock;
hidden byte exactly_one_reports, right_cpu_is_named, reporter_is_apart, loads_have_ended, all_load;
hidden byte waves_go_in_turn;
hidden byte i, rank, count, last_thread_of_rank[CORES];
#define require(property, condition) property = (condition); assert(property)

#define is_idle(cpu) ((cpu) != BOOT && signal[COMPLETED(cpu)])
#define is_working(cpu) \
    (!is_idle(cpu) && (awaited[cpu] == NONE || signal[awaited[cpu]] >= awaited_value[cpu]))
#define sibling_is_working(cpu) (has_sibling(cpu) && is_working((cpu) ^ 1))
#define LONGEST_LIMIT 3
#define check_limit(cpu) ((cpu) == BOOT -> 1 : (sibling_is_working(cpu) -> LONGEST_LIMIT : 2))
#define has_stopped(cpu) ((cpu) == victim || parked[cpu] || awaits_ipi[cpu] || is_idle(cpu))

#define head_of_wave last_thread_of_rank

inline order_waves() {
    head_of_wave[0] = NONE;
    head_of_wave[1] = NONE;
    for (i : 0 .. CPUS - 1) {
        if
        :: has_sibling(i) && i % 2 == 0
        :: else -> peer[i] = head_of_wave[wave_of(i)]; head_of_wave[wave_of(i)] = i
        fi
    }
    for (i : 0 .. CPUS - 1) {
        predecessor[i] = (has_sibling(i) && i % 2 -> i - 1 : (wave_of(i) -> head_of_wave[0] : NONE))
    }
    skip
}

inline order_lanes() {
    for (i : 0 .. CPUS - 1) {
        if
        :: has_sibling(i) && i % 2 -> predecessor[i] = i - 1
        :: else ->
            rank = (i == 0 || (lane_is_package && group_of(i) != group_of(i - 1)) -> 0 : rank + 1);
            if
            :: width && rank >= width -> predecessor[i] = last_thread_of_rank[rank - width]
            :: else -> predecessor[i] = (lead && rank -> last_thread_of_rank[0] : NONE)
            fi
        fi;
        last_thread_of_rank[rank] = i
    }
    skip
}

inline report_hang() {
    d_step {
        require(no_deadlock, victim != NONE);
        reports++;
        require(exactly_one_reports, reports == 1);
        for (i : 0 .. CPUS - 1) {
            require(right_cpu_is_named, is_working(i) == (i == victim))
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
        :: signal[which] >= value -> awaited[me] = NONE; awaited_value[me] = 0
        :: signal[which] < value && claimant != NONE -> goto park
        :: quiet_checks >= check_limit(me) -> goto expire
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

inline wait_for_all(nth) {
    if
    :: count_off_as_early(GROUP_MISSING(nth)); watchdog_wait(group_of(me), nth)
    :: count_off_as_last(GROUP_MISSING(nth));
        if
        :: count_off_as_early(machine_missing[nth - 1]); watchdog_wait(group_of(me), nth)
        :: count_off_as_last(machine_missing[nth - 1]); barrier_signal(nth)
        fi
    fi
}

inline tell_boot_cpu(nth) {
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
            require(siblings_are_back, !(away[i] && core_of(i) == core_of(me)));
            require(siblings_load_apart, !(loading[i] && core_of(i) == core_of(me)));
            require(waves_go_in_turn, !in_waves || wave_of(i) >= wave_of(me) || loaded[i]);
            count = count + (loading[i] && (!lane_is_package || group_of(i) == group_of(me)))
        }
        require(width_is_respected, !width || count <= width);
        require(leader_goes_alone, !lead || core_of(me) == 0 || (loaded[0] && loaded[1]));
        require(loads_have_ended, !reports);
        loading[me] = true
    }
    atomic { loading[me] = false; loaded[me] = true }
}

inline await_ipi() {
    atomic { awaited_value[me] = READY; awaited[me] = group_of(me); awaits_ipi[me] = true }
    do
    :: away[me] = true;
        atomic { pending[me] -> pending[me] = false; away[me] = false }
        if
        :: signal[group_of(me)] >= READY -> break
        :: else
        fi
    od;
    atomic { awaits_ipi[me] = false; awaited[me] = NONE; awaited_value[me] = 0 }
}

inline interrupt_aps() {
    pending[1] = true;
    pending[2] = true;
    atomic { pending[3] = true; pending[CPUS - 1] = true; interrupts_sent = true }
}

inline resume_guest() {
    d_step {
        for (i : 0 .. CPUS - 1) {
            require(siblings_are_back, !(loading[i] && core_of(i) == core_of(me)))
        }
        away[me] = true
    }
    away[me] = false
}

/* Process numbers count from `init`. A victim takes no further step. */
proctype thread(byte me) provided (_pid - 1 != victim) {
    tell_boot_cpu(READY);
    if
    :: atomic { me == BOOT -> watchdog_wait(BOOT_SIGNAL, READY) }
#if AWAY
        barrier_signal(READY); interrupt_aps()
    :: me != BOOT -> await_ipi()
#else
        barrier_signal(READY)
    :: atomic { me != BOOT -> watchdog_wait(group_of(me), READY) }
#endif
    fi;

    wait_for_all(GATHERED);
    do
    :: atomic {
            predecessor[me] != NONE -> watchdog_wait(DONE(predecessor[me]), 1);
            predecessor[me] = peer[predecessor[me]]
        }
    :: predecessor[me] == NONE -> break
    od;
    if
    :: claimant == NONE -> load()
    :: else
    fi;
    signal[DONE(me)] = 1;
    wait_for_all(FINISHED);
    tell_boot_cpu(OUT);
#if AWAY
    if
    :: me != BOOT -> resume_guest()
    :: else
    fi;
#endif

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

expire:
    if
    :: atomic { claimant == NONE -> claimant = me } report_hang()
    :: claimant != NONE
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

/* APs notice a hang of the boot CPU only while they are awake: from their IPI until it lets them go. */
#define is_watched(cpu) \
    ((cpu) == BOOT -> interrupts_sent && !signal[BOOT_CPU_DONE] : !signal[COMPLETED(cpu)])

inline strike() {
    if
    :: is_watched(0) -> victim = 0
    :: is_watched(1) -> victim = 1
    :: is_watched(2) -> victim = 2
    :: is_watched(3) -> victim = 3
    :: is_watched(CPUS - 1) -> victim = CPUS - 1
    fi
}

proctype fault() {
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
        :: in_waves = true                    /* ramp */
        fi;
#if AWAY
        if
        :: pending[1] = true
        :: skip
        fi;
#endif
        d_step {
            if
            :: in_waves -> order_waves()
            :: else -> order_lanes()
            fi;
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
        run fault()
    }
    do
    :: atomic { timeout && quiet_checks < LONGEST_LIMIT -> quiet_checks++ }
    :: timeout && quiet_checks == LONGEST_LIMIT -> break
    od;
    atomic {
        require(exactly_one_reports, reports == (victim != NONE));
        for (i : 0 .. CPUS - 1) {
            require(all_load, victim != NONE || (loaded[i] && signal[COMPLETED(i)]))
        }
        skip
    }
}
