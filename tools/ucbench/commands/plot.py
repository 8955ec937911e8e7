"""`ucodebench plot`: pictures from logs."""

import argparse
from pathlib import Path

from ucbench import output, paths, terminal
from ucbench.errors import Failure, UsageError
from ucbench.steps import STEPS
from ucbench.study import Study

_EXAMPLES = """\
A timeline shows the median run of each mode. If the logs make several pictures,
the first goes to FILE and the others beside it, as in plot-2.svg.

examples:
  ucodebench plot serial.log parallel.log -o timeline.svg
  ucodebench plot logs/ --kind l1tf -o l1tf.png"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("logs", nargs="+", type=paths.existing, metavar="LOG",
                        help="a file with any number of boots, a folder of them, or -")
    parser.add_argument("-o", "--output", type=Path, default=Path("plot.svg"), metavar="FILE",
                        help="ends in .svg or .png (default: %(default)s)")
    parser.add_argument("--kind", choices=[kind for step in STEPS for kind in step.plots],
                        help="draw only this (default: all that the logs have)")
    parser.add_argument("--title", help="in place of the machine's name")


def run(arguments: argparse.Namespace) -> int:
    from ucbench.report import pictures  # matplotlib takes a second to import.

    first: Path = arguments.output
    file_format = first.suffix.lower()[1:]
    if file_format not in ("svg", "png"):
        raise UsageError(f"{first}: the name must end in .svg or .png")
    if not first.parent.is_dir():
        raise Failure(f"cannot write {first}: its folder does not exist")
    study = Study(keep_cpus=True).read(arguments.logs)
    for problem in study.problems:
        terminal.complain(terminal.printable(str(problem)))
    for remark in study.remarks():
        terminal.say(f"warning: {remark}")
    chosen = [found for found in pictures.collect(study) if arguments.kind in (None, found.kind)]
    if not chosen:
        lacking = f"{arguments.kind} records" if arguments.kind else (
            "the records of each CPU in a timed run, which a digest and mode=inspect lack")
        raise Failure(f"nothing to draw: no intact boot has {lacking}")
    names = [first, *(first.with_stem(f"{first.stem}-{n}") for n in range(2, len(chosen) + 1))]
    titled = (picture._replace(title=arguments.title or picture.title) for picture in chosen)
    drawn = {name: pictures.render(picture, file_format) for name, picture in zip(names, titled)}
    output.write_files(drawn, study.inputs)
    for name, picture in zip(names, chosen):
        terminal.say(f"Wrote {name} ({picture.kind}): {picture.title}")
    return 1 if study.problems else 0
