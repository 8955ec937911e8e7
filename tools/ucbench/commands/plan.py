"""Says what each server type would load, and whether it may do so live."""

import argparse

from ucbench import paths
from ucbench.microcode import cpu_values, output
from ucbench.microcode.catalog import Catalog, Choice, Finding
from ucbench.microcode.files import read_catalog
from ucbench.microcode.fleet import ServerType, read_fleet
from ucbench.terminal import printable

_HEADING = ("type", "signature", "platform", "running", "outcome", "revision", "live", "file")

Plan = list[tuple[ServerType, Choice]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fleet", required=True, type=paths.existing, metavar="FILE.csv",
        help="columns: type, signature, platform ID, running revision",
    )
    parser.add_argument("paths", nargs="+", type=paths.existing, metavar="PATH",
                        help="a file, an initrd or a folder")
    parser.add_argument("--force", action="store_true", help="plan as the kernel's force=on would")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def _vendors(server: ServerType) -> tuple[str, ...]:
    """The likelier first. Both vendors have used signatures whose base family is 0xF."""
    if server.vendor:
        return (server.vendor,)
    if server.platform is None:
        return ("amd",)
    if server.signature >> 8 & 0xF != 0xF:
        return ("intel",)
    return ("amd", "intel") if server.signature >> 20 else ("intel", "amd")


def _runs_foreign_revision(server: ServerType, choice: Choice) -> bool:
    """Such as another row's, or a guest's: hypervisors report 1, 0x1000065 or 0xffffffff."""
    running, update = server.running, choice.update
    if not running or not update:  # 0 means that no update is loaded.
        return False
    # Intel's pre-production revisions have the top bit set, and follow no pattern.
    if update.vendor == "intel" and (running | update.revision) >> 31:
        return running == 0xFFFFFFFF
    # Both vendors keep the top byte from one revision to the next.
    return running >> 24 != update.revision >> 24 or not cpu_values.suits(running, server.signature)


def _choose(catalog: Catalog, server: ServerType, force: bool) -> Choice:
    choices = [
        catalog.choose(
            vendor, server.signature, server.platform or 0, server.running, server.cache_per_core,
            force,
        )
        for vendor in _vendors(server)
    ]
    choice = next((choice for choice in choices if choice.update), choices[0])
    if _runs_foreign_revision(server, choice):
        message = (f"the running revision {server.running:#x} does not look like one for CPU "
                   f"{server.signature:#x}, so the outcome may be wrong: check the row")
        choice.findings.append(Finding("warning", "running-revision", message))
    return choice


def _row(server: ServerType, choice: Choice) -> tuple[str, ...]:
    update = choice.update
    return (
        printable(server.name),
        hex(server.signature),
        "-" if server.platform is None else str(server.platform),
        hex(server.running),
        choice.outcome,
        *((hex(update.revision), choice.live, output.place(update)) if update else ("-",) * 3),
    )


def _print_table(plan: Plan) -> None:
    lines = output.table_lines([_HEADING, *(_row(*entry) for entry in plan)])
    reasons = [
        printable(f"{server.name}: {finding.severity}: {finding.message}")
        for server, choice in plan
        for finding in choice.findings
    ]
    print("\n".join([*lines, "", *reasons] if reasons else lines))


def _as_json(server: ServerType, choice: Choice) -> dict[str, object]:
    return {
        "type": server.name,
        "signature": hex(server.signature),
        "platform": server.platform,
        "running": hex(server.running),
        "outcome": choice.outcome,
        "live": choice.live,
        "update": choice.update and output.update_as_json(choice.update),
        "findings": [vars(finding) for finding in choice.findings],
    }


def run(arguments: argparse.Namespace) -> int:
    warnings: list[Finding] = []
    fleet = read_fleet(arguments.fleet, warnings)
    output.print_findings(warnings)
    catalog = read_catalog(arguments.paths)
    output.print_findings(catalog.findings)
    if catalog.errors:
        return 1
    plan = [(server, _choose(catalog, server, arguments.force)) for server in fleet]
    if arguments.format == "json":
        output.print_json([_as_json(*entry) for entry in plan])
    else:
        _print_table(plan)
    return 0 if all(choice.outcome in ("ready", "current") for _, choice in plan) else 1
