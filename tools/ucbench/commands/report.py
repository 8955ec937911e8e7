"""`ucodebench report`: go, no-go or unknown for each jump, and the figures behind it."""

import argparse
from dataclasses import replace
from pathlib import Path

from ucbench import kernel_options, paths, units
from ucbench.commands import gate
from ucbench.decide.limits import Limits, check_allowances
from ucbench.decide.verdict import decide
from ucbench.errors import UsageError
from ucbench.files import output
from ucbench.fleet import hosts
from ucbench.log.reader import Problem
from ucbench.microcode.catalog import Finding, print_findings
from ucbench.render.formats import FORMATS
from ucbench.render.report import TABLE_NAMES, Report
from ucbench.results import fleet, study

_EXAMPLES = """\
examples:
  ucodebench report logs/ --budget 100ms --modes parallel --max-slowdown 10%
  ucodebench report logs/ --fleet hosts/ --allow lost=HLE --allow not-live
  ucodebench report logs/ -o report.html
  ucodebench report serial.log parallel.log --format trace -o perfetto.json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    gate.add_logs(parser)
    parser.add_argument("--budget", type=units.duration, metavar="TIME",
                        help="the limit for the worst freeze, as in 100ms")
    parser.add_argument("--modes", type=kernel_options.modes, default=(), metavar="LIST",
                        help="the budget applies to these modes only")
    gate.add_max_slowdown(parser, "default: none")
    parser.add_argument("--fleet", type=paths.existing, metavar="PATH",
                        help="as in plan: each type needs a boot from the revision that it runs")
    gate.add_allow(parser)
    parser.add_argument("--format", choices=FORMATS, metavar="FORMAT",
                        help=f"{', '.join(FORMATS)} (default: by the suffix of FILE, else text)")
    parser.add_argument("-o", "--output", type=output.destination, metavar="FILE",
                        help="write to this file")
    tables = parser.add_mutually_exclusive_group()
    tables.add_argument("--tables", action="store_true", help="add every table to the text")
    tables.add_argument("--table", choices=TABLE_NAMES, metavar="TABLE",
                        help="the table that CSV holds (default: groups), or that the text adds: "
                             + ", ".join(TABLE_NAMES))


def _with_fleet(found: study.Study, path: Path) -> study.Study:
    findings: list[Finding] = []
    servers = hosts.read_hosts(path, findings)
    print_findings(one for one in findings if one.severity != "error")
    errors = [Problem("", None, one.message) for one in findings if one.severity == "error"]
    return replace(found, subjects=list(fleet.with_fleet(found.subjects, servers)),
                   problems=found.problems + errors, inputs=[*found.inputs, str(path)])


def run(arguments: argparse.Namespace) -> int:
    path: Path | None = arguments.output
    by_suffix = {form.SUFFIX: name for name, form in FORMATS.items()}
    name = arguments.format or by_suffix.get(path.suffix.lower() if path else "", "text")
    if arguments.table and name not in ("csv", "text") or arguments.tables and name == "csv":
        raise UsageError("--table goes with --format csv or text, and CSV holds only one")
    if arguments.modes and arguments.budget is None:
        raise UsageError("--modes goes with --budget")
    output.check([path] if path else [], gate.OWN_OUTPUT, arguments.logs)
    found = study.read(arguments.logs, FORMATS[name].DRAWS)
    check_allowances(arguments.allow, found.subjects)
    if arguments.fleet:
        found = _with_fleet(found, arguments.fleet)
    limits = Limits(arguments.budget and arguments.budget * 1e6, arguments.modes,
                    arguments.max_slowdown, None, bool(arguments.fleet), arguments.allow)
    wanted = [name for name in TABLE_NAMES if arguments.tables or name == arguments.table]
    report = Report(decide(found.subjects, found.problems, limits), found, wanted,
                    not path and gate.wants_colour())
    return gate.publish(report, name, path, found.inputs)
