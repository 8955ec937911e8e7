"""`ucodebench campaign`: boot one server many times, and report on the logs."""

import argparse
import math
import re
from contextlib import closing
from pathlib import Path

from ucbench import kernel_options, units
from ucbench.commands import gate
from ucbench.decide.limits import Limits, check_allowances
from ucbench.decide.verdict import decide
from ucbench.errors import Failure, UsageError
from ucbench.lab import access, console
from ucbench.lab.campaign_folder import USUAL_BOOTS, CampaignFolder
from ucbench.lab.recorder import Recorder
from ucbench.lab.runner import Runner, Times
from ucbench.lab.server import Server
from ucbench.log.campaign import EACH, Plan
from ucbench.render.report import Report
from ucbench.results import study

_BOOT_DEVICES = ("pxe", "cdrom", "disk", "floppy")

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


def _starts(text: str) -> list[str]:
    words = re.split(r"[\s,]+", text.lower().strip(" ,"))
    if words == EACH:
        return words
    if not all(re.fullmatch(r"(0x)?[0-9a-f]{1,8}", word) for word in words):
        raise argparse.ArgumentTypeError(f"{text!r} is not `each`, or revisions in hexadecimal")
    return list(dict.fromkeys(hex(int(word, 16)) for word in words))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="gets one log for each boot")
    parser.add_argument("--boots", type=units.positive, metavar="N",
                        help=f"in all (default: {USUAL_BOOTS}, or as many more as give each "
                             "variant and start the same number)")
    parser.add_argument("--modes", type=kernel_options.modes, default=[], metavar="LIST",
                        help="taken in turn, one for each boot (default: serial,parallel; only "
                             "parallel with --variant or --from)")
    parser.add_argument("--variant", type=kernel_options.checked, action="append", default=[],
                        metavar="TEXT", help="kernel options that boots take in turn; repeat it")
    parser.add_argument("--from", type=_starts, default=[], dest="starts", metavar="LIST",
                        help="the revisions to jump from, or `each`: the firmware's and every "
                             "older one in the image, which takes one more boot to learn")
    parser.add_argument("--within", type=units.duration, default=math.inf, metavar="TIME",
                        help="start no boot whose --timeout would end later than this, as in 2h")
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


def run(arguments: argparse.Namespace) -> int:
    if "mode" in arguments.options:
        raise UsageError("give the modes with --modes, not in --options")
    if arguments.media:
        if arguments.boot_device not in (None, "cdrom"):
            raise UsageError(f"--media boots from cdrom, not {arguments.boot_device}")
        arguments.boot_device = "cdrom"
    if arguments.uefi and not arguments.boot_device:
        raise UsageError("--uefi goes with --boot-device")
    check_allowances(arguments.allow)
    power = access.choose_power(arguments)
    open_console = access.choose_console(arguments, power, take_over=True)
    times = Times(arguments.timeout, arguments.off_time, arguments.within)
    is_plain = not (arguments.variant or arguments.starts or "like" in arguments.options)
    plan = Plan(power.identity, arguments.modes or ["serial", "parallel"] * is_plain,
                arguments.options, variants=arguments.variant, starts=arguments.starts)
    folder = CampaignFolder(arguments.folder, plan, arguments.boots)
    if folder.next_boot():
        try:
            with Server(power, arguments.boot_device, arguments.uefi) as server:
                runner = Runner(folder, server, times, arguments.give_up)
                power.connect()
                with closing(open_console()) as line:
                    recorder = Recorder(line, not arguments.no_replay, folder.marks())
                    if arguments.console_command:  # If it fails, the server must still be running.
                        recorder.discard(arguments.console_wait)
                    runner.run(recorder)
        except console.Closed as closed:
            raise Failure(f"{closed}; run the same command to resume") from closed
    found = study.read([arguments.folder])
    verdict = decide(found.subjects, found.problems, Limits(allowed=arguments.allow))
    return gate.publish(Report(verdict, found, colour=gate.wants_colour()))
