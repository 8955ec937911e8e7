"""`ucodebench campaign`: many boots of one server."""

import argparse
import re
import sys
import time
from contextlib import closing
from pathlib import Path

from ucbench import kernel_options, output, terminal, units
from ucbench.commands import report
from ucbench.errors import Failure, UsageError
from ucbench.lab import bmc, console, recorder
from ucbench.lab.campaign_folder import CampaignFolder, Plan
from ucbench.lab.serial_over_lan import SerialOverLan
from ucbench.report.verdict import judge
from ucbench.study import Problem, Study

_BOOT_DEVICES = ("pxe", "cdrom", "disk", "floppy")

_EXAMPLES = """\
This cuts the server's power before each boot. The server must boot an image that
has ask= among its options. To resume, or to add boots, run the command again.

example:
  ucodebench image ipxe -o /srv/tftp/ucodebench --ucode new/ --args "ask=30 mode=inspect"
  ucodebench campaign logs/r740 --bmc bmc7.example.com --user admin \\
      --password-file secret --boot-device pxe --boots 10"""


def _modes(text: str) -> list[str]:
    modes = re.split(r"[\s,]+", text.strip())
    return [kernel_options.checked(f"mode={mode}")["mode"] for mode in modes]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="gets one log for each boot")
    parser.add_argument("--boots", type=units.positive, default=6, metavar="N",
                        help="in all, over every mode (default: %(default)s)")
    parser.add_argument("--modes", type=_modes, default="serial,parallel", metavar="LIST",
                        help="taken in turn, one for each boot (default: %(default)s)")
    parser.add_argument("--options", type=kernel_options.checked, default={}, metavar="TEXT",
                        help="more kernel options for every boot; with then=reboot the kernel "
                             "resets the server itself, and power is cut only after a hang")
    parser.add_argument("--timeout", type=units.time_limit, default="15m", metavar="TIME",
                        help="for one boot, firmware included (default: %(default)s)")
    parser.add_argument("--give-up", type=units.positive, default=3, metavar="N",
                        help="stop when N boots in a row never return (default: %(default)s)")
    parser.add_argument("--off-time", type=units.time_limit, default="5s", metavar="TIME",
                        help="how long power stays off (default: %(default)s)")
    parser.add_argument("--boot-device", choices=_BOOT_DEVICES, metavar="DEVICE",
                        help=f"{', '.join(_BOOT_DEVICES)} (default: the firmware's boot order)")
    parser.add_argument("--uefi", action="store_true", help="boot that device by UEFI, not BIOS")
    bmc.add_arguments(parser, required=True)


class _Server:
    def __init__(self, controller: bmc.Bmc, arguments: argparse.Namespace) -> None:
        self._bmc, self._arguments = controller, arguments
        controller.is_on()  # The clearest way to learn of a wrong address or password.
        self.console = SerialOverLan(controller, take_over=True)

    def choose_boot_device(self) -> None:
        if device := self._arguments.boot_device:
            self._bmc.boot_next_from(device, self._arguments.uefi)

    def power_cycle(self) -> None:
        self._bmc.power_off()
        # What arrives now is left over from an earlier boot.
        deadline = time.monotonic() + self._arguments.off_time
        while time.monotonic() < deadline:
            self.console.read()
        self.choose_boot_device()
        self._bmc.run("chassis", "power", "on")

    def close(self) -> None:
        self.console.close()


def _boot(
    server: _Server, folder: CampaignFolder, plan: Plan, todo: list[int], arguments: argparse.Namespace
) -> None:
    rebooting, silent = False, 0
    for number in todo:
        label, answer = f"Boot {number} of {arguments.boots}", plan.answer(number)
        if rebooting:
            server.choose_boot_device()
        else:
            server.power_cycle()
        recorder.record(server.console, folder.partial(number), arguments.timeout, answer, label)
        folder.complete(number)
        outcome = recorder.judge(folder.log(number), answer)
        verdict = "; ".join(outcome.problems) or "pass"
        if rebooting and not outcome.started:
            verdict += " (the server locked up in the warm reboot after the load before)"
        terminal.say(f"{label}, {answer['mode']}: {verdict}")
        rebooting = outcome.ended and answer["then"] == "reboot"
        silent = 0 if outcome.started else silent + 1
        if silent == arguments.give_up and number != todo[-1]:
            raise Failure(
                f"stopped after {terminal.count(silent, 'boot')} in a row with no record: check "
                f"the image, the boot device and the console in {folder.log(number)}"
            )


def _report(folder: CampaignFolder, plan: Plan, numbers: range) -> int:
    study = Study().read([folder.log(number) for number in numbers])
    for number in numbers:
        log = folder.log(number)
        for text in recorder.judge(log, plan.answer(number)).unheeded:
            study.problems.append(Problem(str(log), None, text))
    verdict = judge(study, None)
    output.write(None, report.render(study, verdict, "text", "", terminal.wants_colour(sys.stdout)))
    return 0 if verdict.passed else 1


def run(arguments: argparse.Namespace) -> int:
    if "mode" in arguments.options:
        raise UsageError("give the modes with --modes, not in --options")
    if arguments.uefi and not arguments.boot_device:
        raise UsageError("--uefi goes with --boot-device")
    controller = bmc.Bmc(arguments)
    plan = Plan(arguments.bmc, arguments.modes, arguments.options)
    folder = CampaignFolder(arguments.folder, plan)
    numbers = range(1, arguments.boots + 1)
    for number in numbers:
        folder.recover(number)
    todo = [number for number in numbers if not folder.log(number).exists()]
    if len(todo) < len(numbers):
        terminal.say(f"Resuming: {len(numbers) - len(todo)} of {len(numbers)} boots are done")
    if todo:
        try:
            with closing(_Server(controller, arguments)) as server:
                _boot(server, folder, plan, todo, arguments)
        except console.Closed as closed:
            raise Failure(f"{closed}; run the same command to resume") from closed
    return _report(folder, plan, numbers)
