"""Arranges the figures for reading: a part for each machine type, then the problems."""

from collections.abc import Iterator

from ucbench.report.cells import Row
from ucbench.report.document import Block, Heading, Items, Paragraph
from ucbench.steps import STEPS
from ucbench.steps.load import run_labels

__all__ = ["VIRTUAL_NOTICE", "blocks", "machine_heading", "run_labels"]

VIRTUAL_NOTICE = "Virtual machine: these times are emulated or modelled, not a processor's."

_KIND_NOTES = {
    "reload": "A reload writes the running revision again. It cannot be verified, and may take "
              "less time than an upgrade.",
    "empty": "An empty run times the rendezvous alone. It is not a freeze.",
}
_TABLES = {name: part.table for step in STEPS for name, part in step.sections.items()}


def machine_heading(row: Row) -> Iterator[Block]:
    yield Heading(row["machine"])
    if row["virtual"]:
        yield Paragraph(VIRTUAL_NOTICE, "caution")


def blocks(figures: dict[str, list[Row]], problems: list[str]) -> Iterator[Block]:
    machines: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for section in _TABLES:
        for row in figures.get(section, []):
            sections = machines.setdefault((row["machine"], row["unit"]), {})
            sections.setdefault(section, []).append(row)
    for sections in machines.values():
        yield from machine_heading(next(iter(sections.values()))[0])
        yield from (_TABLES[section](rows) for section, rows in sections.items())
    kinds = {row["kind"] for row in figures["groups"]}
    yield from (Paragraph(note) for kind, note in _KIND_NOTES.items() if kind in kinds)
    if warnings := figures["warnings"]:
        yield Items("Warnings", [f"{row['message']} (boots: {row['boots']})" for row in warnings])
    if problems:
        yield Items("Problems", problems)
