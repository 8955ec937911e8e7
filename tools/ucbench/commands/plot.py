"""`ucodebench plot`: pictures from logs."""

import argparse
from dataclasses import replace
from pathlib import Path

from ucbench import terminal
from ucbench.commands import gate
from ucbench.decide.verdict import exit_code
from ucbench.errors import Failure, UsageError
from ucbench.files import output
from ucbench.render import plots, report, words
from ucbench.results import study

_EXAMPLES = """\
A timeline shows the median run of each mode. If the logs make several pictures,
the first goes to FILE and the others beside it, as in plot-2.svg.

examples:
  ucodebench plot serial.log parallel.log -o timeline.svg
  ucodebench plot logs/ --kind l1tf -o l1tf.png"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    gate.add_logs(parser)
    parser.add_argument("-o", "--output", type=Path, default=Path("plot.svg"), metavar="FILE",
                        help="ends in .svg or .png (default: %(default)s)")
    parser.add_argument("--kind", choices=plots.PLOTS,
                        help="draw only this (default: all that the logs have)")
    parser.add_argument("--title", help="in place of the machine's name")


def run(arguments: argparse.Namespace) -> int:
    first: Path = arguments.output
    file_format = first.suffix.lower()[1:]
    if file_format not in ("svg", "png"):
        raise UsageError(f"{first}: the name must end in .svg or .png")
    if not first.parent.is_dir():
        raise Failure(f"cannot write {first}: its folder does not exist")
    found = study.read(arguments.logs, keep_cpus=True)
    for problem in found.problems:
        terminal.complain(terminal.printable(words.problem(problem)))
    for remark in report.remarks(found):
        terminal.say(f"warning: {remark}")
    chosen = [one for one in plots.collect(found) if arguments.kind in (None, one.kind)]
    if not chosen:
        lacking = f"{arguments.kind} records" if arguments.kind else (
            "the records of each CPU in a timed run, which a digest and mode=inspect lack")
        raise Failure(f"nothing to draw: no intact boot has {lacking}")
    names = [first, *(first.with_stem(f"{first.stem}-{n}") for n in range(2, len(chosen) + 1))]
    titled = (replace(picture, title=arguments.title or picture.title) for picture in chosen)
    drawn = {name: plots.render(picture, file_format) for name, picture in zip(names, titled)}
    output.write_files(drawn, plots.MARK, found.inputs)
    for name, picture in zip(names, chosen):
        terminal.say(f"Wrote {name} ({picture.kind}): {picture.title}")
    return exit_code(found.problems)
