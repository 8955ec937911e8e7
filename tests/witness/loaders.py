"""The two loaders that the witness compares, and the CPUs and generated updates that they get."""

import random
import re
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from emulator.qemu import SKYLAKE, TARGET, UPDATE, finished
from support.microcode_files import DATE
from ucbench import paths
from ucbench.model.driver import read_symbols
from ucbench.model.processor import Identity
from ucbench.model.qemu import Machine
from witness.tracer import Kernel

# Linux's busy waits at boot take minutes where a tick is an instruction and 72 CPUs take turns.
_QUICK_BOOT = "tsc=reliable tsc_early_khz=1000000 no_timer_check i8042.nokbd i8042.noaux"
_APIC_TICKS_PER_JIFFY = 1_000_000_000 // 250


@dataclass(frozen=True)
class Case:
    name: str
    identity: Identity
    target: int
    file: bytes
    path: str  # where Linux looks, in /lib/firmware

    def machine(self, **fields):
        # Linux turns its loader off under a hypervisor.
        return Machine(cpu=f"{self.identity.qemu_cpu()},-hypervisor", **fields)


def amd_case(name, signature, revision, size):
    """Above the part's cut-off `revision`, Linux takes a patch whose hash it does not know."""
    target, patch_id = revision + 2, signature >> 8 & 0xFF00 | signature & 0xFF
    patch = struct.pack("<3I12xH38x", DATE, target, 0x8004, patch_id)
    patch += random.Random(target).randbytes(size - len(patch))
    table = struct.pack("<I8xH2x16x", signature, patch_id)
    file = struct.pack("<4s2I", b"DMA", 0, len(table)) + table + struct.pack("<2I", 1, size) + patch
    path = f"amd-ucode/microcode_amd_fam{0xF + (signature >> 20):x}h.bin"
    return Case(name, Identity("amd", signature, 0, revision + 1), target, file, path)


INTEL = Case("Intel Skylake-SP", SKYLAKE, TARGET, UPDATE, "intel-ucode/06-55-04")
CASES = [
    INTEL,
    amd_case("AMD Rome", 0x830F10, 0x830107C, 3200),
    amd_case("AMD Milan", 0xA00F11, 0xA0011DA, 5568),
]


class Linux:
    """`folder` holds bzImage, vmlinux and init."""

    def __init__(self, folder, options=""):
        self.folder, self.options = folder, options
        self.kernel = Kernel(
            folder / "vmlinux", "idt_table", "reload_store", "stop_machine_cpuslocked",
            "model_scratch",
        )

    def machine(self, case, loads, **fields):
        options = f"console=ttyS0 panic=-1 {_QUICK_BOOT} {self.options} -- {loads}"
        return case.machine(
            options=options, modules=[self._initrd(case)], kernel=self.folder / "bzImage", **fields
        )

    def start(self, stub):
        """Gives Linux the rate of QEMU's APIC timer, which it would take 100 ms to measure."""
        symbols = read_symbols(self.kernel.elf)
        stub.run_to(symbols["setup_boot_APIC_clock"])
        stub.write(symbols["lapic_timer_period"], struct.pack("<I", _APIC_TICKS_PER_JIFFY))
        stub.resume()

    def _initrd(self, case):
        with tempfile.TemporaryDirectory() as name:
            root = Path(name)
            file = root / "lib/firmware" / case.path
            file.parent.mkdir(parents=True)
            file.write_bytes(case.file)
            (root / "sys").mkdir()
            (root / "init").symlink_to(self.folder / "init")
            names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
            return subprocess.run(
                ["cpio", "--quiet", "--dereference", "-o", "-H", "newc"],
                input=names.encode(), cwd=root, stdout=subprocess.PIPE, check=True,
            ).stdout

    @staticmethod
    def updated(log, case):
        return f"revision: {case.identity.revision:#x} -> {case.target:#x}".encode() in log

    @staticmethod
    def ignored_freezes(log, cores):
        """The ticks of each load in which every core wrote, to no effect."""
        pattern = rb"freeze: (\d+) ticks\s+.* %d CPUs failed 0 CPUs timed out" % (2 * cores)
        return [int(ticks) for ticks in re.findall(pattern, log)]


class Ucodebench:
    start = None

    def __init__(self, options):
        self.options = options
        elf = paths.built_file("ucodebench.elf")
        self.kernel = Kernel(elf, "gates", "rendezvous_run", "rendezvous_run")

    def machine(self, case, loads, **fields):
        return case.machine(options=f"{self.options} repeat={loads}", modules=[case.file], **fields)

    @staticmethod
    def updated(log, case):
        run = finished(log)
        return run.passed and run.values("result", "outcome") == ["updated"]

    @staticmethod
    def ignored_freezes(log, cores):
        results = finished(log).all("result")
        return [int(result["ticks"]) for result in results if int(result["writes"]) == cores]


def options_like(release):
    """The witness's Linux has nothing else to do."""
    return f"like=linux-{release} state=idle"
