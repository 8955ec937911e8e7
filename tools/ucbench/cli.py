"""Parses the command line and hands over to one subcommand."""

import argparse
import importlib
import sys

from ucbench.errors import Failure

COMMANDS = {
    "run": "compare a serial and a parallel load on the CPU model in QEMU",
    "inspect": "list the updates in microcode files",
    "plan": "say what each server type would load, and whether it may do so live",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="ucodebench")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, so that none pays for another's libraries.
        if sys.argv[1:2] == [name]:
            command = importlib.import_module(f"ucbench.commands.{name}")
            command.add_arguments(subparser)
    arguments = parser.parse_args()
    try:
        return int(command.run(arguments))
    except Failure as failure:
        print(f"ucodebench: {failure}", file=sys.stderr)
        return failure.exit_code
