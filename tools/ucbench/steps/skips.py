"""What the kernel was asked to measure and could not, in any step."""

from collections.abc import Iterator

from ucbench.report import cells
from ucbench.report.cells import Row
from ucbench.report.document import Table
from ucbench.steps.step import UNKNOWN, Section, Source, Stage, Status, Step

Skip = tuple[Stage, str, str]  # With its name and reason.


def _parse(source: Source) -> list[Skip]:
    return [
        (stage, fields.get("name", UNKNOWN), fields.get("reason", UNKNOWN))
        for stage, fields in source.staged("skip")
    ]


def _pool(boots: dict[Skip, int], skips: list[Skip], status: Status) -> None:
    """A skip is shown even if its boot failed."""
    for skip in dict.fromkeys(skips):
        boots[skip] = boots.get(skip, 0) + 1


def _rows(boots: dict[Skip, int]) -> Iterator[Row]:
    for (stage, name, reason), count in boots.items():
        yield {**stage.columns, "name": name, "reason": reason, "boots": count}


def _table(rows: list[Row]) -> Table:
    header = ["step", "revision", "name", "reason", "boots"]
    body = [cells.words(row, header) for row in rows]
    return Table("Skipped", 4, header, cells.without_repeats(body, 2))


def sentences(boots: dict[Skip, int]) -> list[str]:
    """For output that has no room for the table."""
    return [
        "{machine}: step {step} skipped {name}: {reason} (boots: {boots})".format_map(row)
        for row in _rows(boots)
    ]


STEP = Step("skips", _parse, {"skips": Section(_rows, _table)}, pool=_pool)
