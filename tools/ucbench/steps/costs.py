"""The `costs` step: what one operation of each probe costs, such as VERW or an L1D flush."""

import math
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

from ucbench.report import cells, charts
from ucbench.report.cells import Row
from ucbench.report.document import Table
from ucbench.steps.step import (
    UNKNOWN, Fields, Malformed, Picture, Section, Source, Stage, Step, decimal, number,
)

_TIMES = ["min", "median", "p99"]


class Cost(tuple[float, ...]):
    """The three times of one operation. Older logs have no cycles."""

    cycles: float | None = None


Probe = tuple[Stage, str]
Pooled = dict[Probe, list[Cost]]


def _cost(fields: Fields, tick: float) -> Cost:
    operations = number({"operations": "1"} | fields, "cost", "operations")
    if not operations:
        raise Malformed("a cost record has no valid operations")
    cost = Cost(number(fields, "cost", name) * tick / operations for name in _TIMES)
    if "cycles" in fields:
        cost.cycles = decimal(fields, "cost", "cycles")
    return cost


def _parse(source: Source) -> dict[Probe, Cost]:
    return {
        (stage, fields.get("name", UNKNOWN)): _cost(fields, source.tick)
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
            "cycles": cells.median_of_known(cost.cycles for cost in boots),
        }


def _table(rows: list[Row]) -> Table:
    labels = ["step", "revision", "name", "boots"]
    body = [
        [*cells.words(row, labels), *cells.times(row, _TIMES), cells.shown(row["cycles"], ".1f")]
        for row in rows
    ]
    return Table("Cost of one operation", 3, [*labels, *_TIMES, "cycles"],
                 cells.without_repeats(body, 2))


def _pictures(pooled: Pooled) -> Iterator[Picture]:
    for rows in cells.partition(list(_rows(pooled)), ["machine", "unit"]):
        yield Picture("costs", rows[0]["machine"], rows[0]["virtual"], partial(_draw, rows))


def _draw(rows: list[Row], figure: Any) -> None:
    axes, stages = figure.subplots(), cells.partition(rows, ["step", "revision"])
    charts.grouped_points(axes, stages, "name", "median")
    # From a jump to a fill of megabytes is five orders of magnitude. A cost may also be 0.
    smallest = min((row["median"] for row in rows if row["median"]), default=1)
    axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(smallest)))
    axes.set_xlim(left=0)
    axes.set_xlabel(f"median cost of one operation ({rows[0]['unit']})")
    labels = [charts.label(charts.stage_label(stage[0])) for stage in stages]
    axes.legend(labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


STEP = Step("costs", _parse, {"costs": Section(_rows, _table)}, {"costs": _pictures})
