"""Prints the tables and findings of inspect and plan."""

import json
import sys
from collections.abc import Iterable, Sequence

from ucbench import table
from ucbench.microcode.catalog import Finding, Update
from ucbench.terminal import printable


def print_findings(findings: Iterable[Finding]) -> None:
    sys.stdout.flush()
    for finding in findings:
        print(f"ucodebench: {finding.severity}: {printable(finding.message)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    return table.lines(rows)


def place(update: Update) -> str:
    return printable(f"{update.file}:{update.member}" if update.member else update.file)


def update_as_json(update: Update) -> dict[str, object]:
    file = update.download or update.file
    member = ":".join(filter(None, (update.file[len(file) + 1:], update.member)))
    return {
        "file": file,
        "member": member or None,
        "offset": update.offset,
        "vendor": update.vendor,
        "signature": hex(update.signature),
        "platforms": hex(update.platforms),
        "revision": hex(update.revision),
        "date": update.date,
        "size": update.size,
        "minimum": hex(update.minimum) if update.minimum else None,
        "extended": [
            {"signature": hex(signature), "platforms": hex(platforms)}
            for signature, platforms in update.extended
        ],
    }
