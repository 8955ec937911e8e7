"""Start-up: the time to calibrate the TSC, find the CPUs and start them with INIT and SIPI."""

from collections.abc import Iterator

from ucbench.report import cells
from ucbench.report.cells import SPREAD, Row
from ucbench.report.document import Table
from ucbench.steps.step import UNKNOWN, Machine, Section, Source, Step, number


def _parse(source: Source) -> dict[tuple[Machine, str], float]:
    return {
        (source.machine, phase.get("name", UNKNOWN)): number(phase, "phase", "ticks") * source.tick
        for phase in source.boot.all("phase") if "run" not in phase
    }


def _rows(pooled: dict[tuple[Machine, str], list[float]]) -> Iterator[Row]:
    for (machine, phase), times in pooled.items():
        yield {**machine.columns, "phase": phase, "boots": len(times), **cells.summarise(times)}


def _table(rows: list[Row]) -> Table:
    labels = ["phase", "boots"]
    body = [cells.words(row, labels) + cells.times(row, SPREAD) for row in rows]
    return Table("Start-up", 1, labels + SPREAD, body)


STEP = Step("startup", _parse, {"startup": Section(_rows, _table)})
