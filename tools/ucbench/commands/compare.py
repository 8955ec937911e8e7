"""`ucodebench compare`: the checks of `report` on a new release, with the old one as the limit."""

import argparse

from ucbench import paths, units
from ucbench.commands import gate
from ucbench.decide.limits import Limits, check_allowances
from ucbench.decide.verdict import decide
from ucbench.render.comparison import ComparisonReport
from ucbench.results import study

_EXAMPLES = """\
Like is compared with like: the same machine type, mode, state, kind and settings.
Each median must be within the limit with 95% confidence, and so must the worst
freeze. That takes at least three boots on each side, or two on one side and five
on the other, and more if the times vary. Too few boots to tell is not a pass.

Given two snapshots, it names the probes and forms that moved between them.

examples:
  ucodebench compare before.log after.log --max-slowdown 25%
  ucodebench compare logs/2024-08 logs/2024-11 --max-regress 10%"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("old", type=paths.existing, metavar="OLD", help="logs, or a snapshot")
    parser.add_argument("new", type=paths.existing, metavar="NEW", help="the new release's logs")
    parser.add_argument("--max-regress", type=units.percentage, default="10%", metavar="N%",
                        help="how much longer a freeze may get (default: %(default)s)")
    gate.add_max_slowdown(parser, "default: that of --max-regress")
    gate.add_allow(parser)
    parser.add_argument("--any-cpu", action="store_true",
                        help="compare two snapshots even if their CPU models differ")
    parser.add_argument("--format", choices=("text", "markdown", "json", "junit"), default="text")


def run(arguments: argparse.Namespace) -> int:
    old = study.read([arguments.old])
    new = study.against(old, study.read([arguments.new]), arguments.any_cpu)
    check_allowances(arguments.allow, new.subjects)
    limits = Limits(max_slowdown=arguments.max_slowdown, max_regress=arguments.max_regress,
                    allowed=arguments.allow)
    verdict = decide(new.subjects, new.problems, limits)
    return gate.publish(ComparisonReport(verdict, new, (), gate.wants_colour(), old=old),
                        arguments.format)
