"""What each probe and form costs, and what moved between two such steps of a boot."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ucbench.results.source import (
    UNKNOWN, Malformed, Source, Stage, decimal, median_of_known, number, optional_number,
)

VERDICTS = ("slower", "gone", "faster", "new", "unsure", "same")  # What matters most is first.
# By the record that holds a verdict: the record and key of the figures that it compares.
_FIGURES = {"impact": (("cost", "form"), "cycles"), "speed": (("speed",), "mhz")}
OTHER_FORMS = "other-forms"  # Stands for all that a step does not list, with their highest bound.


@dataclass(frozen=True, slots=True)
class Cost:
    """Of one operation. Older logs have no cycles."""

    stage: Stage
    name: str
    least: float
    median: float
    p99: float
    cycles: float | None


@dataclass(frozen=True, slots=True)
class Form:
    stage: Stage
    name: str
    kind: str
    cycles: float
    noise: float


@dataclass(frozen=True, slots=True)
class Change:
    """Of a probe's cycles (`impact`), or of the core's clock (`speed`)."""

    record_type: str
    first: Stage
    last: Stage
    name: str
    verdict: str
    before: float | None
    after: float | None
    ratio: float | None  # Of the times, so that more is slower. None if it is new or gone.
    noise: float | None
    family: str = ""  # Of a form, and how many of its forms ran.
    family_size: int = 0
    count: int = 1  # Of the forms that it stands for.

    @property
    def suffix(self) -> str:
        """Of its name on a hybrid's second kind of core."""
        return "".join(self.name.partition("@")[1:])


def parse_costs(source: Source) -> Iterator[Cost]:
    for stage, fields in source.staged("cost"):
        if not (operations := number({"operations": "1"} | fields, "cost", "operations")):
            raise Malformed("a cost record has no valid operations")
        least, median, p99 = (number(fields, "cost", name) * source.tick / operations
                              for name in ("min", "median", "p99"))
        cycles = decimal(fields, "cost", "cycles") if "cycles" in fields else None
        yield Cost(stage, fields.get("name", UNKNOWN), least, median, p99, cycles)


def parse_forms(source: Source) -> Iterator[Form]:
    for stage, fields in source.staged("form"):
        yield Form(stage, fields.get("name", UNKNOWN), fields.get("kind", UNKNOWN),
                   decimal(fields, "form", "cycles"), decimal(fields, "form", "noise"))


def parse_changes(source: Source) -> Iterator[Change]:
    for record_type, (figure_types, key) in _FIGURES.items():
        # A digest may have a verdict without the figures behind it.
        figures = {(fields.get("step"), fields.get("name")): decimal(fields, figure_type, key)
                   for figure_type in figure_types for fields in source.boot.all(figure_type)
                   if key in fields}
        for stage, fields in source.staged(record_type):
            if record_type == "speed" and "from" not in fields:
                continue
            step, name = fields.get("from", UNKNOWN), fields.get("name", UNKNOWN)
            verdict, ratio, noise = fields.get("verdict"), None, None
            if verdict not in VERDICTS:
                raise Malformed(f"a {record_type} record has no valid verdict")
            if verdict not in ("new", "gone"):
                ratio, noise = (decimal(fields, record_type, part) for part in ("ratio", "noise"))
            yield Change(record_type, source.stage(step), stage, name, verdict,
                         figures.get((step, name)), figures.get((stage.step, name)), ratio, noise,
                         fields.get("family", ""), optional_number(fields, record_type, "of") or 0,
                         optional_number(fields, record_type, "count") or 1)


def over_boots(boots: Sequence[Change]) -> Change:
    """The figures are medians, and the verdict is that of more than half."""
    verdict, agreeing = Counter(change.verdict for change in boots).most_common(1)[0]
    medians: dict[str, Any] = {name: median_of_known(getattr(change, name) for change in boots)
                               for name in ("before", "after", "ratio", "noise")}
    return replace(boots[0], verdict=verdict if 2 * agreeing > len(boots) else "unsure", **medians)
