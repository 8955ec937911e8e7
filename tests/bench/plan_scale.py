"""Measures `plan` on 1,000 and 10,000 hosts' dumps. Fails if a target is missed."""

import subprocess
import sys
import tempfile
from pathlib import Path

from report_scale import LINEAR, MEASURE
from support.host_command import COMMAND
from support.host_dumps import BANNER, SKYLAKE, cpuinfo, dmesg
from support.microcode_files import intel
from ucbench.render import document

MOST_MIB = 200
THREADS = 64
DRIVERS = dmesg(*(f"pci 0000:00:{line:04x}: reg 0x10: [mem 0xc0000000-0xc0003fff 64bit]"
                  for line in range(1500)))


def dump(number):
    revision = 0x2000000 + number % 199
    if number % 2:
        return cpuinfo(revision=revision, threads=THREADS)
    return dmesg(BANNER, SKYLAKE) + DRIVERS + dmesg(f"microcode: Current revision: {revision:#x}")


def main():
    rows, results = [["hosts", "dump MiB", "CPU s", "peak MiB"]], []
    with tempfile.TemporaryDirectory() as folder:
        release, hosts = Path(folder, "release"), Path(folder, "hosts")
        release.write_bytes(intel(revision=0x2007006, minimum=0x2006B06, size=15 << 20))
        hosts.mkdir()
        for count in (1000, 10_000):
            size = sum((hosts / f"host{n}.txt").write_text(dump(n)) for n in range(count))
            words = [COMMAND, "plan", "--format", "json", "--fleet", hosts, release]
            measured = subprocess.check_output([sys.executable, "-c", MEASURE, *words])
            seconds, peak = map(float, measured.split())
            results.append(seconds)
            rows.append([f"{count:,}", f"{size / 2**20:.0f}", f"{seconds:.1f}", f"{peak:.0f}"])
    growth = results[1] / results[0]
    met = growth < LINEAR and peak < MOST_MIB
    print("\n".join(document.lines(rows, labels=0)))
    print(f"{'PASS' if met else 'FAIL'}: {growth:.1f}x the time (limit {LINEAR}x), "
          f"{peak:.0f} MiB (limit {MOST_MIB})")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
