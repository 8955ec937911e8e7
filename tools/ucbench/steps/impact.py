"""What moved between two `costs` steps of a boot: each probe's cycles, and the core's clock."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ucbench.report import cells, charts
from ucbench.report.cells import Row
from ucbench.report.document import Table
from ucbench.steps.step import UNKNOWN, Malformed, Picture, Section, Source, Stage, Step, decimal

# By the record that holds a verdict: the record and key of the figures that it compares.
_FIGURES = {"impact": ("cost", "cycles"), "speed": ("speed", "mhz")}
# In the table's order.
_VERDICTS = ("slower", "gone", "faster", "new", "unsure", "same")
_COLOURS = {"slower": "#d55e00", "faster": "#0072b2", "unsure": "#bbbbbb", "same": "#333333"}


class Pair(NamedTuple):
    record_type: str
    before: Stage
    after: Stage
    name: str


class Change(NamedTuple):
    verdict: str
    before: float | None
    after: float | None
    ratio: float | None
    noise: float | None


Pooled = dict[Pair, list[Change]]


def _changes(source: Source, record_type: str) -> Iterator[tuple[Pair, Change]]:
    figure_type, key = _FIGURES[record_type]
    # A digest may have a verdict without the figures behind it.
    stages, figures = {stage.step: stage for stage, _ in source.staged("running")}, {}
    for stage, fields in source.staged(figure_type):
        stages[stage.step] = stage
        if key in fields:
            figures[stage.step, fields.get("name")] = decimal(fields, figure_type, key)
    for stage, fields in source.staged(record_type):
        if record_type == "speed" and "from" not in fields:
            continue
        step, name = fields.get("from", UNKNOWN), fields.get("name", UNKNOWN)
        verdict, ratio, noise = fields.get("verdict"), None, None
        if verdict not in _VERDICTS:
            raise Malformed(f"a {record_type} record has no valid verdict")
        if verdict not in ("new", "gone"):
            ratio, noise = (decimal(fields, record_type, part) for part in ("ratio", "noise"))
        earlier = stages.get(step, Stage(source.machine, UNKNOWN, step))
        yield Pair(record_type, earlier, stage, name), Change(
            verdict, figures.get((step, name)), figures.get((stage.step, name)), ratio, noise
        )


def _parse(source: Source) -> dict[Pair, Change]:
    return dict(change for record_type in _FIGURES for change in _changes(source, record_type))


def _row(pair: Pair, boots: list[Change]) -> Row:
    """The figures are medians over the boots, and the verdict is that of more than half."""
    counts = Counter(change.verdict for change in boots)
    verdict, agreeing = counts.most_common(1)[0]
    return {
        **pair.after.machine.columns,
        "from": pair.before.step,
        "step": pair.after.step,
        "from_revision": pair.before.revision,
        "revision": pair.after.revision,
        "name": pair.name,
        "boots": len(boots),
        **{name: cells.median_of_known(getattr(change, name) for change in boots)
           for name in ("before", "after", "ratio", "noise")},
        "verdict": verdict if 2 * agreeing > len(boots) else "unsure",
        "slower": counts["slower"],
        "gone": counts["gone"],
    }


def rows(pooled: Pooled, record_type: str = "impact") -> Iterator[Row]:
    """What moved comes first."""
    found = [_row(pair, boots) for pair, boots in pooled.items() if pair.record_type == record_type]
    for part in _comparisons(found):
        yield from sorted(part, key=lambda row: _VERDICTS.index(row["verdict"]))


def _comparisons(found: list[Row]) -> list[list[Row]]:
    return cells.partition(found, ["machine", "unit", "from", "step", "from_revision", "revision"])


def revisions(row: Row) -> str:
    return f"{row['from_revision']} -> {row['revision']}"


def spans_update(row: Row) -> bool:
    return len({row["from_revision"], row["revision"]} - {UNKNOWN}) == 2


def _table(title: str, found: list[Row]) -> Table:
    forms = {"before": ".1f", "after": ".1f", "ratio": ".2f", "noise": ".1%"}
    header = ["steps", "revisions", "name", "verdict", *forms, "boots", "slower in"]
    body = [
        [f"{row['from']} -> {row['step']}", revisions(row), row["name"], row["verdict"],
         *(cells.shown(row[name], form) for name, form in forms.items()),
         *cells.words(row, ["boots", "slower"])]
        for row in found
    ]
    return Table(title, 4, header, cells.without_repeats(body, 2))


def _pictures(pooled: Pooled) -> Iterator[Picture]:
    for found in _comparisons(list(rows(pooled))):
        yield Picture("impact", found[0]["machine"], found[0]["virtual"], partial(_draw, found))


def _draw(found: list[Row], figure: Any) -> None:
    axes, ends = figure.subplots(), [0.8, 1.25]
    for line, row in enumerate(found):
        if not row["ratio"]:
            axes.text(1, line, f" {row['verdict']}", va="center", style="italic")
            continue
        ratio, factor = row["ratio"], 1 + row["noise"]
        colour = _COLOURS.get(row["verdict"], _COLOURS["unsure"])
        axes.plot([ratio / factor, ratio * factor], [line, line], color=colour)
        axes.plot(ratio, line, "o", color=colour, markersize=5)
        ends += [ratio / 1.2, ratio * 1.2]
    axes.axvline(1, color="#999999", linewidth=0.8, zorder=1)
    axes.set_xscale("log")
    axes.set_xlim(min(ends), max(ends))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("{x:g}" if max(ends) < 30 * min(ends) else "")
    charts.label_lines(axes, [row["name"] for row in found])
    axes.set_xlabel(f"{charts.label(revisions(found[0]))}: cycles after over before, with noise")


STEP = Step("impact", _parse, {
    "impact": Section(rows, partial(_table, "What moved, in core cycles for one operation")),
    "speed": Section(partial(rows, record_type="speed"), partial(_table, "Core clock, in MHz")),
}, {"impact": _pictures})
