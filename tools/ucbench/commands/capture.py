"""`ucodebench capture`: record one boot from a console into a log."""

import argparse
import os
import time
from contextlib import closing
from pathlib import Path

from ucbench import kernel_options, terminal, units
from ucbench.decide.verdict import exit_code
from ucbench.errors import UsageError
from ucbench.lab import access, console, recorder

_EXAMPLES = """\
Start this, then boot the machine. It stops at the kernel's `end` record.

examples:
  ucodebench capture /dev/ttyUSB0 -o serial.log
  ucodebench capture console.example.com:2001 --options "mode=serial"
  ucodebench capture --bmc bmc7.example.com --user admin --password-file secret
  ucodebench capture --console-command "ssh -tt admin@bmc7.example.com vsp"
  ssh lab.example.com cat /dev/ttyS1 | ucodebench capture -"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("source", nargs="?", metavar="SOURCE",
                        help="a serial device, a ser2net HOST:PORT, rfc2217://HOST:PORT, or - "
                             "for standard input")
    parser.add_argument("-o", "--output", type=Path, metavar="LOG",
                        help="must not exist yet (default: ucodebench-DATE-TIME.log)")
    parser.add_argument("--baud", type=units.positive, default=115200, metavar="N",
                        help="the device's speed (default: %(default)s)")
    parser.add_argument("--timeout", type=units.time_limit, default="15m", metavar="TIME",
                        help="give up after this long (default: %(default)s)")
    parser.add_argument("--options", type=kernel_options.checked, default={}, metavar="TEXT",
                        help="kernel options, sent to an image that was built with ask=")
    access.add_console_arguments(parser)


def _open(arguments: argparse.Namespace) -> console.Console:
    if arguments.source == "-":
        return console.StandardInput()
    if arguments.source:
        return console.Port(arguments.source, arguments.baud)
    power = access.choose_power(arguments) if arguments.bmc else None
    if power:
        power.connect()
    return access.choose_console(arguments, power, take_over=False)()


def run(arguments: argparse.Namespace) -> int:
    if sum(map(bool, [arguments.source, arguments.bmc, arguments.console_command])) != 1:
        raise UsageError(
            "name one console: a SOURCE, --console-command, or --bmc for serial-over-LAN")
    if arguments.source == "-" and arguments.options:
        raise UsageError("--options cannot be sent to standard input: use --console-command")
    path = arguments.output or Path(time.strftime("ucodebench-%Y%m%d-%H%M%S.log"))
    if os.path.lexists(path):
        raise UsageError(f"{path} exists, and a log is never overwritten")
    stopped, has_closed = f"the time limit of {arguments.timeout:g} s passed", False
    with closing(_open(arguments)) as line:
        terminal.say(f"Recording {arguments.source or arguments.bmc or 'the console'} into {path}")
        tape = recorder.Recorder(line, may_replay=not arguments.no_replay)
        try:
            tape.record(path, arguments.timeout, arguments.options, "recording")
        except console.Closed as closed:
            stopped, has_closed = str(closed), True
        finally:
            is_doubtful = tape.settle(path)
    outcome = recorder.judge(path, arguments.options)
    # A source that has ended, such as a file or an emulator, has no other boot to give.
    if is_doubtful and not has_closed:
        outcome.problems.append("no new boot followed this one, which may be the console's history")
    for problem in outcome.problems if outcome.ended else [stopped, *outcome.problems]:
        terminal.complain(terminal.printable(f"{path}: {problem}"))
    if not outcome.problems:
        terminal.say(f"The boot passed. For its figures: ucodebench report {path}")
    return exit_code(outcome.problems)
