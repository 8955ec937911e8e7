"""`ucodebench report`: the decision on each update, and statistics, from logs."""

import argparse
import sys
from pathlib import Path

from ucbench import output, paths, terminal, units
from ucbench.errors import UsageError
from ucbench.report import document, export, figures, layout, sentences
from ucbench.report.verdict import Verdict, judge, limit_slowdown
from ucbench.study import Study

_FORMATS = ("text", "markdown", "csv", "json", "html", "trace")
_SUFFIXES = {".md": "markdown", ".csv": "csv", ".json": "json", ".html": "html", ".trace": "trace"}

_EXAMPLES = """\
examples:
  ucodebench report logs/ --budget 100ms
  ucodebench report logs/ --max-slowdown 10%
  ucodebench report logs/ -o report.html
  ucodebench report serial.log parallel.log --format trace -o perfetto.json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("logs", nargs="+", type=paths.existing, metavar="LOG",
                        help="a file with any number of boots, a folder of them, or -")
    parser.add_argument("--format", choices=_FORMATS, metavar="FORMAT",
                        help=f"{', '.join(_FORMATS)} (default: by the suffix of FILE, else text)")
    parser.add_argument("-o", "--output", type=output.destination, metavar="FILE",
                        help="write to this file")
    parser.add_argument("--budget", type=units.duration, metavar="TIME",
                        help="fail if any freeze is longer, as in 100ms")
    parser.add_argument("--max-slowdown", type=units.percentage, metavar="N%",
                        help="fail if an update slows any probe by more, as in 10%%, or removes it")
    parser.add_argument("--table", choices=figures.SECTIONS, metavar="TABLE",
                        help=f"the table that CSV holds: {', '.join(figures.SECTIONS)} "
                             "(default: groups)")


def _problems(study: Study, verdict: Verdict) -> list[str]:
    return [*map(str, study.problems), *verdict.budget_problems, *verdict.slowdown_problems]


def render(
    study: Study, verdict: Verdict, form: str, table: str, colour: bool,
    budget_us: float | None = None,
) -> str:
    rows = figures.compute(study, budget_us)
    if form == "trace":
        return export.as_trace(study, rows["decisions"])
    if form == "csv":
        return export.as_csv(rows[table])
    if form == "json":
        return export.as_json({
            "version": paths.version(),
            "verdict": "pass" if verdict.passed else "fail",
            "boots": study.boots,
            "failures": study.failures,
            "damaged": study.damaged,
            "budget_problems": verdict.budget_problems,
            "slowdown_problems": verdict.slowdown_problems,
            **rows,
        })
    opening = list(sentences.blocks(rows["decisions"]))
    details = list(layout.blocks(rows, _problems(study, verdict)))
    if form == "html":
        from ucbench.report import page, pictures  # matplotlib takes a second to import.

        return page.as_page(verdict.paragraph, details, pictures.collect(study), opening)
    blocks = [*opening, *details, verdict.paragraph]
    return document.as_markdown(blocks) if form == "markdown" else document.as_text(blocks, colour)


def run(arguments: argparse.Namespace) -> int:
    path: Path | None = arguments.output
    form = arguments.format or _SUFFIXES.get(path.suffix.lower() if path else "", "text")
    if arguments.table and form != "csv":
        raise UsageError("--table goes with --format csv")
    output.check([path] if path else [], arguments.logs)
    study = Study(form in ("html", "trace")).read(arguments.logs)
    study.drop_undrawn_cpus()
    budget_us = arguments.budget and arguments.budget * 1e6
    verdict = judge(study, budget_us)
    if arguments.max_slowdown is not None:
        verdict = limit_slowdown(verdict, study, arguments.max_slowdown)
    if path or form in ("csv", "trace"):
        for problem in _problems(study, verdict):
            terminal.complain(terminal.printable(problem))
    if form in ("csv", "trace"):
        for remark in study.remarks():
            terminal.say(f"warning: {remark}")
    colour = not path and terminal.wants_colour(sys.stdout)
    text = render(study, verdict, form, arguments.table or "groups", colour, budget_us)
    output.write(path, text, study.inputs)
    if path:
        terminal.say(f"Wrote {path}. {verdict.paragraph.text}")
    return 0 if verdict.passed else 1
