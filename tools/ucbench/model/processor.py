"""What the modelled CPUs do when the kernel touches an MSR. Subclass it for other behaviour."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

from ucbench.model import updates

MSR_PLATFORM_ID = 0x17
MSR_REVISION = 0x8B
MSR_INTEL_LOAD = 0x79
MSR_AMD_LOAD = 0xC0010020
_SMALLEST_AMD_PATCH = 512
_LARGEST_UPDATE = 16 << 20

Memory = Callable[[int, int], bytes]


@dataclass(frozen=True)
class Identity:
    """The default is a Skylake-SP server."""

    vendor: str = "intel"
    signature: int = 0x50654
    platform: int = 0
    revision: int = 0x2000043

    def qemu_cpu(self) -> str:
        family = (self.signature >> 8 & 0xF) + (self.signature >> 20 & 0xFF)
        model = self.signature >> 4 & 0xF | self.signature >> 12 & 0xF0
        intel = self.vendor == "intel"
        return (
            f"{'Skylake-Server' if intel else 'EPYC'},check=off,family={family},model={model},"
            f"stepping={self.signature & 0xF},ucode-rev={self.revision << 32 * intel:#x}"
        )


@dataclass(frozen=True)
class Done:
    """The access succeeds at once; a read gives `value`."""

    value: int = 0


@dataclass(frozen=True)
class Busy:
    """The access takes this long, and then Processor.finish_load is called."""

    ticks: int


@dataclass(frozen=True)
class Trap:
    vector: int


@dataclass(frozen=True)
class Hang:
    pass


# None leaves the access to QEMU.
Reaction = Done | Busy | Trap | Hang | None


@dataclass
class Load:
    """One write to the load MSR. `beside` holds the CPUs already loading when it began."""

    cpu: int
    address: int
    data: bytes
    revision: int | None
    beside: frozenset[int]


class Processor:
    """CPUs are known by QEMU's index. `violations` names each hardware rule that was broken."""

    # The CPUID leaves that edit_cpuid wants to see. Each CPUID costs a stop if there are any.
    edited_leaves: frozenset[int] = frozenset()

    def __init__(self, identity: Identity = Identity(), load_ticks: int = 0) -> None:
        self.identity = identity
        self.load_ticks = load_ticks
        self.threads_per_core = 1
        self.threads_per_package = 1
        self.loads: list[Load] = []
        self.violations: list[str] = []
        self._loading: dict[int, Load] = {}
        self._revisions: dict[int, int] = {}

    @property
    def peak_concurrency(self) -> int:
        return max((len(load.beside) + 1 for load in self.loads), default=0)

    def core_of(self, cpu: int) -> int:
        return cpu // self.threads_per_core

    def package_of(self, cpu: int) -> int:
        return cpu // self.threads_per_package

    def domain_of(self, cpu: int) -> int:
        """CPUs with the same domain share one revision."""
        return self.core_of(cpu)

    def revision_of(self, cpu: int) -> int:
        return self._revisions.get(self.domain_of(cpu), self.identity.revision)

    def check_siblings(self, cpu: int, msr: int) -> None:
        for other in self._loading:
            if self.core_of(other) == self.core_of(cpu):
                self.violations.append(f"CPU {cpu} used MSR {msr:#x} while its sibling was loading")

    def read_msr(self, cpu: int, msr: int) -> Reaction:
        intel = self.identity.vendor == "intel"
        if msr == MSR_REVISION:
            return Done(self.revision_of(cpu) << 32 * intel)
        if msr == MSR_PLATFORM_ID and intel:
            return Done(self.identity.platform << 50)
        return None

    def write_msr(self, cpu: int, msr: int, value: int, memory: Memory) -> Reaction:
        if msr not in (MSR_INTEL_LOAD, MSR_AMD_LOAD):
            return None
        if (msr == MSR_INTEL_LOAD) != (self.identity.vendor == "intel"):
            self.violations.append(f"CPU {cpu} wrote the other vendor's load MSR")
        take = self._take_intel if msr == MSR_INTEL_LOAD else self._take_amd
        load = Load(cpu, value, *take(value, memory), frozenset(self._loading))
        if load.revision is None:
            self.violations.append(f"CPU {cpu} gave no whole, aligned update at {value:#x}")
        self.loads.append(load)
        reaction = self.start_load(load)
        if isinstance(reaction, Busy):
            self._loading[cpu] = load
        return reaction

    def start_load(self, load: Load) -> Reaction:
        return Busy(self.load_ticks)

    def finish_load(self, cpu: int) -> None:
        load = self._loading.pop(cpu)
        if load.revision is not None:
            self._revisions[self.domain_of(cpu)] = load.revision

    def edit_cpuid(self, cpu: int, leaf: int, subleaf: int, registers: dict[str, int]) -> None:
        """May change rax, rbx, rcx and rdx, for the `edited_leaves`."""

    @staticmethod
    def _take_intel(address: int, memory: Memory) -> tuple[bytes, int | None]:
        start = address - updates.INTEL_HEADER.size
        header = memory(start, updates.INTEL_HEADER.size)
        if address % 16 or len(header) < updates.INTEL_HEADER.size:
            return header, None
        kind, revision, *_, data_size, size, _, _, _ = updates.INTEL_HEADER.unpack(header)
        data_size, size = (data_size, size) if data_size else (2000, 2048)
        data = memory(start, min(size, _LARGEST_UPDATE))
        summed = data[:len(header) + data_size // 4 * 4]
        valid = kind == 1 and len(data) == size and not updates.word_sum(summed)
        return data, revision if valid else None

    def _take_amd(self, address: int, memory: Memory) -> tuple[bytes, int | None]:
        """A patch states neither its size nor a usable checksum, so only its start is taken."""
        data = memory(address, _SMALLEST_AMD_PATCH)
        if len(data) < _SMALLEST_AMD_PATCH:
            return data, None
        revision, family_id = struct.unpack_from("<4xI17xB", data)
        return data, revision if family_id >> 4 == self.identity.signature >> 20 & 0xF else None
