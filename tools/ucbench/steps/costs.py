"""The `costs` step: what one operation of each probe costs, such as VERW or an L1D flush."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

from ucbench.report import cells, charts
from ucbench.report.cells import Row
from ucbench.report.document import Table
from ucbench.steps.step import UNKNOWN, Picture, Section, Source, Stage, Step, number

Probe = tuple[Stage, str]
Pooled = dict[Probe, list[tuple[float, ...]]]

_TIMES = ["min", "median", "p99"]


def _parse(source: Source) -> dict[Probe, tuple[float, ...]]:
    return {
        (stage, fields.get("name", UNKNOWN)):
            tuple(number(fields, "cost", name) * source.tick for name in _TIMES)
        for stage, fields in source.staged("cost")
    }


def _rows(pooled: Pooled) -> Iterator[Row]:
    for (stage, name), boots in pooled.items():
        least, median, p99 = zip(*boots)
        yield {
            **stage.columns,
            "name": name,
            "boots": len(boots),
            "min": min(least),
            "median": statistics.median(median),
            "p99": statistics.median(p99),
        }


def _table(rows: list[Row]) -> Table:
    labels = ["step", "revision", "name", "boots"]
    body = [cells.words(row, labels) + cells.times(row, _TIMES) for row in rows]
    return Table("Cost of one operation", 3, labels + _TIMES, cells.without_repeats(body, 2))


def _pictures(pooled: Pooled) -> Iterator[Picture]:
    for rows in cells.partition(list(_rows(pooled)), ["machine", "unit"]):
        yield Picture("costs", rows[0]["machine"], rows[0]["virtual"], partial(_draw, rows))


def _draw(rows: list[Row], figure: Any) -> None:
    axes, stages = figure.subplots(), cells.partition(rows, ["step", "revision"])
    charts.grouped_points(axes, stages, "name", "median")
    axes.set_xlim(left=0)
    axes.set_xlabel(f"median cost of one operation ({rows[0]['unit']})")
    labels = [charts.label(charts.stage_label(stage[0])) for stage in stages]
    axes.legend(labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


STEP = Step("costs", _parse, {"costs": Section(_rows, _table)}, {"costs": _pictures})
