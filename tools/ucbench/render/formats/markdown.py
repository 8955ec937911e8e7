"""Markdown, for a ticket or a review."""

import re
from collections.abc import Iterator

from ucbench.render import document
from ucbench.render.document import Block, Entry, Heading, Items, Paragraph
from ucbench.render.report import Report
from ucbench.terminal import printable

SUFFIX, MARK, IS_WHOLE, DRAWS = ".md", rb"## Decision\n", True, False

# Markup, and what would make a link or a mention out of bare text.
_ACTIVE = re.compile(r"[\\`*_\[\]|~#!$@&]|:(?=\S)|(?<=www)\.|^[-+>](?=.)", re.I)


def _escaped(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", printable(text).strip()).replace("<", "&lt;")


def _lines(block: Block) -> Iterator[str]:
    if isinstance(block, Heading):
        yield f"## {_escaped(block.text)}"
    elif isinstance(block, Paragraph):
        yield f"**{_escaped(block.text)}**" if block.answer else _escaped(block.text)
    elif isinstance(block, Items):
        yield f"## {block.title}\n"
        yield from (f"- {_escaped(item)}" for item in block.items)
    elif isinstance(block, Entry):
        yield f"## {_escaped(block.title)}\n"
        yield from (f"- **{label}:** {_escaped(fact.text)}" for label, fact in block.facts)
        for table in block.tables:
            yield from ("", *_lines(table))
    else:
        if block.title:
            yield f"### {_escaped(block.title)}\n"
        cells = [[_escaped(cell) for cell in row] for row in (block.header, *block.rows)]
        header, *rows = document.aligned(cells, block.labels, narrowest=3)  # For the rule.
        rule = ["-" * (len(cell) - 1) + ("-" if index < block.labels else ":")
                for index, cell in enumerate(header)]
        yield from (f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def render(report: Report) -> str:
    blocks = [Heading("Decision"), report.lead(), *report.opening(), *report.entries(),
              *(block for part in report.parts() for block in part), report.summary()]
    return "\n\n".join("\n".join(_lines(block)) for block in blocks) + "\n"
