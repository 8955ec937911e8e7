"""The ways to reach a server, and the options that choose between them."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ucbench import paths, units
from ucbench.errors import Failure, UsageError
from ucbench.lab import bmc
from ucbench.lab.child import TerminalClient
from ucbench.lab.console import Console, Reconnecting
from ucbench.lab.power import Power
from ucbench.lab.serial_over_lan import SerialOverLan
from ucbench.lab.user_commands import Command, PowerCommand


def _redfish(arguments: argparse.Namespace) -> Power:
    try:
        from ucbench.lab.redfish import Redfish  # Only Redfish needs sushy, which is slow to load.
    except ModuleNotFoundError as error:
        raise Failure(f"Redfish needs the Python module {error.name} "
                      "(Debian package python3-sushy)") from None
    return Redfish(arguments)


class _Way(NamedTuple):
    name: str
    power: Callable[[argparse.Namespace], Power]
    options: set[str]  # Those that not every way takes.


_BMC_OPTIONS = {"user", "password_file", "boot_device"}
_IPMI = _Way("IPMI", bmc.Bmc, _BMC_OPTIONS | {"cipher", "privilege"})
_REDFISH = _Way("Redfish", _redfish, _BMC_OPTIONS | {"ca_file", "insecure", "system", "media"})
_COMMAND = _Way("--power-command", PowerCommand, set())
_WAYS = (_IPMI, _REDFISH, _COMMAND)


def _media_url(text: str) -> str:
    if re.match(r"\w+://[^/]*:[^/]*@", text):
        raise UsageError("--media must not hold a password: other users can read a command line")
    if not re.fullmatch(r"\w+://\S+", text):
        raise UsageError(f"--media {text!r} is not a URL: the BMC fetches the image itself")
    return text


def add_console_arguments(parser: argparse.ArgumentParser) -> None:
    bmc.add_arguments(parser)
    group = parser.add_argument_group("console")
    group.add_argument("--console-command", metavar="CMD",
                       help="its standard input and output are the console; run without a shell")
    group.add_argument("--console-wait", default="10s", metavar="TIME",
                       type=lambda text: 0 if text in ("0", "0s") else units.time_limit(text),
                       help="if CMD ends this soon it has failed, and is not restarted; a "
                            "campaign waits this long before it cuts power (default: %(default)s)")
    group.add_argument("--no-replay", action="store_true",
                       help="the console never replays old output, so a boot that comes at once "
                            "is new even if it does not ask")


def add_power_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("Redfish, with --bmc https://HOST[:PORT]")
    trust = group.add_mutually_exclusive_group()
    trust.add_argument("--ca-file", type=paths.existing, metavar="FILE",
                       help="the BMC's certificate or its CA's, as PEM (default: the system's CAs)")
    trust.add_argument("--insecure", action="store_true", default=None,
                       help="do not check the BMC's certificate")
    group.add_argument("--system", metavar="ID", help="which one, if the service has several")
    group.add_argument("--media", type=_media_url, metavar="URL",
                       help="an ISO for the BMC to fetch and boot; it is ejected at the end")
    group = parser.add_argument_group("power")
    group.add_argument("--power-command", metavar="CMD",
                       help="instead of --bmc: gets one more argument, on, off or status, and "
                            "prints on or off for the last")


def _way(arguments: argparse.Namespace) -> _Way:
    if (arguments.bmc is None) == (getattr(arguments, "power_command", None) is None):
        raise UsageError("name one way to switch power: --bmc or --power-command")
    if arguments.bmc is None:
        return _COMMAND
    if "@" in arguments.bmc:
        raise UsageError("--bmc takes no account or password: give --user and --password-file")
    if arguments.bmc.lower().startswith("http://"):
        raise UsageError("Redfish needs https://, since http:// would expose the password")
    return _REDFISH if arguments.bmc.lower().startswith("https://") else _IPMI


def choose_power(arguments: argparse.Namespace) -> Power:
    """Checks the options, and contacts nothing."""
    way = _way(arguments)
    for option in sorted(set().union(*(other.options for other in _WAYS)) - way.options):
        if getattr(arguments, option, None) is not None:
            takers = " or ".join(other.name for other in _WAYS if option in other.options)
            raise UsageError(f"--{option.replace('_', '-')} goes with {takers}, not {way.name}")
    if way is not _IPMI and arguments.console_command is None:
        raise UsageError(f"{way.name} gives no console: name one with --console-command")
    return way.power(arguments)


def choose_console(
    arguments: argparse.Namespace, power: Power | None, take_over: bool
) -> Callable[[], Console]:
    """Checks the options, and returns the function that opens the console."""
    if arguments.console_command is None and isinstance(power, bmc.Bmc):
        reconnect = partial(SerialOverLan, power)
        return lambda: Reconnecting(reconnect(take_over), reconnect)
    command = Command("--console-command", arguments.console_command)
    start = partial(TerminalClient, command.label, command.words)
    return lambda: Reconnecting(start(), start, arguments.console_wait)
