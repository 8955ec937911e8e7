"""Statistics and cells that the steps' tables have in common."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from ucbench import units
from ucbench.report.document import Table

Row = dict[str, Any]

SPREAD = ["median", "spread", "worst"]


def summarise(values: Sequence[float]) -> Row:
    """`spread` is the interquartile range."""
    spread = None
    if len(values) > 1:
        lower, _, upper = statistics.quantiles(values, method="inclusive")
        spread = upper - lower
    return {
        "best": min(values, default=None),
        "median": statistics.median(values) if values else None,
        "spread": spread,
        "worst": max(values, default=None),
    }


def median_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def words(row: Row, names: list[str]) -> list[str]:
    return [str(row[name]) for name in names]


def times(row: Row, names: list[str]) -> list[str]:
    return [units.show(row[name], row["unit"]) for name in names]


def yes_or_no(value: bool | None) -> str:
    return "-" if value is None else "yes" if value else "no"


def without_empty_columns(table: Table) -> Table:
    """Drops the columns that hold only dashes."""
    kept = [i for i in range(len(table.header)) if any(row[i] != "-" for row in table.rows)]
    header, *rows = ([row[i] for i in kept] for row in (table.header, *table.rows))
    return Table(table.title, sum(i < table.labels for i in kept), header, rows)


def without_repeats(rows: list[list[str]], columns: int) -> list[list[str]]:
    """Blanks the leading columns of a row that has the same ones as the row above."""
    nothing: list[str] = []
    return [
        [""] * columns + row[columns:] if row[:columns] == above[:columns] else row
        for above, row in zip([nothing, *rows], rows)
    ]


def partition(rows: Sequence[Row], names: list[str]) -> list[list[Row]]:
    """Groups the rows that are equal in these columns."""
    parts: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        parts.setdefault(tuple(row[name] for name in names), []).append(row)
    return list(parts.values())
