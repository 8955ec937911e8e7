"""Says what each server type would load, and whether it may do so live."""

import argparse
import functools
from dataclasses import replace

from ucbench import paths
from ucbench.microcode import hosts, output, planner
from ucbench.microcode.catalog import Choice, Finding
from ucbench.microcode.files import read_catalog
from ucbench.microcode.fleet import ServerType
from ucbench.microcode.planner import Case
from ucbench.terminal import printable

_HEADING = ("type", "signature", "platform", "running", "outcome", "revision", "live", "file")

Plan = list[tuple[ServerType, Case]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    servers = parser.add_mutually_exclusive_group(required=True)
    servers.add_argument(
        "--fleet", type=paths.existing, metavar="PATH",
        help="a host's /proc/cpuinfo, dmesg, lscpu or ucodebench log; a CSV list of type, "
             "signature, platform ID and running revision; or a folder of these",
    )
    servers.add_argument("--this-host", action="store_true",
                         help="plan for this machine, as /proc and /sys show it")
    parser.add_argument("paths", nargs="+", type=paths.existing, metavar="PATH",
                        help="a file, a download, an initrd or a folder")
    parser.add_argument("--since", type=paths.existing, action="append", metavar="OLD",
                        help="show only the types for which the release OLD plans otherwise")
    parser.add_argument("--force", action="store_true", help="plan as the kernel's force=on would")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def _in_short(choice: Choice) -> str:
    return f"{choice.outcome} {choice.update.revision:#x}" if choice.update else choice.outcome


def _row(server: ServerType, case: Case) -> tuple[str, ...]:
    choice, update, old = case.choice, case.choice.update, case.old
    platform = "-" if server.platform is None else str(server.platform)
    return (
        printable(server.name),
        hex(server.signature),
        f"{planner.listed(case.platforms)}?" if case.platforms else platform,
        "?" if server.running is None else hex(server.running),
        choice.outcome,
        *((hex(update.revision), choice.live, output.place(update)) if update else ("-",) * 3),
        *([_in_short(old)] if old else []),
    )


def _print_table(plan: Plan) -> None:
    heading = (*_HEADING, "was") if plan[0][1].old else _HEADING
    lines = output.table_lines([heading, *(_row(*entry) for entry in plan)])
    reasons = dict.fromkeys(
        printable(f"{server.name}: {finding.severity}: {finding.message}")
        for server, case in plan
        for finding in case.choice.findings
    )
    print("\n".join([*lines, "", *reasons] if reasons else lines))


def _choice_as_json(choice: Choice) -> dict[str, object]:
    return {
        "outcome": choice.outcome,
        "live": choice.live,
        "update": choice.update and output.update_as_json(choice.update),
    }


def _as_json(server: ServerType, case: Case) -> dict[str, object]:
    return {
        "type": server.name,
        "signature": hex(server.signature),
        "platform": server.platform,
        **({"platforms": case.platforms} if case.platforms else {}),
        "running": None if server.running is None else hex(server.running),
        **_choice_as_json(case.choice),
        "findings": [vars(finding) for finding in case.choice.findings],
        **({"was": _choice_as_json(case.old)} if case.old else {}),
    }


def _passes(case: Case) -> bool:
    return case.choice.outcome in ("ready", "current")


def _unchanged(plan: Plan) -> list[Finding]:
    """Accounts for the rows that --since leaves out."""
    same = [(server, case) for server, case in plan if not case.changed]
    return [
        Finding("note", "unchanged", f"unchanged, and not shown: {len(same)} of {len(plan)} rows"),
        *(Finding("warning", "unchanged", f"{server.name} is still {case.choice.outcome}")
          for server, case in same if not _passes(case)),
    ] if same else []


def run(arguments: argparse.Namespace) -> int:
    findings: list[Finding] = []
    fleet = hosts.read_hosts(arguments.fleet, findings) if arguments.fleet else hosts.this_host()
    output.print_findings(findings)
    catalog = read_catalog(arguments.paths)
    old = read_catalog(arguments.since) if arguments.since else None
    output.print_findings(catalog.findings + (old.findings if old else []))
    if catalog.errors or old and old.errors:
        return 1
    # Many hosts are few kinds.
    cases = functools.cache(lambda kind: planner.plan(kind, catalog, old, arguments.force))
    plan = [(server, case) for server in fleet for case in cases(replace(server, name=""))]
    shown = [(server, case) for server, case in plan if case.changed]
    if arguments.format == "json":
        output.print_json([_as_json(*entry) for entry in shown])
    elif shown:
        _print_table(shown)
    output.print_findings(_unchanged(plan))
    all_read = all(finding.severity != "error" for finding in findings)
    return 0 if all_read and all(_passes(case) for _, case in plan) else 1
