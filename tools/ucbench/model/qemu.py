"""Boots the shipped image with `qemu -kernel`, with or without the model."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path

from ucbench import paths
from ucbench.errors import Failure
from ucbench.model import driver, effects, gdb, resident
from ucbench.model.processor import Identity, Processor

QEMU = "qemu-system-x86_64"
EXIT_PASS, EXIT_FAIL = 33, 35
# More than 255 threads need x2APIC, which QEMU 7.2 does not emulate, and the q35 board.
X2APIC_VERSION = 10
X2APIC_BOARD = ("-machine", "q35")


class Refused(Failure):
    """QEMU did not accept the machine."""


class Form(Enum):
    """How the model is attached to the guest."""

    RESIDENT = "resident.py: exact times, but only a plain Processor or WithEffects"
    STEPPED = "driver.py: any other behaviour, but each stop adds to the guest's times"


@dataclass(frozen=True)
class Machine:
    options: str = ""
    modules: Sequence[bytes] = ()
    smp: str = "1"
    cpu: str = Identity().qemu_cpu()
    # If set, a guest instruction takes 2**shift ticks, whatever the host's speed.
    shift: int | None = None
    threads: str = "single"
    serial: Sequence[str] = ("-serial", "file:log")
    extra: Sequence[str] = ()
    # Descriptors that the arguments above name.
    files: Sequence[int] = ()
    time_limit: float = 300
    # In place of the shipped image.
    kernel: Path | None = None


@dataclass(frozen=True)
class Ending:
    log: bytes
    status: int


def major_version() -> int:
    command = [paths.program(QEMU, "qemu-system-x86"), "--version"]
    banner = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if not (match := re.search(r"version (\d+)", banner.stdout)):
        raise Failure(f"{QEMU} gives no version: {banner.stderr.strip()}")
    return int(match[1])


def hardware_arguments(machine: Machine) -> list[str]:
    megabytes = 128 + (sum(map(len, machine.modules)) >> 20)
    return [
        QEMU, "-nic", "none", "-display", "none", "-monitor", "none", "-no-reboot",
        "-accel", f"tcg,thread={machine.threads}", "-m", str(megabytes),
        "-cpu", machine.cpu, "-smp", machine.smp,
        "-device", "isa-debug-exit,iobase=0xf4,iosize=4",
        *([] if machine.shift is None else ["-icount", f"shift={machine.shift},sleep=off"]),
        *machine.serial, *machine.extra,
    ]


def lay_out(machine: Machine, folder: Path) -> list[str]:
    """Puts the files in `folder`, and gives the command to run there.

    They get plain names, since QEMU splits its paths at commas and spaces.
    """
    (folder / "kernel").symlink_to(machine.kernel or paths.built_file("ucodebench.bin"))
    (folder / "log").touch()
    names = [f"module{number}" for number in range(len(machine.modules))]
    for name, module in zip(names, machine.modules):
        (folder / name).write_bytes(module)
    return [
        *hardware_arguments(machine),
        "-kernel", "kernel", "-append", f"then=exit {machine.options}",
        *(["-initrd", ",".join(names)] if names else []),
    ]


def _serve(stub: gdb.Stub, processor: Processor, form: Form) -> None:
    symbols = driver.read_symbols(paths.built_file("ucodebench.elf"))
    if form is Form.RESIDENT:
        resident.serve(stub, symbols, processor)
    else:
        model = driver.Driver(stub, symbols, processor)
        while True:
            model.serve_next_stop()


def boot(machine: Machine, processor: Processor | None = None, form: Form | None = None) -> Ending:
    """Runs until QEMU exits. With no `form`, it is the resident one wherever that is enough."""
    unsupported = resident.unsupported(processor) if processor else []
    form = form or (Form.STEPPED if unsupported else Form.RESIDENT)
    if form is Form.RESIDENT and unsupported:
        raise ValueError(f"only Form.STEPPED honours a Processor's own {', '.join(unsupported)}")
    if form is Form.STEPPED and isinstance(processor, effects.WithEffects):
        raise ValueError("only Form.RESIDENT honours WithEffects")
    debugger = partial(_serve, processor=processor, form=form) if processor else None
    return supervise(machine, debugger)


def supervise(machine: Machine, debugger: Callable[[gdb.Stub], None] | None) -> Ending:
    """Runs until QEMU exits. A `debugger` gets the guest before its first instruction."""
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as errors:
        command = lay_out(machine, Path(name))
        if debugger:
            command += ["-S", "-chardev", f"socket,id=model,fd={theirs.fileno()}"]
            command += ["-gdb", "chardev:model"]
        try:
            process = subprocess.Popen(
                command, cwd=name, pass_fds=[theirs.fileno(), *machine.files],
                stdin=subprocess.DEVNULL, stdout=errors, stderr=errors,
            )
        except FileNotFoundError as error:
            raise Failure(f"{QEMU} is not installed (Debian: qemu-system-x86)") from error
        theirs.close()
        deadline = time.monotonic() + machine.time_limit
        try:
            if debugger:
                with suppress(gdb.Disconnected):
                    debugger(gdb.Stub(ours, deadline))
            status = process.wait(max(deadline - time.monotonic(), 1))
        except (TimeoutError, subprocess.TimeoutExpired) as error:
            last = Path(name, "log").read_text(errors="replace").strip().rpartition("\n")[2]
            raise Failure(
                f"the boot did not end within {machine.time_limit:g} s; its last line: {last}"
            ) from error
        finally:
            process.kill()
            process.wait()
        if status == 1:
            errors.seek(0)
            lines = errors.read().decode(errors="replace").splitlines()
            raise Refused("\n".join(line for line in lines if "warning:" not in line))
        return Ending(Path(name, "log").read_bytes(), status)
