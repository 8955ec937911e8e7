"""A study's statistics as flat rows. JSON and CSV hold these; the other formats lay them out."""

from collections.abc import Callable, Iterator
from functools import partial

from ucbench.report import decisions
from ucbench.report.cells import Row, summarise
from ucbench.steps import STEPS
from ucbench.steps.load import identify
from ucbench.steps.step import Section
from ucbench.study import Study

__all__ = ["SECTIONS", "Row", "compute", "identify", "summarise"]


def _of_step(step: str, section: Section) -> Callable[[Study], Iterator[Row]]:
    return lambda study: section.rows(study.pooled[step])


def _problems(study: Study) -> Iterator[Row]:
    return (problem._asdict() for problem in study.problems)


def _warnings(study: Study) -> Iterator[Row]:
    return ({"message": message, "boots": boots} for message, boots in study.notices.items())


SECTIONS: dict[str, Callable[[Study], Iterator[Row]]] = {
    "decisions": decisions.rows,
    **{name: _of_step(step.name, part) for step in STEPS for name, part in step.sections.items()},
    "warnings": _warnings,
    "problems": _problems,
}


def compute(study: Study, budget_us: float | None = None) -> dict[str, list[Row]]:
    sections = SECTIONS | {"decisions": partial(decisions.rows, budget_us=budget_us)}
    return {name: list(rows(study)) for name, rows in sections.items()}
