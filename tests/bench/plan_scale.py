"""Measures how `plan` grows with hosts, CPUs and downloads. Fails if a target is missed."""

import gzip
import lzma
import random
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import zstandard
from report_scale import LINEAR, MEASURE
from support.host_command import COMMAND
from support.host_dumps import BANNER, MILAN, SKYLAKE, cpuinfo, dmesg
from support.microcode_files import intel, milan_patch
from ucbench.render import document

MOST_MIB = 200
THREADS = 64
DRIVERS = dmesg(*(f"pci 0000:00:{line:04x}: reg 0x10: [mem 0xc0000000-0xc0003fff 64bit]"
                  for line in range(1500)))
UPDATES = intel(revision=0x2007006, platforms=0xFF) + intel(0x50657, size=15 << 20)
ONE_HOST = "milan,0xa00f11,,0xa0011d1\n"


def dump(number):
    revision = 0x2000000 + number % 199
    if number % 2:
        return cpuinfo(revision=revision, threads=THREADS)
    return dmesg(BANNER, SKYLAKE) + DRIVERS + dmesg(f"microcode: Current revision: {revision:#x}")


def files(path, count):
    path.mkdir()
    return sum((path / f"host{n}.txt").write_text(dump(n)) for n in range(count))


def joined(path, count):
    return path.write_text("".join(
        f"[{n}] 10:00:01 [SUCCESS] host{n}\n" + cpuinfo(revision=0x2000000 + n % 199, threads=1)
        for n in range(count)))


def cpus(path, count):
    return path.write_text(dmesg(BANNER, MILAN, *(f"microcode: CPU{n}: {what}" for what in (
        "patch_level=0x0a001173", "new patch_level=0x0a0011d1") for n in range(count))))


def empty_lines(path, count):
    return path.write_text("\n" * count + ONE_HOST)


def firmware(path, count):
    """Like linux-firmware at 3,400 files. A gzip file may have many parts, so each is made once."""
    def member(name, data=b"", link=""):
        info = tarfile.TarInfo(f"linux-firmware/{name}")
        info.size, info.linkname = len(data), link
        info.type = tarfile.SYMTYPE if link else tarfile.REGTYPE
        if id(data) not in parts:
            parts[id(data)] = gzip.compress(data + bytes(-len(data) % 512), 1)
        return gzip.compress(info.tobuf(), 1) + parts[id(data)]

    noise, parts, amd = random.Random(1).randbytes, {}, lzma.compress(milan_patch(0xA0011D5))
    blob = b"\1\0\0\0" + b"".join(noise(256) * 4 for _ in range(236))
    large = blob * 248
    forms = [("", blob), (".xz", lzma.compress(blob, preset=0)), (".zst", zstandard.compress(blob))]
    with path.open("wb") as file:
        for n in range(count):
            suffix, data = ("", large) if n % 567 == 0 else forms[max(n % 10 - 7, 0)]
            file.write(member(f"vendor{n % 90}/{n}.bin{suffix}", data))
            if n % 2:
                file.write(member(f"{n}.bin{suffix}", link=f"vendor{n % 90}/{n}.bin{suffix}"))
        file.write(member("amd-ucode/microcode_amd_fam19h.bin.xz", amd))
        file.write(gzip.compress(bytes(tarfile.RECORDSIZE)))
    return count * len(blob) + len(range(0, count, 567)) * (len(large) - len(blob))


CASES = [("hosts in files", files, 1000), ("hosts in one dump", joined, 1000),
         ("CPUs in a dmesg", cpus, 250), ("empty lines", empty_lines, 3 << 19),
         ("files in a tarball", firmware, 340)]


def measure(folder, make, count):
    fleet, release = folder / "fleet", [folder / "intel", folder / "amd"]
    release[0].write_bytes(UPDATES)
    release[1].write_bytes(milan_patch(0xA0011D5))
    if make is firmware:
        fleet.write_text(ONE_HOST)
        release = release[1:]
    size = make(release[0] if make is firmware else fleet, count)
    words = [COMMAND, "plan", "--format", "json", "--fleet", fleet, *release]
    done = subprocess.run([sys.executable, "-c", MEASURE, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return size, *map(float, done.stdout.split())


def main():
    rows, met = [["", "count", "MiB", "CPU s", "growth", "peak MiB"]], True
    for name, make, count in CASES:
        first = None
        for count in (count, 10 * count):
            with tempfile.TemporaryDirectory() as folder:
                size, seconds, peak = measure(Path(folder), make, count)
            growth, first = first and seconds / first, first or seconds
            met &= (growth or 0) < LINEAR and peak < MOST_MIB
            rows.append([name, f"{count:,}", f"{size / 2**20:.1f}", f"{seconds:.2f}",
                         f"{growth:.1f}x" if growth else "", f"{peak:.0f}"])
    print("\n".join(document.lines(rows, labels=1)))
    print(f"{'PASS' if met else 'FAIL'}: the limits are {LINEAR}x the time and {MOST_MIB} MiB")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
