"""Parses the command line and hands over to one subcommand."""

import argparse
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Collection

from ucbench import paths, terminal
from ucbench.errors import Failure, writing

COMMANDS = {
    "run": "compare a serial and a parallel load on the CPU model in QEMU",
    "snapshot": "time and check every instruction form on this Linux host, for compare",
    "inspect": "list the updates in microcode files",
    "plan": "say what each server type would load, and whether it may do so live",
    "image": "build an ISO, or a folder for UEFI, iPXE or kexec, that boots the kernel",
    "capture": "record one boot from a serial port, a socket, serial-over-LAN or a command",
    "campaign": "power-cycle a server and record many boots, alternating the modes",
    "report": "say go, no-go or unknown for each jump in the logs, with the figures",
    "compare": "the same for a new release, with the old one as the limit",
    "plot": "draw each CPU's timeline, or the cost of the L1TF mitigations",
}

_EPILOG = """\
`ucodebench COMMAND --help` describes a command.
Exit status: 0 every answer is go; 1 no-go, unknown or bad input; 2 wrong usage."""


class _MainParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        """The library is loaded only here, since `report` must work without it."""
        try:
            options = importlib.import_module("ucbench.kernel_options").describe()
        except Failure as failure:
            options = f"  {failure}"
        return f"{super().format_help()}\nkernel options, for --args and --options:\n{options}\n"


def build_parsers(wanted: Collection[str]) -> dict[str, argparse.ArgumentParser]:
    """The main parser, under "", and those of the `wanted` commands.

    Only those are imported, so that no command pays for another's libraries.
    """
    layout = argparse.RawDescriptionHelpFormatter
    parser = _MainParser(
        prog="ucodebench",
        description="Measure how long a microcode update freezes an x86-64 machine.",
        epilog=_EPILOG,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"ucodebench {paths.version()}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND",
                                       parser_class=argparse.ArgumentParser)
    parsers: dict[str, argparse.ArgumentParser] = {"": parser}
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, formatter_class=layout
        )
        if name in wanted:
            command = importlib.import_module(f"ucbench.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run_command=command.run)
            parsers[name] = subparser
    return parsers


def _run() -> int:
    parser = build_parsers(sys.argv[1:2])[""]
    if not sys.argv[1:]:
        parser.print_help(sys.stderr)
        return 2
    arguments = parser.parse_args()
    return int(arguments.run_command(arguments))


def _flush_output() -> None:
    with writing("standard output"):
        try:
            sys.stdout.flush()
        except OSError:
            # Python would try again as it exits, and then give 120 in place of our status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def main() -> int:
    gc.set_threshold(50_000)  # Results pile up and hold no cycles, so frequent searches find none.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # The caller closed it.
            setattr(sys, stream, open(os.devnull, "w"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwind on these too, so that child processes and temporary files are cleaned up.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        try:
            return _run()
        finally:
            _flush_output()
    except Failure as failure:
        terminal.complain(str(failure))
        return failure.exit_code
    except KeyboardInterrupt:
        terminal.complain("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        reason = error.strerror or str(error)
        terminal.complain(f"{error.filename}: {reason}" if error.filename else reason)
        return 1
    except MemoryError:
        terminal.complain("out of memory")
        return 1
    except ModuleNotFoundError as error:
        terminal.complain(f"this needs the Python module {error.name}, which is not installed")
        return 1
