"""A report for people is a list of blocks. They hold plain text, which each format escapes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ucbench.terminal import printable

Cells = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    answer: str = ""  # Wherever a block has one, it chooses the colour.


@dataclass(frozen=True)
class Items:
    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Cells
    labels: int  # The first columns are words; the others are figures, aligned right.
    answers: Sequence[str] = ()  # One for each row, or none.


@dataclass(frozen=True)
class Entry:
    """All that is known of one subject."""

    title: str
    answer: str
    facts: Sequence[tuple[str, Paragraph]]  # Each with a label.
    tables: Sequence[Table]


Block = Heading | Paragraph | Items | Table | Entry


def aligned(rows: Cells, labels: int | None = None, narrowest: int = 0) -> list[list[str]]:
    """Pads the cells. Columns after the first `labels` hold figures, and are aligned right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(narrowest, *map(len, column)) for column in zip(*rows)]
    return [[cell.ljust(width) if labels is None or index < labels else cell.rjust(width)
             for index, (cell, width) in enumerate(zip(row, widths))] for row in rows]


def lines(rows: Cells, labels: int | None = None, narrowest: int = 0) -> list[str]:
    return ["  ".join(row).rstrip() for row in aligned(rows, labels, narrowest)]
