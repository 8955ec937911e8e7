"""Lines up the cells of a table. Every command prints its tables through this."""

from collections.abc import Sequence

Rows = Sequence[Sequence[str]]


def aligned(rows: Rows, labels: int | None = None, narrowest: int = 0) -> list[list[str]]:
    """Pads the cells. Columns after the first `labels` hold figures, and are aligned right."""
    widths = [max(narrowest, *map(len, column)) for column in zip(*rows)]
    return [
        [
            cell.ljust(width) if labels is None or index < labels else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths))
        ]
        for row in rows
    ]


def lines(rows: Rows, labels: int | None = None, narrowest: int = 0) -> list[str]:
    """The table as text. Cells that come from a file must have been through `printable`."""
    return ["  ".join(row).rstrip() for row in aligned(rows, labels, narrowest)]
