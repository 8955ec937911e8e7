"""The model's stepped form: stops the guest at each MSR access and CPUID, and asks a Processor.

It can model any behaviour, but each stop adds to the guest's times: see resident.py.
"""

import json
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

from ucbench.errors import Failure
from ucbench.model.gdb import Stub
from ucbench.model.processor import Busy, Done, Hang, Processor, Reaction, Trap

_RDMSR, _WRMSR, _CPUID = b"\x0f\x32", b"\x0f\x30", b"\x0f\xa2"
_INSTRUCTION_SIZE = 2
_LOW_HALF = 0xFFFFFFFF
_VECTORS_WITH_ERROR_CODE = {8, 10, 11, 12, 13, 14, 17}

# The kernel maps the first MiB and takes only its highest free page. QEMU single-steps a page that
# holds a breakpoint, so the injected code and the places where it ends have a page each.
SCRATCH = 0x6000
_LOAD_DONE, _CPUID_DONE = 0x1000, 0x1010

Handler = Callable[[int, dict[str, int]], None]

# Spins for as many ticks as RAX says, with PAUSE so that QEMU runs the other CPUs meanwhile.
_SPIN = bytes.fromhex(
    "4889c1"  # mov rcx, rax
    "0f31" "48c1e220" "4809d0"  # rdtsc; shl rdx, 32; or rax, rdx
    "4801c1"  # add rcx, rax
    "f390"  # again: pause
    "0f31" "48c1e220" "4809d0"  # rdtsc; shl rdx, 32; or rax, rdx
    "4839c8" "72f0"  # cmp rax, rcx; jb again
)
_SPIN_FOREVER = bytes.fromhex("f390" "ebfc")


def _jump(address: int) -> bytes:
    return b"\xff\x25\0\0\0\0" + struct.pack("<Q", address)


def read_symbols(elf: Path) -> dict[str, int]:
    try:
        listing = subprocess.run(["nm", elf], capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise Failure(f"the model needs nm, from binutils, to read {elf}: {error}") from error
    rows = (line.split() for line in listing.splitlines())
    return {row[2]: int(row[0], 16) for row in rows if len(row) == 3}


def read_shape(stub: Stub, processor: Processor) -> dict[str, int]:
    """Tells `processor` the machine's topology, and returns it as QEMU's -smp names it."""
    shape: dict[str, int] = json.loads(stub.monitor("qom-get /machine smp"))
    processor.threads_per_core = shape["threads"]
    processor.threads_per_package = shape["maxcpus"] // shape["sockets"]
    return shape


def read_gate(stub: Stub, idt: int, vector: int) -> int:
    """The address of the vector's handler."""
    low, middle, high = struct.unpack("<H4xHI", stub.read(idt + 16 * vector, 12))
    return int(high << 32 | middle << 16 | low)


class Driver:
    """`symbols` are at the addresses where the kernel runs. `scratch` is two executable pages."""

    def __init__(
        self, stub: Stub, symbols: dict[str, int], processor: Processor, scratch: int = SCRATCH
    ) -> None:
        self._stub = stub
        self._symbols = symbols
        self._processor = processor
        self._injected: dict[bytes, int] = {}
        self._scratch = self._code_end = scratch
        self._interrupted: dict[int, dict[str, int]] = {}
        self._handlers = self._breakpoints()
        self._handlers[scratch + _LOAD_DONE] = self._on_load_done
        if processor.edited_leaves:
            self._handlers[symbols["hardware_cpuid_instruction"]] = self._on_cpuid
            self._handlers[scratch + _CPUID_DONE] = self._on_cpuid_done

        read_shape(stub, processor)
        for address in self._handlers:
            stub.break_at(address)

    def _breakpoints(self) -> dict[int, Handler]:
        """Where the kernel uses MSRs. Another kernel has other places."""
        return {
            self._symbols["hardware_rdmsr_instruction"]: self._on_rdmsr,
            self._symbols["hardware_wrmsr_instruction"]: self._on_wrmsr,
        }

    def serve_next_stop(self) -> None:
        cpu = self._stub.resume()
        registers = self._stub.registers()
        self._handlers[registers["rip"]](cpu, registers)

    def _inject(self, code: bytes) -> int:
        if code not in self._injected:
            self._injected[code] = self._code_end
            self._stub.write(self._code_end, code)
            self._code_end += len(code)
        return self._injected[code]

    def _run(self, code: bytes, **registers: int) -> None:
        self._stub.set_registers(rip=self._inject(code), **registers)

    def _on_rdmsr(self, cpu: int, registers: dict[str, int]) -> None:
        msr = registers["rcx"] & _LOW_HALF
        self._processor.check_siblings(cpu, msr)
        self._react(cpu, registers, _RDMSR, self._processor.read_msr(cpu, msr))

    def _on_wrmsr(self, cpu: int, registers: dict[str, int]) -> None:
        msr = registers["rcx"] & _LOW_HALF
        value = (registers["rdx"] & _LOW_HALF) << 32 | registers["rax"] & _LOW_HALF
        self._processor.check_siblings(cpu, msr)
        reaction = self._processor.write_msr(cpu, msr, value, self._stub.read)
        self._react(cpu, registers, _WRMSR, reaction)

    def _react(
        self, cpu: int, registers: dict[str, int], instruction: bytes, reaction: Reaction
    ) -> None:
        after = registers["rip"] + _INSTRUCTION_SIZE
        match reaction:
            case None:
                self._run(instruction + _jump(after))
            case Done(value) if instruction == _RDMSR:
                self._stub.set_registers(rip=after, rax=value & _LOW_HALF, rdx=value >> 32)
            case Done():
                self._stub.set_registers(rip=after)
            case Busy(ticks):
                self._interrupted[cpu] = registers
                self._run(_SPIN + _jump(self._scratch + _LOAD_DONE), rax=ticks)
            case Trap(vector):
                self._raise(vector, registers)
            case Hang():
                self._run(_SPIN_FOREVER)

    def _on_load_done(self, cpu: int, _: dict[str, int]) -> None:
        self._processor.finish_load(cpu)
        saved = self._interrupted.pop(cpu)
        inputs = {name: saved[name] for name in ("rax", "rcx", "rdx")}
        self._stub.set_registers(rip=saved["rip"] + _INSTRUCTION_SIZE, **inputs)

    def _on_cpuid(self, cpu: int, registers: dict[str, int]) -> None:
        if registers["rax"] & _LOW_HALF in self._processor.edited_leaves:
            self._interrupted[cpu] = registers
            self._run(_CPUID + _jump(self._scratch + _CPUID_DONE))
        else:
            self._run(_CPUID + _jump(registers["rip"] + _INSTRUCTION_SIZE))

    def _on_cpuid_done(self, cpu: int, registers: dict[str, int]) -> None:
        asked = self._interrupted.pop(cpu)
        answer = {name: registers[name] for name in ("rax", "rbx", "rcx", "rdx")}
        self._processor.edit_cpuid(cpu, asked["rax"] & _LOW_HALF, asked["rcx"] & _LOW_HALF, answer)
        self._stub.set_registers(rip=asked["rip"] + _INSTRUCTION_SIZE, **answer)

    def _raise(self, vector: int, registers: dict[str, int]) -> None:
        """Delivers an exception as the CPU would, through the kernel's own IDT."""
        frame = [registers[name] for name in ("rip", "cs", "rflags", "rsp", "ss")]
        frame = [0] * (vector in _VECTORS_WITH_ERROR_CODE) + frame
        stack = (registers["rsp"] & ~15) - 8 * len(frame)
        self._stub.write(stack, struct.pack(f"<{len(frame)}Q", *frame))
        handler = read_gate(self._stub, self._symbols["gates"], vector)
        self._stub.set_registers(rsp=stack, rip=handler)
