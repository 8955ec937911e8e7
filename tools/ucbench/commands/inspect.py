"""Lists the updates in microcode files."""

import argparse

from ucbench import paths
from ucbench.microcode import output
from ucbench.microcode.catalog import Update
from ucbench.microcode.files import read_catalog

_HEADING = ("vendor", "signature", "platforms", "revision", "date", "size", "minimum", "file")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=paths.existing, metavar="PATH",
                        help="a file, a download, an initrd or a folder")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def _row(update: Update) -> tuple[str, ...]:
    return (
        update.vendor,
        hex(update.signature),
        f"{update.platforms:#04x}" if update.vendor == "intel" else "-",
        hex(update.revision),
        update.date,
        str(update.size),
        hex(update.minimum) if update.minimum else "-",
        output.place(update),
    )


def _print_table(updates: list[Update]) -> None:
    heading, *rows = output.table_lines([_HEADING, *map(_row, updates)])
    lines = [heading]
    for update, row in zip(updates, rows):
        lines.append(row)
        if update.extended:
            targets = (
                f"{signature:#x}/{platforms:#04x}" if update.vendor == "intel" else hex(signature)
                for signature, platforms in update.extended
            )
            lines.append(f"        extended: {' '.join(targets)}")
    print("\n".join(lines))


def run(arguments: argparse.Namespace) -> int:
    catalog = read_catalog(arguments.paths)
    if arguments.format == "json":
        output.print_json([output.update_as_json(update) for update in catalog.updates])
    elif catalog.updates:
        _print_table(catalog.updates)
    output.print_findings(catalog.findings)
    return 1 if catalog.errors else 0
