"""Holds ucodebench against Linux's late loader: the same steps, in far fewer instructions."""

import argparse
import difflib
import statistics
import sys
from functools import partial
from pathlib import Path

from ucbench.errors import Failure
from ucbench.model import qemu
from ucbench.model.processor import Processor
from witness import tracer
from witness.loaders import CASES, INTEL, Linux, Ucodebench, options_like

SMALL_SERVER = "8,sockets=2,threads=2"
SMALL_SERVER_CORES = [{0, 1}, {2, 3}, {4, 5}, {6, 7}]
SERVER = "72,sockets=2,threads=2"
SERVER_CORES = 36
LOAD_TICKS = 23_400_000
# Each must show as a difference from Linux on Intel, or the comparison is blind to it.
WRONG_OPTIONS = ["mode=serial", "mode=lead", "nmi=off", "flush=off"]
LOADS = 5
TARGET = 15
# Linux's loader spins for lpj / 4000 PAUSEs between two polls, which is normally 1,000.
QUICK_POLLS = "lpj=4000"


def fail(reason, log):
    raise Failure(f"{reason}; the log ends:\n{log[-2000:].decode(errors='replace')}")


def describe_core(steps, threads):
    """One line for each step, in order. Linux reads the revision before it writes, and we have
    read it before the window, so such reads are left out."""
    steps = [step for step in steps if step.cpu in threads]
    write_at = {step.cpu: at for at, step in enumerate(steps) if step.instruction == "WRMSR"}
    lines = []
    for at, step in enumerate(steps):
        if step.instruction == "RDMSR" and at < write_at.get(step.cpu, 0):
            continue
        # The write needs its siblings in the handler too.
        held = threads if step.instruction == "WRMSR" else {step.cpu}
        line = f"CPU {step.cpu}: {step.instruction} {step.operand}".strip()
        line += ", in NMI" if held <= step.in_nmi else ""
        # A patch takes one INVLPG or two, by where it lies.
        if step.instruction != "INVLPG" or line not in lines:
            lines.append(line)
    return lines


def observe(loader, case):
    """Loads once under the model, and describes the window in lines that can be compared."""
    processor, windows = Processor(case.identity, LOAD_TICKS), []
    debugger = partial(
        tracer.trace, kernel=loader.kernel, processor=processor, file=case.file, windows=windows
    )
    log = qemu.supervise(loader.machine(case, 1, smp=SMALL_SERVER, shift=4), debugger).log
    if processor.violations or not loader.updated(log, case):
        fail(f"{case.name}: {type(loader).__name__} did not update {processor.violations}", log)
    steps = windows[-1]
    first = next(step for step in steps if step.instruction == "WRMSR")
    lines = [
        f"{len(processor.loads)} writes, at most {processor.peak_concurrency} at once",
        f"{len(first.in_nmi)} CPUs in NMI at the first",
    ]
    for threads in SMALL_SERVER_CORES:
        lines += describe_core(steps, threads)
    return lines


def compare_steps(folder, release):
    """Tells whether `like=` does what Linux does."""
    alike = True
    for case in CASES:
        options = options_like(release)
        theirs, ours = observe(Linux(folder), case), observe(Ucodebench(options), case)
        alike &= theirs == ours
        print(f"{case.name}, `{options}`: {'as' if theirs == ours else 'UNLIKE'} Linux {release}")
        print(*difflib.ndiff(theirs, ours), "", sep="\n", flush=True)
        for wrong in WRONG_OPTIONS if case is INTEL else []:
            if observe(Ucodebench(f"{options} {wrong}"), case) == theirs:
                raise Failure(f"the comparison does not notice {wrong}")
    return alike


def count(name, loader):
    """With no model attached, QEMU drops the write, so every load finds the old revision."""
    machine = loader.machine(INTEL, LOADS, smp=SERVER, shift=0, time_limit=900)
    log = qemu.supervise(machine, loader.start).log
    if len(freezes := loader.ignored_freezes(log, SERVER_CORES)) != LOADS:
        fail(f"{name}: {len(freezes)} whole attempts to load, not {LOADS}", log)
    median = statistics.median(freezes)
    print(f"| {name} | {median:,} | {min(freezes):,} to {max(freezes):,} |", flush=True)
    return median


def compare_counts(folder, release):
    """Tells whether the target is met."""
    options = options_like(release)
    print(f"| Instructions on 72 emulated CPUs | Median of {LOADS} | Range |\n|---|---|---|")
    ours = count(f"`{options}`", Ucodebench(options))
    ratio = count(f"Linux {release}", Linux(folder)) / ours
    quick = count(f"The same with `{QUICK_POLLS}`", Linux(folder, QUICK_POLLS)) / ours
    print(f"\nLinux takes {ratio:.1f} times as many, or {quick:.1f} with `{QUICK_POLLS}`.")
    met = ratio >= TARGET
    print(f"The target, at least {TARGET} for the first, is {'met' if met else 'MISSED'}.")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("release")
    arguments = parser.parse_args()
    try:
        passed = [compare(arguments.folder.resolve(), arguments.release)
                  for compare in (compare_steps, compare_counts)]
    except Failure as error:
        sys.exit(f"witness: {error}")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
