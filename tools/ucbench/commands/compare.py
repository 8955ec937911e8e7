"""`ucodebench compare`: a gate on the freeze of a new release."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

from ucbench import output, paths, terminal, units
from ucbench.report import cells, document, export, layout, regression
from ucbench.report.document import Block, Items, Table
from ucbench.report.figures import Row
from ucbench.report.verdict import Verdict
from ucbench.study import Problem, Study

_EXAMPLES = """\
Like is compared with like: the same machine type, mode, state, kind and settings.
It passes only if each is within the limit with 95% confidence. That takes at
least three boots on each side, or two on one side and five on the other, and
more if the times vary. Too few boots to tell is not a pass.

example:
  ucodebench compare logs/2024-08 logs/2024-11 --max-regress 10%"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("old", type=paths.existing, metavar="OLD", help="a log or a folder of logs")
    parser.add_argument("new", type=paths.existing, metavar="NEW", help="the new release's logs")
    parser.add_argument("--max-regress", type=units.percentage, default="10%", metavar="N%",
                        help="how much longer a freeze may get (default: %(default)s)")
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")


def _cells(row: Row) -> list[str]:
    revisions, kind, mode = layout.run_labels(row)
    change, low, high = (
        "-" if row[name] is None else f"{row[name]:+.1%}"
        for name in ("change", "change_low", "change_high")
    )
    return [
        row["old_revisions"] or "-", revisions if row["new_boots"] else "-", kind, mode,
        row["verdict"], f"{row['old_boots']}/{row['new_boots']}",
        units.show(row["old"], row["unit"]), units.show(row["new"], row["unit"]),
        change, "-" if low == "-" else f"{low} to {high}",
    ]


def _tables(rows: list[Row]) -> Iterator[Block]:
    header = ["OLD", "NEW", "kind", "mode", "verdict", "boots", "old", "new", "change", "bounds"]
    for own in cells.partition(rows, ["machine"]):
        yield from layout.machine_heading(own[0])
        yield Table("Median freeze", 5, header, [_cells(row) for row in own])


def _judge(rows: list[Row], problems: list[str], limit: float) -> Verdict:
    counts = Counter(row["verdict"] for row in rows)
    parts = [f"{number} {verdict}" for verdict, number in counts.items()]
    if not any(row["old_boots"] and row["new_boots"] for row in rows):
        parts.insert(0, "OLD and NEW have no passing upgrade or reload in common")
    if any(row["verdict"] == regression.TOO_FEW and row["change_low"] is None for row in rows):
        parts.append("it takes three boots on each side, or two and five")
    if problems:
        parts.append(f"{terminal.count(len(problems), 'problem')} in the logs")
    passed = not problems and set(counts) - {regression.NEW} == {regression.OK}
    return Verdict(passed, f"{', '.join(parts)} (limit +{limit * 100:g}%)", [])


def _on_both_sides(old: Study, new: Study) -> Iterator[Problem]:
    """A boot belongs to one release, and we cannot tell which."""
    pairs = [
        *((old.index.original_of(boot), boot) for boot in new.index.boots),
        *((boot, new.index.original_of(boot)) for boot in old.index.boots),
    ]
    for first, second in dict.fromkeys(pairs):
        if first and second:
            message = f"the same boot is in OLD, in {first.file}: remove it from one side"
            yield Problem(second.file, second.number, message)


def _biased(study: Study) -> Iterator[Problem]:
    for boot in study.lacking["result"]:
        message = "this digest holds only the longest runs, so it gives no median to compare"
        yield Problem(boot.file, boot.number, message)


def run(arguments: argparse.Namespace) -> int:
    old, new = Study().read([arguments.old]), Study().read([arguments.new])
    rows = list(regression.compare(old, new, arguments.max_regress))
    problems = list(map(str, [*old.problems, *new.problems, *_on_both_sides(old, new),
                              *_biased(old), *_biased(new)]))
    warnings = [f"{name}: {remark}" for name, side in (("OLD", old), ("NEW", new))
                for remark in side.remarks()]
    verdict = _judge(rows, problems, arguments.max_regress)
    lists = [Items("Warnings", warnings), Items("Problems", problems)]
    blocks = [*_tables(rows), *(block for block in lists if block.items)]
    blocks.append(verdict.paragraph)
    if arguments.format == "json":
        word = "pass" if verdict.passed else "fail"
        text = export.as_json(
            {"verdict": word, "comparisons": rows, "problems": problems, "warnings": warnings}
        )
    elif arguments.format == "markdown":
        text = document.as_markdown(blocks)
    else:
        text = document.as_text(blocks, terminal.wants_colour(sys.stdout))
    output.write(None, text)
    return 0 if verdict.passed else 1
