"""Bugs written by hand, each of which breaks a promise of the manual. None may survive."""
from collections.abc import Iterator

from mutate.mutants import Mutant

# A name, text that occurs once in the mutated files, and what takes its place.
BUGS = [
    ("every second line is dirtied", "#define LINE_SIZE 64", "#define LINE_SIZE 128"),
    ("a write starts during a report", "!reporter_is_claimed() &&", ""),
    ("later runs write after a mismatch", "<= OUTCOME_MISMATCH", "< OUTCOME_MISMATCH"),
    ("platforms are decided together", "a->cpu.platform == b->cpu.platform &&", ""),
    ("the floor is not taken in the NMI", "rendezvous_run(&rendezvous, floor_stamps)",
     "rendezvous_run(&(struct rendezvous){.strategy = plan->strategy}, floor_stamps)"),
    ("the floor ignores the strategy", "rendezvous_run(&rendezvous, floor_stamps)",
     "rendezvous_run(&(struct rendezvous){.in_nmi = run->nmi}, floor_stamps)"),
    ("a load starts before all have stopped", "wait_for_all(self, ARRIVAL_GATHERED);", ""),
    ("a CPU leaves before all have finished", "wait_for_all(self, ARRIVAL_FINISHED);", ""),
    ("a sibling does not wait", "} else {\n            turns[position].predecessor = position - 1;",
     "} else {"),
    ("a wave follows only one core of the last", "peer = peer->peer", "peer = NULL"),
    ("a failed read-back stops nobody", "engine.stopped = true;", ";"),
    ("half the machine is loaded", "possible &= outcome_passes", "possible |= outcome_passes"),
    ("an ignored write stops later runs", "<= OUTCOME_MISMATCH", "<= OUTCOME_IGNORED"),
    ("Intel's revision is read without CPUID", "hardware_cpuid(LEAF_FEATURES, 0);", ""),
    ("one thread of an AMD core writes", ".every_thread_writes = true,", ""),
    ("force allows a downgrade", "(request->reload && update->revision == cpu->running)",
     "request->force || (request->reload && update->revision == cpu->running)"),
    ("an abort leaves CPUs in VMX operation", "ending_on_abort(close_all);", ""),
    ("an abort leaves the reporter's guest open", "    close_own();\n", ""),
    ("an abort leaves guests open in NMI handlers", "reporter_have_parked_run(close_own);", ""),
    ("an abort sends no NMI to guests", "apic_send(cpus_self(), other->apic_id, APIC_NMI);", ""),
    ("an abort leaves runs unreported", "ending_on_abort(report_remaining_runs);", ""),
    ("an abort leaves parked CPUs spinning", "reporter_release_parked();", ""),
    ("an abort leaves MCIP set", "hardware_msr_write(MSR_MCG_STATUS, 0);", ""),
    ("an abort does not wait for loads", "trap_before_report(wait_for_all_to_stop);", ""),
    ("a finished run leaves its guests open", "guest_close(&ap->guest);\n    const", "const"),
]


def planted(sources: dict[str, str]) -> Iterator[Mutant]:
    for name, old, new in BUGS:
        paths = [path for path, source in sources.items() for _ in range(source.count(old))]
        if len(paths) != 1:
            raise SystemExit(f"planted bug '{name}' is stale: '{old}' occurs {len(paths)} times")
        start = sources[paths[0]].index(old)
        yield Mutant(f"planted: {name}", paths[0], start, start + len(old), new)
