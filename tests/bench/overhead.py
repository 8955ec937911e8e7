"""Prints the table of docs/performance.md: what the kernel adds, beside its peers."""

import argparse
import re
import statistics
import subprocess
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
LINUX_BOOTS = 3


def row(measure, figure, target="", met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"| {measure} | {figure} | {target} | {verdict} |", flush=True)


def empty_freeze():
    def per_cpu(count):
        run = qemu.boot("mode=empty", smp=f"{count},sockets=2,threads=2", shift=0)
        return int(run.one("result")["ticks"]) / count

    small, large = per_cpu(72), per_cpu(252)
    row("`mode=empty` freeze, 72 CPUs", f"{small:.0f} instructions a CPU", "at most 200",
        small <= 200)
    row("The same at 252 CPUs", f"{large / small:.2f} times that", "at most 1.25",
        large / small <= 1.25)


def modelled_freeze():
    run = qemu.boot("mode=parallel", [qemu.UPDATE], Processor(load_ticks=LOAD_TICKS), smp=SERVER)
    ratio = int(run.one("result")["ticks"]) / LOAD_TICKS
    row("Modelled parallel freeze over one load, 72 CPUs", f"{ratio:.4f}", "at most 1.01",
        ratio <= 1.01)


def launch(kernel, folder):
    command = launcher.hardware_arguments(launcher.Machine(smp=SERVER))
    command += ["-kernel", kernel, "-append", "mode=empty then=exit"]
    start = time.perf_counter()
    status = subprocess.run(command, cwd=folder, capture_output=True, timeout=300).returncode
    assert status == launcher.EXIT_PASS
    return time.perf_counter() - start


def launch_to_verdict(exit_only, folder):
    """Also gives the seconds that each of our boots took to start its APs."""
    (folder / "kernel").symlink_to(built_file("ucodebench.bin"))
    ratios, start_ups = [], []
    for _ in range(LAUNCHES):
        least = launch(exit_only, folder)
        ratios.append(launch("kernel", folder) / least)
        run = qemu.finished((folder / "log").read_bytes())
        phases = [one for one in run.all("phase") if one["name"] in ("init", "sipi", "online")]
        start_ups.append(sum(int(one["ticks"]) for one in phases) / int(run.one("clock")["hz"]))
    ratio = statistics.median(ratios)
    row("Launch to verdict over a kernel that only exits, 72 CPUs", f"{ratio:.2f}", "at most 1.5",
        ratio <= 1.5)
    return statistics.median(start_ups)


def linux_start_up(linux, folder):
    command = launcher.hardware_arguments(launcher.Machine(smp=SERVER))
    command += ["-m", "1024", "-kernel", linux, "-append", "console=ttyS0 printk.time=1"]
    pattern = r"\[ *([\d.]+)\] smp: Bringing up.*\[ *([\d.]+)\] smp: Brought up \d+ nodes?, 72 CPUs"
    (folder / "log").write_bytes(b"")
    deadline = time.monotonic() + 300
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and time.monotonic() < deadline:
                if lines := re.search(pattern, (folder / "log").read_text("latin-1"), re.DOTALL):
                    return float(lines[2]) - float(lines[1])
                time.sleep(0.5)
        finally:
            process.kill()
    raise SystemExit(f"{linux} did not bring up 72 CPUs")


def start_up_against_linux(ours, linux, folder):
    measure = "Starting 72 CPUs, against Linux (which does more for each)"
    if not linux:
        row(measure, "skipped: no /boot/vmlinuz-*; set LINUX=", "at least 50 times faster")
        return
    theirs = statistics.median(linux_start_up(linux, folder) for _ in range(LINUX_BOOTS))
    row(measure, f"{theirs / ours:.0f} times faster than {linux.name}", "at least 50",
        theirs / ours >= 50)


def inspect_against_iucode_tool(folder):
    times = microcode.compare_with_iucode_tool(microcode.generate_release(folder / "release"))
    figure = f"{times[0] / times[1]:.1f}" if times else "skipped: iucode_tool is not installed"
    row("`inspect` on a release over `iucode_tool -L`, whole processes", figure)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exit_only", type=Path)
    parser.add_argument("linux", type=Path, nargs="?")
    arguments = parser.parse_args()
    linux = arguments.linux or max(Path("/boot").glob("vmlinuz-*"), default=None)

    print("Emulated and modelled figures; none is a processor's.\n")
    print("| Measure | Figure | Target | |\n|---|---|---|---|")
    empty_freeze()
    modelled_freeze()
    with tempfile.TemporaryDirectory() as name:
        ours = launch_to_verdict(arguments.exit_only.resolve(), Path(name))
        start_up_against_linux(ours, linux and linux.resolve(), Path(name))
        inspect_against_iucode_tool(Path(name))


if __name__ == "__main__":
    main()
