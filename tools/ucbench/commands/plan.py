"""Says what each server type would load, and whether it may do so live."""

import argparse
import functools
from dataclasses import replace

from ucbench import paths
from ucbench.commands import gate
from ucbench.decide.limits import Limits, check_allowances
from ucbench.decide.reasons import GO
from ucbench.decide.verdict import Decision, Verdict, decide_one, exit_code
from ucbench.files import output
from ucbench.fleet import hosts, planner
from ucbench.fleet.servers import ServerType
from ucbench.log.reader import Problem
from ucbench.microcode.catalog import Finding, print_findings
from ucbench.microcode.files import read_catalog
from ucbench.render import microcode
from ucbench.results.fleet import planned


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
    gate.add_allow(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def _unchanged(plan: microcode.Plan) -> list[Finding]:
    """Accounts for the rows that --since leaves out."""
    same = [entry for entry in plan if not entry[1].changed]
    return [
        Finding("note", "unchanged", f"unchanged, and not shown: {len(same)} of {len(plan)} rows"),
        *(Finding("warning", "unchanged",
                  f"{server.name} is still {case.choice.outcome}: {decision.answer}")
          for server, case, decision in same if decision.answer != GO),
    ] if same else []


def run(arguments: argparse.Namespace) -> int:
    check_allowances(arguments.allow)
    limits, findings = Limits(allowed=arguments.allow), list[Finding]()
    fleet = hosts.read_hosts(arguments.fleet, findings) if arguments.fleet else hosts.this_host()
    print_findings(findings)
    catalog = read_catalog(arguments.paths)
    old = read_catalog(arguments.since) if arguments.since else None
    print_findings(catalog.findings + (old.findings if old else []))
    if errors := catalog.errors + (old.errors if old else []):
        return exit_code(errors)

    @functools.cache  # Many hosts are few kinds.
    def cases(kind: ServerType) -> list[tuple[planner.Case, Decision]]:
        return [(case, decide_one(planned(kind, case), limits))
                for case in planner.plan(kind, catalog, old, arguments.force)]

    plan = [(server, *case) for server in fleet for case in cases(replace(server, name=""))]
    render = microcode.plan_as_json if arguments.format == "json" else microcode.plan_as_text
    output.write(None, render([entry for entry in plan if entry[1].changed], limits.allowed))
    print_findings(_unchanged(plan))
    problems = [Problem("", None, one.message) for one in findings if one.severity == "error"]
    return Verdict([decision for _, _, decision in plan], problems, limits).exit_code
