"""`ucodebench run`: a serial and a parallel load on the CPU model, side by side."""

import argparse
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ucbench import logs, output, paths, table, terminal, units
from ucbench.errors import Failure, UsageError
from ucbench.measurements import PHASES
from ucbench.microcode import files
from ucbench.model import qemu, updates
from ucbench.model.processor import Identity, Processor

_MODES = ("serial", "parallel")
_GENERATED_REVISION = 0x200005E
# The published serial time over its 36 cores, so a modelled serial run matches it by construction.
# 842.9 million ticks: Carabas, Linux kernel mailing list, 22 August 2019.
_LOAD_TICKS = 23_400_000
_MOST_LOAD_TICKS = 200_000_000
# 16 ticks an instruction keeps a serial run short, and the engine's own share near 1%.
_SHIFT = 4

_EXAMPLES = """\
The model charges every load the same time, which is its input. The result shows that the
image works and how little the engine adds; it is not a measurement of any processor.

examples:
  ucodebench run
  ucodebench run --smp 8,threads=2 --ucode /lib/firmware/intel-ucode/06-55-04 --logs modelled"""


@dataclass(frozen=True)
class _Trial:
    boot: logs.Boot
    processor: Processor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("--smp", default="72,sockets=2,threads=2", metavar="SHAPE",
                        help="the machine, as QEMU's -smp takes it (default: %(default)s)")
    parser.add_argument("--ucode", type=paths.existing, action="extend", nargs="+", metavar="PATH",
                        help="microcode files or a folder (default: a generated update)")
    parser.add_argument("--load-ticks", type=units.positive, default=_LOAD_TICKS, metavar="N",
                        help="what the model charges for one load (default: %(default)s)")
    parser.add_argument("--logs", type=Path, metavar="FOLDER",
                        help="keep the two logs there, as serial.log and parallel.log")


def _microcode(sources: list[Path] | None) -> tuple[list[bytes], Identity]:
    """The modules, and a CPU that is one revision behind one of their updates."""
    usual = Identity()
    if not sources:
        return [updates.intel(usual.signature, _GENERATED_REVISION)], usual
    modules, catalog = files.read_modules(sources)
    update = max(catalog.updates, key=lambda one: (one.signature == usual.signature, one.date))
    platform = next((bit for bit in range(8) if update.platforms >> bit & 1), 0)
    identity = Identity(update.vendor, update.signature, platform, max(update.revision - 1, 0))
    return [data for _, data in modules], identity


def _boot(
    mode: str, arguments: argparse.Namespace, modules: list[bytes], identity: Identity
) -> _Trial:
    processor = Processor(identity, arguments.load_ticks)
    version = qemu.major_version()
    has_x2apic = version >= qemu.X2APIC_VERSION
    machine = qemu.Machine(f"mode={mode}", modules, arguments.smp, identity.qemu_cpu(), _SHIFT,
                           extra=qemu.X2APIC_BOARD if has_x2apic else (), time_limit=1800)
    terminal.say(f"Booting the model with mode={mode} ...")
    try:
        ending = qemu.boot(machine, processor, qemu.Form.RESIDENT)
    except qemu.Refused as error:
        message = f"QEMU refuses --smp {arguments.smp}: {error}"
        if not has_x2apic and re.search("max CPUs|APIC|irqchip", str(error)):
            message += (f"\nMore than 255 threads, or an APIC ID above 254, needs QEMU "
                        f"{qemu.X2APIC_VERSION} or later. This is QEMU {version}.")
        raise UsageError(message) from error
    if arguments.logs:
        output.write(_log_path(arguments.logs, mode), ending.log)

    boot = next(iter(logs.parse(ending.log)), logs.Boot(1, damage=["it printed no record"]))
    problems = [error["message"] for error in boot.all("error")]
    problems += boot.damage + processor.violations
    if problems or not boot.passed:
        raise Failure(f"the {mode} boot failed: " + "; ".join(problems))
    if not processor.loads:
        raise Failure(f"the {mode} boot found nothing newer than {identity.revision:#x} to load")
    return _Trial(boot, processor)


def _log_path(folder: Path, mode: str) -> Path:
    return folder / f"{mode}.log"


def _print_comparison(trials: list[_Trial], arguments: argparse.Namespace) -> None:
    rows = []

    def row(name: str, cell: Callable[[_Trial], str]) -> None:
        rows.append([name.ljust(30), *map(cell, trials)])

    def freeze(trial: _Trial) -> int:
        return int(trial.boot.first("result")["ticks"])

    def slowest(trial: _Trial, name: str) -> int:
        return next(int(one["max"]) for one in trial.boot.all("phase") if one["name"] == name)

    machine, update = trials[0].boot.first("machine"), trials[0].boot.first("update")
    print(f"MODELLED: QEMU, with every load charged {arguments.load_ticks:,} ticks. "
          "No time here is a processor's.")
    print(f"Machine: threads {machine['threads']}, cores {machine['cores']}, "
          f"packages {machine['packages']}, signature {machine['signature']}")
    print(f"Update:  {trials[0].boot.first('cpu')['before']} to {update['revision']}"
          f"{'' if arguments.ucode else ' (generated)'}\n")
    row("modelled ticks", lambda trial: trial.boot.first("result")["mode"])
    for name in PHASES:
        row(f"  {name}, slowest CPU", lambda trial: f"{slowest(trial, name):,}")
    row("freeze", lambda trial: f"{freeze(trial):,}")
    row("  in loads", lambda trial: f"{freeze(trial) / arguments.load_ticks:.3f}")
    row("writes", lambda trial: str(len(trial.processor.loads)))
    row("  at once, at most", lambda trial: str(trial.processor.peak_concurrency))
    row("outcome", lambda trial: trial.boot.first("result")["outcome"])
    print("\n".join(table.lines(rows, labels=1, narrowest=14)))
    print(f"\nOn the model, serial freezes the machine "
          f"{freeze(trials[0]) / freeze(trials[1]):.1f} times as long as parallel.")
    print("That ratio follows from the input: the model charges each core one load, and loads\n"
          "never slow each other. The excess over a whole number of loads is the engine's own\n"
          "cost, summed over all CPUs. Only real hardware can show how long a load takes, or\n"
          "how well loads overlap.")


def run(arguments: argparse.Namespace) -> int:
    if arguments.load_ticks > _MOST_LOAD_TICKS:
        raise UsageError(f"--load-ticks is limited to {_MOST_LOAD_TICKS}")
    modules, identity = _microcode(arguments.ucode)
    if arguments.logs:
        arguments.logs.mkdir(parents=True, exist_ok=True)
        for path in (_log_path(arguments.logs, mode) for mode in _MODES):
            if path.exists():
                raise UsageError(f"{path} exists, and a log is never overwritten")
    _print_comparison([_boot(mode, arguments, modules, identity) for mode in _MODES], arguments)
    return 0
