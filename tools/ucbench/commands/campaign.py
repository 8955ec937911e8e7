"""`ucodebench campaign`: boot one server many times, and report on the logs."""

import argparse
import time
from contextlib import closing
from pathlib import Path

from ucbench import kernel_options, terminal, units
from ucbench.commands import gate
from ucbench.decide.limits import Limits, check_allowances
from ucbench.decide.verdict import decide
from ucbench.errors import Failure, UsageError
from ucbench.kernel_options import Options
from ucbench.lab import access, console, recorder
from ucbench.lab.campaign_folder import CampaignFolder
from ucbench.lab.power import Power
from ucbench.log import splitter
from ucbench.log.campaign import MOST_BOOTS, Plan
from ucbench.render.report import Report
from ucbench.results import study

_BOOT_DEVICES = ("pxe", "cdrom", "disk", "floppy")
_REBOOTS = {"reboot": "cold reboot", "warm-reboot": "warm reboot"}

_EXAMPLES = """\
This cuts the server's power before each boot. The server must boot an image that
has ask= among its options. To resume, or to add boots, run the command again.

examples:
  ucodebench image ipxe -o /srv/tftp/ucodebench --ucode new/ --args "ask=30 mode=inspect"
  ucodebench campaign logs/r740 --bmc bmc7.example.com --user admin \\
      --password-file secret --boot-device pxe --uefi --boots 10
  ucodebench campaign logs/r760 --bmc https://bmc8.example.com --user admin \\
      --password-file secret --media http://files.example.com/ucodebench.iso \\
      --console-command "ssh -tt admin@bmc8.example.com console com2"
  ucodebench campaign logs/desk --power-command "./pdu 4" \\
      --console-command "socat - /dev/ttyUSB0,b115200,rawer" --boots 4"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="gets one log for each boot")
    parser.add_argument("--boots", type=units.positive, default=6, metavar="N",
                        help="in all, over every mode (default: %(default)s)")
    parser.add_argument("--modes", type=kernel_options.modes, default="serial,parallel",
                        metavar="LIST",
                        help="taken in turn, one for each boot (default: %(default)s)")
    parser.add_argument("--options", type=kernel_options.checked, default={}, metavar="TEXT",
                        help="more kernel options for every boot; with then=reboot or "
                             "then=warm-reboot the kernel resets the server itself, and power is "
                             "cut only after a hang")
    parser.add_argument("--timeout", type=units.time_limit, default="15m", metavar="TIME",
                        help="for one boot, firmware included (default: %(default)s)")
    parser.add_argument("--give-up", type=units.positive, default=3, metavar="N",
                        help="stop when N boots in a row never return (default: %(default)s)")
    parser.add_argument("--off-time", type=units.time_limit, default="5s", metavar="TIME",
                        help="how long power stays off (default: %(default)s)")
    parser.add_argument("--boot-device", choices=_BOOT_DEVICES, metavar="DEVICE",
                        help=f"{', '.join(_BOOT_DEVICES)} (default: the firmware's boot order)")
    parser.add_argument("--uefi", action="store_true",
                        help="boot that device by UEFI, as most servers need (default: BIOS over "
                             "IPMI, the server's own setting over Redfish)")
    gate.add_allow(parser)
    access.add_console_arguments(parser)
    access.add_power_arguments(parser)


class _Server:
    """Puts a server's power control and its console together."""

    def __init__(self, power: Power, line: console.Console, arguments: argparse.Namespace) -> None:
        self._power, self._console, self._arguments = power, line, arguments
        self._unread = b""
        self._device_is_set = self._warned = False

    def _set_boot_device(self) -> None:
        if not (device := self._arguments.boot_device):
            return
        self._device_is_set = self._power.keep_boot_device()
        if not self._device_is_set and not self._warned:
            self._warned = True
            terminal.say("The BMC will not keep the boot device: it may clear it after 60 s or at "
                         "a reset, and the installed system would then boot")
        self._power.boot_next_from(device, self._arguments.uefi)

    def _discard_output(self, seconds: float) -> None:
        self._unread = b""
        deadline = time.monotonic() + seconds
        while True:
            self._console.read()
            if time.monotonic() >= deadline:
                break

    def prepare(self) -> None:
        """Finds a console command that fails, or a wrong --media, while the server still runs."""
        if self._arguments.console_command:
            self._discard_output(self._arguments.console_wait)
        self._power.insert_media()

    def power_cycle(self) -> None:
        self._power.power_off()
        # Anything received up to here is left over from an earlier boot.
        self._discard_output(self._arguments.off_time)
        self._set_boot_device()
        self._power.power_on()

    def follow_reboot(self) -> None:
        """The fallback if the boot device was not set in time: firmware may not have read it."""
        if not self._device_is_set:
            self._set_boot_device()

    def record(
        self, path: Path, answer: Options, label: str, old_marks: set[str], reboots: bool
    ) -> None:
        """Once answered, the kernel may reset at any moment, so the boot device is set first."""
        self._device_is_set = False
        self._unread = recorder.record(
            self._console, path, self._arguments.timeout, answer, label, unread=self._unread,
            before_answer=self._set_boot_device if reboots else lambda: None, old_marks=old_marks,
        )


def _give_up(log: Path, arguments: argparse.Namespace) -> Failure:
    kind = "by UEFI, since --uefi is given" if arguments.uefi else (
        "by legacy BIOS over IPMI, and as the server is set over Redfish, unless --uefi is given")
    return Failure(
        f"stopped after {terminal.count(arguments.give_up, 'boot')} in a row with no record: check "
        f"the image, the boot device (--boot-device boots {kind}) and the console in {log}"
    )


def _was_current(log: Path) -> bool:
    """A warm reset may keep the update, and then later boots have nothing to measure."""
    outcomes = {result.get("outcome") for boot in splitter.read(log)
                for result in boot.all("result")}
    return outcomes == {"current"}


def _boot(
    server: _Server, folder: CampaignFolder, plan: Plan, todo: list[int],
    arguments: argparse.Namespace,
) -> None:
    marks = {mark for number in range(1, arguments.boots + 1) for mark in folder.marks(number)}
    rebooting, silent = False, 0
    server.prepare()
    for number in todo:
        label, answer = f"Boot {number} of {arguments.boots}", plan.answer(number)
        reboots = answer["then"] in _REBOOTS and number != todo[-1]
        if rebooting:
            server.follow_reboot()
        else:
            server.power_cycle()
        server.record(folder.partial(number), answer, label, marks, reboots)
        folder.complete(number)
        marks |= folder.marks(number)
        outcome = recorder.judge(folder.log(number), answer)
        verdict = "; ".join(outcome.problems) or "pass"
        if not outcome.problems and _was_current(folder.log(number)):
            verdict += " (nothing was loaded: the CPUs were at the target revision already)"
        if rebooting and not outcome.started:
            verdict += (f" (the server hung in the {_REBOOTS[answer['then']]} after the previous "
                        "boot, or booted something else)")
        terminal.say(f"{label}, {answer['mode']}: {verdict}")
        # A kernel that missed the answer has not been told to reboot.
        rebooting = reboots and outcome.ended and not outcome.ran_other_options
        silent = 0 if outcome.started else silent + 1
        if silent == arguments.give_up and number != todo[-1]:
            raise _give_up(folder.log(number), arguments)


def run(arguments: argparse.Namespace) -> int:
    if "mode" in arguments.options:
        raise UsageError("give the modes with --modes, not in --options")
    if arguments.media:
        if arguments.boot_device not in (None, "cdrom"):
            raise UsageError(f"--media boots from cdrom, not {arguments.boot_device}")
        arguments.boot_device = "cdrom"
    if arguments.uefi and not arguments.boot_device:
        raise UsageError("--uefi goes with --boot-device")
    if arguments.boots > MOST_BOOTS:
        raise UsageError(f"--boots is limited to {MOST_BOOTS}")
    check_allowances(arguments.allow)
    power = access.choose_power(arguments)
    open_console = access.choose_console(arguments, power, take_over=True)
    plan = Plan(power.identity, arguments.modes, arguments.options, arguments.boots)
    folder = CampaignFolder(arguments.folder, plan)
    for number in folder.numbers():
        folder.recover(number)
    numbers = range(1, arguments.boots + 1)
    todo = [number for number in numbers if not folder.log(number).exists()]
    if len(todo) < len(numbers):
        terminal.say(f"Resuming: {len(numbers) - len(todo)} of {len(numbers)} boots are done")
    if todo:
        try:
            with closing(power):
                power.connect()
                with closing(open_console()) as line:
                    _boot(_Server(power, line, arguments), folder, plan, todo, arguments)
        except console.Closed as closed:
            raise Failure(f"{closed}; run the same command to resume") from closed
    found = study.read([arguments.folder])
    verdict = decide(found.subjects, found.problems, Limits(allowed=arguments.allow))
    return gate.publish(Report(verdict, found, colour=gate.wants_colour()))
