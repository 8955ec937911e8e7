"""What the commands that give answers have in common."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ucbench import paths, terminal, units
from ucbench.decide import limits
from ucbench.files import output
from ucbench.render import words
from ucbench.render.formats import FORMATS
from ucbench.render.report import Report, remarks

OWN_OUTPUT = b"|".join(form.MARK for form in FORMATS.values())


def add_logs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", type=paths.existing, metavar="LOG",
                        help="a file with any number of boots, a folder or archive of them, or -")


def add_allow(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--allow", type=limits.allowance, action="append", default=[],
                        metavar="WHAT", help="waive not-live, lost=FEATURE or slower=PROBE; "
                                             "repeat it for several")


def add_max_slowdown(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--max-slowdown", type=units.percentage, metavar="N%",
                        help=f"the limit for any probe and the clock, as in 10%% ({default})")


def wants_colour() -> bool:
    return terminal.wants_colour(sys.stdout)


def publish(report: Report, name: str = "text", path: Path | None = None,
            inputs: Sequence[str] = ()) -> int:
    """Writes the report, and returns the exit code. What it cannot show goes to standard error."""
    form = FORMATS[name]
    if path or not form.IS_WHOLE:
        for text in (*map(words.problem, report.verdict.problems), *report.objections()):
            terminal.complain(terminal.printable(text))
    if not form.IS_WHOLE:
        for remark in remarks(report.study):
            terminal.say(f"warning: {remark}")
    if (allowed := report.verdict.limits.allowed) and name not in ("text", "json"):
        terminal.say(f"Allowed: {', '.join(allowed)}")
    output.write(path, form.render(report), OWN_OUTPUT, inputs)
    if path:
        terminal.say(f"Wrote {path}. {report.summary().text}")
    return report.verdict.exit_code
