"""Runs a kernel's load under the CPU model, and lists what each CPU did in the window.

It finds the instructions to watch by disassembly, so it treats Linux and ucodebench alike.
"""

import re
import subprocess
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ucbench.model import driver
from ucbench.model.processor import MSR_AMD_LOAD, MSR_INTEL_LOAD, MSR_REVISION

_NMI_VECTOR = 2
_LOW_HALF = 0xFFFFFFFF


@dataclass(frozen=True)
class Kernel:
    """Names of symbols in `elf`."""

    elf: Path
    idt: str
    start: str  # the model takes over here
    window: str  # the function that stops every CPU
    scratch: str | None = None


@dataclass(frozen=True)
class Step:
    cpu: int
    instruction: str
    operand: str
    in_nmi: frozenset[int]  # the CPUs that were then in their NMI handler


@cache
def find_instructions(elf):
    listing = subprocess.run(["objdump", "-d", elf], capture_output=True, text=True, check=True)
    pattern = r"^ *(\w+):\t([\w ]+)\t(rdmsr|wrmsr|wbinvd|invlpg|iretq)\b"
    return [(int(address, 16), bytes.fromhex(code), name)
            for address, code, name in re.findall(pattern, listing.stdout, re.MULTILINE)]


class Tracer(driver.Driver):
    """Appends to `windows` a list of steps for each call of the kernel's window."""

    def __init__(self, stub, kernel, processor, file, windows):
        self._kernel, self._file, self._windows = kernel, file, windows
        self._steps = []
        self._in_nmi = set()
        symbols = driver.read_symbols(kernel.elf)
        stub.run_to(symbols[kernel.start])
        super().__init__(stub, symbols, processor, symbols.get(kernel.scratch, driver.SCRATCH))

    def _breakpoints(self):
        handlers = {
            "rdmsr": self._on_rdmsr, "wrmsr": self._on_wrmsr, "iretq": self._on_iret,
            "wbinvd": lambda cpu, _: self._watch(cpu, "WBINVD"),
            "invlpg": lambda cpu, _: self._watch(cpu, "INVLPG"),
        }
        # Linux rewrites some of its instructions as it boots.
        places = {address: handlers[name]
                  for address, code, name in find_instructions(self._kernel.elf)
                  if self._stub.read(address, len(code)) == code}
        idt = self._symbols[self._kernel.idt]
        places[driver.read_gate(self._stub, idt, _NMI_VECTOR)] = self._on_nmi
        places[self._symbols[self._kernel.window]] = self._on_window
        return places

    def _on_window(self, cpu, registers):
        self._steps = []
        caller = int.from_bytes(self._stub.read(registers["rsp"], 8), "little")
        self._handlers[caller] = self._on_window_end
        self._stub.break_at(caller)
        self._stub.step(cpu)

    def _on_window_end(self, _, registers):
        self._stub.unbreak_at(registers["rip"])
        self._windows.append(list(self._steps))

    def _note(self, cpu, instruction, operand=""):
        self._steps.append(Step(cpu, instruction, operand, frozenset(self._in_nmi)))

    def _watch(self, cpu, instruction):
        self._note(cpu, instruction)
        self._stub.step(cpu)

    def _on_nmi(self, cpu, _):
        self._in_nmi.add(cpu)
        self._stub.step(cpu)

    def _on_iret(self, cpu, _):
        """Any IRET lets the next NMI in, so the first one ends the protection."""
        self._in_nmi.discard(cpu)
        self._stub.step(cpu)

    def _on_rdmsr(self, cpu, registers):
        if registers["rcx"] & _LOW_HALF == MSR_REVISION:
            self._note(cpu, "RDMSR", f"{MSR_REVISION:#x} = {self._processor.revision_of(cpu):#x}")
        super()._on_rdmsr(cpu, registers)

    def _on_wrmsr(self, cpu, registers):
        msr = registers["rcx"] & _LOW_HALF
        if msr in (MSR_INTEL_LOAD, MSR_AMD_LOAD):
            address = (registers["rdx"] & _LOW_HALF) << 32 | registers["rax"] & _LOW_HALF
            self._note(cpu, "WRMSR", f"{msr:#x}, {self._describe_operand(address)}")
        super()._on_wrmsr(cpu, registers)

    def _describe_operand(self, address):
        """The file ends with its only update, whose payload is random."""
        offset = self._file.find(self._stub.read(address, 64))
        data = self._stub.read(address, len(self._file) - offset)
        return f"file offset {offset}, {len(data)} bytes, CRC {zlib.crc32(data):08x}"


def trace(stub, kernel, processor, file, windows):
    tracer = Tracer(stub, kernel, processor, file, windows)
    while True:
        tracer.serve_next_stop()
