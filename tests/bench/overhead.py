"""Prints the table of docs/performance.md: what the kernel adds. Fails if a target is missed."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import microcode
from emulator import qemu
from ucbench.model import qemu as launcher
from ucbench.model.processor import Processor
from ucbench.paths import built_file

SERVER = "72,sockets=2,threads=2"
LOAD_TICKS = 23_400_000
LAUNCHES = 21


def row(measure, figure, target="", verdict=""):
    print(f"| {measure} | {figure} | {target} | {verdict} |", flush=True)


def check(measure, value, form, limit):
    """Prints a row, and tells whether its target is met."""
    met = value <= limit
    row(measure, form.format(value), f"at most {limit}", "met" if met else "MISSED")
    return met


def empty_freeze(count):
    run = qemu.boot("mode=empty", smp=f"{count},sockets=2,threads=2", shift=0)
    return int(run.one("result")["ticks"]) / count


def modelled_freeze():
    run = qemu.boot("mode=parallel", [qemu.UPDATE], Processor(load_ticks=LOAD_TICKS), smp=SERVER)
    return int(run.one("result")["ticks"]) / LOAD_TICKS


def launch(kernel, folder):
    command = launcher.hardware_arguments(launcher.Machine(smp=SERVER))
    command += ["-kernel", kernel, "-append", "mode=empty then=exit"]
    start = time.perf_counter()
    status = subprocess.run(command, cwd=folder, capture_output=True, timeout=300).returncode
    assert status == launcher.EXIT_PASS
    return time.perf_counter() - start


def launch_to_verdict(exit_only, folder):
    (folder / "kernel").symlink_to(built_file("ucodebench.bin"))
    return statistics.median(
        launch("kernel", folder) / launch(exit_only, folder) for _ in range(LAUNCHES)
    )


def inspect_against_iucode_tool(folder):
    times = microcode.compare_with_iucode_tool(microcode.generate_release(folder / "release"))
    figure = f"{times[0] / times[1]:.1f}" if times else "skipped: iucode_tool is not installed"
    row("`inspect` on a release over `iucode_tool -L`, whole processes", figure)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exit_only", type=Path)
    exit_only = parser.parse_args().exit_only.resolve()

    print("Emulated and modelled figures; none is a processor's.\n")
    print("| Measure | Figure | Target | |\n|---|---|---|---|")
    small, large = empty_freeze(72), empty_freeze(252)
    with tempfile.TemporaryDirectory() as name:
        met = [
            check("`mode=empty` freeze, 72 CPUs", small, "{:.1f} instructions a CPU", 110),
            check("The same at 252 CPUs", large / small, "{:.2f} times that", 1.25),
            check("Modelled parallel freeze over one load, 72 CPUs",
                  modelled_freeze(), "{:.4f}", 1.01),
            check("Launch to verdict over a kernel that only exits, 72 CPUs",
                  launch_to_verdict(exit_only, Path(name)), "{:.2f}", 1.5),
        ]
        inspect_against_iucode_tool(Path(name))
    if not all(met):
        sys.exit(f"{met.count(False)} of {len(met)} targets missed")


if __name__ == "__main__":
    main()
