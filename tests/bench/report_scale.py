"""Measures how `report` and `compare` grow with their input. Fails if a target is missed."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.boot_logs import MS, boot
from support.host_command import COMMAND
from ucbench.render import document

THREADS = 448
# For ten times the input. Linear is at most 10, n log n at most 14, and quadratic 100.
LINEAR, N_LOG_N = 13, 15

# A child's peak memory starts from its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def many_boots(count, side):
    for number in range(count):
        mode, ticks = [("serial", 2240 * MS), ("parallel", 10 * MS)][number % 2]
        yield boot(mode, ticks + 997 * number, threads=THREADS)


def many_machines(count, side):
    for number in range(count):
        for mode, ticks in (("serial", 40 * MS), ("parallel", 10 * MS)):
            yield boot(mode, ticks + 2 * number + side, machine={"product": f"Type {number}"})


def many_runs(count, side):
    yield boot(ticks=[10 * MS + 997 * number for number in range(count)], threads=THREADS)


def one_group(count, side):
    return (boot(ticks=10 * MS + 14 * number + side) for number in range(count))


class Case(NamedTuple):
    words: str
    what: str
    generate: object
    size: int
    most_growth: int
    most_mib: int


CASES = [
    Case("report", f"boots of {THREADS} threads", many_boots, 1000, LINEAR, 100),
    Case("report --format html", f"boots of {THREADS} threads", many_boots, 1000, LINEAR, 200),
    Case("report", "machine types", many_machines, 3000, LINEAR, 200),
    Case("report", f"runs in one {THREADS}-thread boot", many_runs, 1000, LINEAR, 100),
    Case("compare", "boots a side", one_group, 3000, N_LOG_N, 100),
]


def measure(case, size, folder):
    """MiB of logs, CPU seconds, and peak MiB of memory."""
    logs = [Path(folder, f"{side}.log") for side in range(2 if case.words == "compare" else 1)]
    for side, log in enumerate(logs):
        with log.open("wb") as file:
            file.writelines(case.generate(size, side))
    command = [sys.executable, "-c", MEASURE, COMMAND, *case.words.split(), *logs]
    seconds, peak = map(float, subprocess.check_output(command).split())
    return sum(log.stat().st_size for log in logs) / 2**20, seconds, peak


def main():
    rows = [["command", "input", "result", "log MiB", "CPU s", "peak MiB", "limit",
             "time against a tenth", "limit"]]
    missed = 0
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            _, small, _ = measure(case, case.size // 10, folder)
            size, seconds, peak = measure(case, case.size, folder)
        met = peak < case.most_mib and seconds / small < case.most_growth
        missed += not met
        rows.append([
            case.words, f"{case.size:,} {case.what}", "met" if met else "MISSED", f"{size:.0f}",
            f"{seconds:.1f}", f"{peak:.0f}", str(case.most_mib), f"{seconds / small:.1f}x",
            f"{case.most_growth}x",
        ])
    print("\n".join(document.lines(rows, labels=3)))
    print(f"FAIL: {missed} missed" if missed else "PASS")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
