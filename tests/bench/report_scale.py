"""Times `ucodebench report` on 100 and 1,000 boots of 448 threads, and takes its peak memory."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support.boot_logs import MS, boot
from support.host_command import COMMAND

THREADS = 448
MEMORY_LIMIT_MIB = 200
# Of the time for ten times the boots. Linear is at most 10, and quadratic 100.
RATIO_LIMIT = 13


def write_log(path, boots):
    with path.open("wb") as file:
        for number in range(boots):
            mode, ticks = [("serial", 2240 * MS), ("parallel", 10 * MS)][number % 2]
            file.write(boot(mode, ticks + 997 * number, threads=THREADS))


def measure(log, form):
    command = [COMMAND, "report", log, "--format", form]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    passed = True
    print("format  boots  log MiB  CPU s  peak MiB  time against 100 boots")
    with tempfile.TemporaryDirectory() as folder:
        logs = {boots: Path(folder, f"{boots}.log") for boots in (100, 1000)}
        for boots, log in logs.items():
            write_log(log, boots)
        for form in ("text", "html"):
            first = None
            for boots, log in logs.items():
                seconds, peak = measure(log, form)
                first = first or seconds
                print(f"{form:6} {boots:6} {log.stat().st_size / 2**20:8.0f} {seconds:6.1f}"
                      f" {peak:9.0f} {seconds / first:6.1f}x", flush=True)
                passed &= peak < MEMORY_LIMIT_MIB and seconds / first < RATIO_LIMIT
    print(f"{'PASS' if passed else 'FAIL'}: the limits are {MEMORY_LIMIT_MIB} MiB, {RATIO_LIMIT}x")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
