"""`ucodebench run`: a serial and a parallel load on the CPU model, or the l1tf step in Bochs."""

import argparse
import re
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ucbench import kernel_options, library, paths, terminal, units
from ucbench.errors import Failure, UsageError
from ucbench.files import output
from ucbench.fleet import cpu_values
from ucbench.kernel_options import Options
from ucbench.log import splitter
from ucbench.log.boot import Boot
from ucbench.microcode import files
from ucbench.microcode.catalog import Update
from ucbench.model import bochs, effects, qemu, updates
from ucbench.model.processor import Identity, Processor
from ucbench.render import document
from ucbench.results.runs import PHASES

_MODES = ("serial", "parallel")
_LOADING_MODES = (*_MODES, "lead", "package", "ramp")
_GENERATED_REVISION = 0x200005E
# The published serial time over its 36 cores, so a modelled serial run matches it by construction.
# 842.9 million ticks: Carabas, Linux kernel mailing list, 22 August 2019.
_LOAD_TICKS = 23_400_000
_MOST_LOAD_TICKS = 200_000_000
_MOST_STRAGGLER = 100
# 16 ticks an instruction keeps a serial run short, and the engine's own share near 1%.
_SHIFT = 4
_SMP_2019 = "72,sockets=2,threads=2"
_PUBLISHED_TICKS = {"serial": 842_898_034, "parallel": 29_889_604}
# Fast enough for the whole sweep of exit rates.
_BOCHS = bochs.Machine("tigerlake", ips=13_000_000, timeout=1800)

_EXAMPLES = """\
The time of a load, and every effect of it, is the model's input. The result shows that the
image works and how little the engine adds; it is not a measurement of any processor.

examples:
  ucodebench run
  ucodebench run --smp 8,threads=2 --ucode /lib/firmware/intel-ucode/06-55-04 --logs modelled
  ucodebench run --smp 8,threads=2 --cpu 0xa00f11 --options "state=guest"
  ucodebench run --modes ramp --contend 0.016
  ucodebench run --l1tf"""


@dataclass(frozen=True)
class _Trial:
    boot: Boot
    processor: Processor


def _signature(text: str) -> int:
    try:
        return cpu_values.signature(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _modes(text: str) -> tuple[str, ...]:
    modes = tuple(text.split(","))
    if not set(modes) <= set(_LOADING_MODES) or len(set(modes)) < len(modes):
        raise argparse.ArgumentTypeError(
            f"{text!r} is no comma list of {', '.join(_LOADING_MODES)}, each at most once")
    return modes


def _between(lowest: float, highest: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not lowest <= float(text) <= highest:
            raise argparse.ArgumentTypeError(f"{text!r} is not from {lowest} to {highest}")
        return float(text)
    return number


def _form(text: str) -> str:
    if text not in library.probe_names(forms_only=True):
        raise argparse.ArgumentTypeError(f"{text!r} is no form such as imul:r64,r64, and no family")
    return text


def _slowable(text: str) -> str:
    return text if text in effects.PROBES else _form(text)


def _revision(text: str) -> int:
    if not re.fullmatch(r"(0[xX])?[0-9a-fA-F]{1,8}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no hexadecimal revision such as 0x200005e")
    return int(text, 16)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("--smp", default=_SMP_2019, metavar="SHAPE",
                        help="the machine, as QEMU's -smp takes it (default: %(default)s)")
    parser.add_argument("--ucode", type=paths.existing, action="extend", nargs="+", metavar="PATH",
                        help="microcode files or a folder (default: a generated update)")
    parser.add_argument("--cpu", type=_signature, metavar="SIGNATURE",
                        help="the modelled CPU, as 0x50654 or 06-55-04 (default: that one, or "
                             "one that --ucode has an update for)")
    parser.add_argument("--modes", type=_modes, metavar="LIST",
                        help=f"one boot for each of {', '.join(_LOADING_MODES)} that is listed "
                             "(default: serial,parallel; with like=, that loader's)")
    parser.add_argument("--options", type=kernel_options.checked, default={}, metavar="TEXT",
                        help="kernel options for every boot; `ucodebench --help` lists them")
    parser.add_argument("--lose", choices=effects.FEATURES, action="append", default=[],
                        metavar="FEATURE", help="have the update remove this: %(choices)s")
    parser.add_argument("--slow", type=_slowable, action="append", default=[], metavar="NAME",
                        help=f"have the update make this {effects.SLOWDOWN} times slower: a form, "
                             f"a family of them, or one of {', '.join(effects.PROBES)}")
    parser.add_argument("--corrupt", type=_form, action="append", default=[], metavar="FORM",
                        help="have the update flip a bit in the result of this, as in imul:r64,r64")
    parser.add_argument("--stuck", choices=["RDRAND"], type=str.upper, action="append", default=[],
                        help="have the update make this return all ones")
    parser.add_argument("--odd-core", action="store_true",
                        help="give those effects to the last core alone, from the start")
    parser.add_argument("--since", type=_revision, metavar="REVISION",
                        help="the revision that brings those effects, for revision=each "
                             "(default: the first that is loaded)")
    parser.add_argument("--contend", type=_between(0, 1), default=0, metavar="FRACTION",
                        help="have this share of each load hold a lock of its package")
    parser.add_argument("--straggler", type=_between(1, _MOST_STRAGGLER), default=1,
                        metavar="FACTOR", help="have the last core load this much slower")
    parser.add_argument("--l1tf", action="store_true",
                        help="instead, run the l1tf step in Bochs and print its table")
    parser.add_argument("--load-ticks", type=units.positive, default=_LOAD_TICKS, metavar="N",
                        help="what the model charges for one load (default: %(default)s)")
    parser.add_argument("--logs", type=Path, metavar="FOLDER",
                        help="keep the logs there, as MODE.log or l1tf.log")


def _generated(signature: int) -> tuple[list[bytes], Identity]:
    family = cpu_values.family_of(signature)
    if family in updates.ZEN_PATCH_SIZES:
        revision = updates.zen_revision(signature, 2)
        return [updates.zen(signature, revision)], Identity("amd", signature, 0, revision - 1)
    if family != 6:
        raise UsageError(f"cannot generate an update for family {family:#x}: name one with --ucode")
    return [updates.intel(signature, _GENERATED_REVISION)], Identity(signature=signature)


def _microcode(arguments: argparse.Namespace) -> tuple[list[bytes], Identity]:
    """The modules, and a CPU that is one revision behind the first update that it is to load."""
    wanted = arguments.cpu or Identity().signature
    if not arguments.ucode:
        return _generated(wanted)
    modules, catalog = files.read_modules(arguments.ucode)

    def targets(update: Update) -> dict[int, int]:
        return dict([*update.extended, (update.signature, update.platforms)])

    update = max(catalog.updates, key=lambda one: (wanted in targets(one), one.date))
    if arguments.cpu and wanted not in targets(update):
        raise UsageError(f"the files hold no update for --cpu {wanted:#x}")
    signature = wanted if wanted in targets(update) else update.signature
    platform = next((bit for bit in range(8) if targets(update)[signature] >> bit & 1), 0)
    named = (arguments.options.get("baseline") or arguments.options.get("revision", "")).strip('"')
    if named == "each" or ":" in named:
        first = min(one.revision for one in catalog.updates if signature in targets(one))
    else:
        first = int(named, 16) if named else update.revision
    identity = Identity(update.vendor, signature, platform, max(first - 1, 0))
    return [data for _, data in modules], identity


def _harms(arguments: argparse.Namespace) -> list[str]:
    return [*arguments.lose, *arguments.slow, *arguments.corrupt, *arguments.stuck]


def _has_effects(arguments: argparse.Namespace) -> bool:
    return bool(_harms(arguments) or arguments.contend or arguments.straggler > 1)


def _boot_names(arguments: argparse.Namespace) -> tuple[str, ...]:
    """The modes, or a loader that brings its own."""
    like = arguments.options.get("like", "").strip('"')
    return arguments.modes or ((like,) if like else _MODES)


def _boot(
    mode: str, arguments: argparse.Namespace, modules: list[bytes], identity: Identity
) -> _Trial:
    processor = Processor(identity, arguments.load_ticks)
    if _has_effects(arguments):
        processor = effects.WithEffects(
            identity, arguments.load_ticks, arguments.lose, arguments.slow, arguments.since,
            arguments.contend, arguments.straggler, arguments.corrupt, arguments.stuck,
            arguments.odd_core,
        )
    version = qemu.major_version()
    has_x2apic = version >= qemu.X2APIC_VERSION
    own = {"mode": mode} if mode in _LOADING_MODES else {}
    options = kernel_options.join({**own, **arguments.options})
    machine = qemu.Machine(options, modules, arguments.smp, identity.qemu_cpu(), _SHIFT,
                           extra=qemu.X2APIC_BOARD if has_x2apic else (), time_limit=1800)
    terminal.say(f"Booting the model with {options} ...")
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

    boot = next(iter(splitter.parse(ending.log)), Boot(1, damage=["it printed no record"]))
    problems = [error["message"] for error in boot.all("error")]
    problems += boot.damage + processor.violations
    if problems or not boot.passed:
        raise Failure(f"the {mode} boot failed: " + "; ".join(problems))
    if not processor.loads:
        raise Failure(f"the {mode} boot found nothing newer than {identity.revision:#x} to load")
    return _Trial(boot, processor)


def _log_path(folder: Path, mode: str) -> Path:
    return folder / f"{mode}.log"


def _is_like_2019(machine: dict[str, str], arguments: argparse.Namespace) -> bool:
    shape = [machine[key] for key in ("signature", "packages", "cores", "threads")]
    return shape == ["0x50654", "2", "36", "72"] and arguments.load_ticks == _LOAD_TICKS


def _print_comparison(trials: list[_Trial], arguments: argparse.Namespace) -> None:
    rows = []

    def row(name: str, cell: Callable[[_Trial], str]) -> None:
        rows.append([name.ljust(30), *map(cell, trials)])

    def freeze(trial: _Trial) -> int:
        return int(trial.boot.first("result")["ticks"])

    def slowest(trial: _Trial, name: str) -> int:
        return next(int(one["max"]) for one in trial.boot.all("phase") if one["name"] == name)

    def stolen(trial: _Trial) -> int:
        return max(int(cpu.get("stolen", 0)) for cpu in trial.boot.all("cpu") if cpu["run"] == "0")

    machine, update = trials[0].boot.first("machine"), trials[0].boot.first("update")
    print(f"MODELLED: QEMU, with every load charged {arguments.load_ticks:,} ticks. "
          "No time here is a processor's.")
    print("The model's clock is 1 GHz, so a tick counts as a nanosecond in its logs.")
    print(f"Machine: threads {machine['threads']}, cores {machine['cores']}, "
          f"packages {machine['packages']}")
    chosen = "as --cpu says" if arguments.cpu else (
        "chosen to suit --ucode" if arguments.ucode else "a Skylake-SP, as in 2019")
    print(f"CPU:     signature {machine['signature']}, platform ID {machine['platform']}",
          f"({chosen})")
    if arguments.options:
        print(f"Options: {kernel_options.join(arguments.options)}")
    print(f"Update:  {trials[0].boot.first('cpu')['before']} to {update['revision']}"
          f"{'' if arguments.ucode else ' (generated)'}; the starting revision is invented")
    if ladder := trials[0].boot.first("ladder"):
        print(f"Ladder:  {ladder['revisions']}; this is its first run, and --logs keeps all")
    print()
    row("modelled ticks", lambda trial: trial.boot.first("result")["mode"])
    for name in PHASES:
        row(f"  {name}, slowest CPU", lambda trial: f"{slowest(trial, name):,}")
    row("freeze", lambda trial: f"{freeze(trial):,}")
    row("  in loads", lambda trial: f"{freeze(trial) / arguments.load_ticks:.3f}")
    has_both = _boot_names(arguments) == _MODES
    if has_both and _is_like_2019(machine, arguments):
        published = [_PUBLISHED_TICKS[mode] for mode in _MODES]
        rows.append(["published, real server, 2019", *(f"{ticks:,}" for ticks in published)])
        rows.append(["  in the same loads", *(f"{one / _LOAD_TICKS:.3f}" for one in published)])
    if arguments.options.get("state") == "guest":
        row("stolen from a guest, at most", lambda trial: f"{stolen(trial):,}")
    row("writes", lambda trial: str(len(trial.processor.loads)))
    row("  at once, at most", lambda trial: str(trial.processor.peak_concurrency))
    row("outcome", lambda trial: trial.boot.first("result")["outcome"])
    print("\n".join(document.lines(rows, labels=1, narrowest=14)))
    if _has_effects(arguments):
        print("\nThe update's effects are invented.")
    if not has_both:
        return
    print(f"\nOn the model, serial freezes the machine "
          f"{freeze(trials[0]) / freeze(trials[1]):.1f} times as long as parallel.")
    if arguments.contend or arguments.straggler > 1:
        return
    print("That ratio follows from the input: the model charges each core one load, and loads\n"
          "never slow each other. The excess over a whole number of loads is the engine's own\n"
          "cost, summed over all CPUs. Only real hardware can show how long a load takes, or\n"
          "how well loads overlap.")


def _run_l1tf(arguments: argparse.Namespace) -> int:
    if missing := bochs.missing_packages():
        raise Failure(f"--l1tf needs the Debian packages {' '.join(missing)}")
    words = map(shlex.quote, kernel_options.join(arguments.options).split())
    terminal.say("Booting Bochs with steps=l1tf, which takes about half a minute ...")
    with tempfile.TemporaryDirectory() as name:
        command = " ".join(["multiboot2 /ucodebench.bin steps=l1tf", *words])
        bochs.build_cd(Path(name), [command], {})
        log = bochs.boot(Path(name), _BOCHS)
    if arguments.logs:
        output.write(_log_path(arguments.logs, "l1tf"), log)
    print("EMULATED: Bochs counts instructions and has no caches. No figure here is a processor's.")
    for line in log.decode("ascii", "replace").strip().splitlines():
        if not line.startswith("UCB1 "):
            print(terminal.printable(line))
    if not splitter.parse(log)[0].passed:
        raise Failure("the boot failed")
    return 0


def _check_usage(arguments: argparse.Namespace) -> None:
    options: Options = arguments.options
    if arguments.load_ticks > _MOST_LOAD_TICKS:
        raise UsageError(f"--load-ticks is limited to {_MOST_LOAD_TICKS}")
    for key in ("mode", "then", "console", "ask", *["steps"] * arguments.l1tf):
        if key in options:
            raise UsageError(f"--options cannot have {key}=, which `run` sets itself")
    if not kernel_options.has_load_step(options):
        raise UsageError("--options must keep `load` among its steps=")
    if "," in options.get("revision", ""):
        raise UsageError("--options can name one revision=, since each boot has one mode")
    for name in (*arguments.slow, *arguments.corrupt, *arguments.stuck):
        step = "costs" if name in effects.PROBES else "instructions"
        if options.get("steps", "").count(step) < 2 - arguments.odd_core:
            raise UsageError(f"an effect on {name} shows only with "
                             f"--options steps={step},load,{step}")
    if (arguments.since is not None or arguments.odd_core) and not _harms(arguments):
        raise UsageError("--since and --odd-core need --lose, --slow, --corrupt or --stuck")
    if arguments.l1tf and (arguments.ucode or arguments.cpu or _has_effects(arguments)
                           or arguments.modes
                           or arguments.smp != _SMP_2019 or arguments.load_ticks != _LOAD_TICKS):
        raise UsageError("--l1tf runs one core of Bochs's own CPU, and takes none of the model's "
                         "options but --options and --logs")
    for name in ("l1tf",) if arguments.l1tf else _boot_names(arguments):
        if arguments.logs and (path := _log_path(arguments.logs, name)).exists():
            raise UsageError(f"{path} exists, and a log is never overwritten")


def run(arguments: argparse.Namespace) -> int:
    _check_usage(arguments)
    if arguments.logs:
        arguments.logs.mkdir(parents=True, exist_ok=True)
    if arguments.l1tf:
        return _run_l1tf(arguments)
    modules, identity = _microcode(arguments)
    trials = [_boot(mode, arguments, modules, identity) for mode in _boot_names(arguments)]
    _print_comparison(trials, arguments)
    return 0
