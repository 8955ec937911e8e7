"""A report for people: a list of blocks that render as text, Markdown or HTML.

Blocks hold plain text. Each renderer escapes all of it, wherever it came from.
"""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ucbench import table, terminal
from ucbench.terminal import printable

TONES = ("bad", "caution", "good", "")  # Worst first.
MOST_UNFOLDED = 3  # A page shows this many parts of one kind in full.


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str
    tone: str = ""


class Items(NamedTuple):
    title: str
    items: list[str]


class Table(NamedTuple):
    """The first `labels` columns are words; the others are figures, aligned right."""

    title: str
    labels: int
    header: list[str]
    rows: list[list[str]]
    tones: Sequence[list[str]] = ()  # One for each cell, or none. Only HTML shows them.


class Fact(NamedTuple):
    label: str
    text: str
    tone: str = ""


class Entry(NamedTuple):
    """Labelled sentences on one subject."""

    title: str
    facts: list[Fact]
    table: Table | None = None
    folded: bool = False  # A page shows only the title at first.

    @property
    def tone(self) -> str:
        return min((fact.tone for fact in self.facts), key=TONES.index)


Block = Heading | Paragraph | Items | Table | Entry

_NARROWEST = 3  # Markdown needs this much for the rule under a column's heading.
_COLOURS = {"good": terminal.GREEN, "bad": terminal.RED, "caution": terminal.YELLOW}
# Markup, and what would make a link or a mention out of bare text.
_MARKDOWN_ACTIVE = re.compile(r"[\\`*_\[\]|~#!$@&]|:(?=\S)|(?<=www)\.|^[-+>](?=.)", re.I)


def _toned(text: str, tone: str, colour: bool) -> str:
    return terminal.paint(printable(text), _COLOURS.get(tone, ""), colour and tone in _COLOURS)


def _text_lines(block: Block, colour: bool) -> Iterator[str]:
    if isinstance(block, Heading):
        yield terminal.paint(printable(block.text), terminal.BOLD, colour)
    elif isinstance(block, Paragraph):
        yield _toned(block.text, block.tone, colour)
    elif isinstance(block, Entry):
        yield from _text_lines(Heading(block.title), colour)
        rows = [[fact.label, _toned(fact.text, fact.tone, colour)] for fact in block.facts]
        yield from (f"  {line}" for line in table.lines(rows))
        if block.table:
            yield from ("", *_text_lines(block.table, colour))
    elif isinstance(block, Items):
        yield terminal.paint(block.title, terminal.BOLD, colour)
        yield from (f"  {printable(item)}" for item in block.items)
    else:
        yield f"  {terminal.paint(printable(block.title), terminal.BOLD, colour)}"
        rows = [[printable(cell) for cell in row] for row in (block.header, *block.rows)]
        yield from (f"  {line}" for line in table.lines(rows, block.labels, _NARROWEST))


def as_text(blocks: Sequence[Block], colour: bool = False) -> str:
    return "\n\n".join("\n".join(_text_lines(block, colour)) for block in blocks) + "\n"


def _markdown(text: str) -> str:
    return _MARKDOWN_ACTIVE.sub(r"\\\g<0>", printable(text).strip()).replace("<", "&lt;")


def _markdown_lines(block: Block) -> Iterator[str]:
    if isinstance(block, Heading):
        yield f"## {_markdown(block.text)}"
    elif isinstance(block, Paragraph):
        yield f"**{_markdown(block.text)}**" if block.tone else _markdown(block.text)
    elif isinstance(block, Items):
        yield f"## {block.title}\n"
        yield from (f"- {_markdown(item)}" for item in block.items)
    elif isinstance(block, Entry):
        yield f"### {_markdown(block.title)}\n"
        yield from (f"- **{fact.label}:** {_markdown(fact.text)}" for fact in block.facts)
        if block.table:
            yield from ("", "#" + "\n".join(_markdown_lines(block.table)))
    else:
        yield f"### {_markdown(block.title)}\n"
        escaped = [[_markdown(cell) for cell in row] for row in (block.header, *block.rows)]
        header, *rows = table.aligned(escaped, block.labels, _NARROWEST)
        rule = [
            "-" * (len(cell) - 1) + ("-" if index < block.labels else ":")
            for index, cell in enumerate(header)
        ]
        yield from (f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join("\n".join(_markdown_lines(block)) for block in blocks) + "\n"


def _element(tag: str, text: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{tag}{attribute}>{html.escape(printable(text))}</{tag}>"


def fold(title: str, content: str, folded: bool) -> str:
    """`content` is HTML. The browser folds and unfolds it, with no script."""
    return f"<details{'' if folded else ' open'}>{_element('summary', title)}\n{content}</details>"


def _html_row(block: Table, tag: str, row: list[str], tones: Sequence[str] = ()) -> str:
    cells = (
        _element(tag, cell, f"{'label' * (index < block.labels)} {tone}".strip())
        for index, (cell, tone) in enumerate(zip_longest(row, tones, fillvalue=""))
    )
    return f"<tr>{''.join(cells)}</tr>"


def _html_lines(block: Block) -> Iterator[str]:
    if isinstance(block, Heading):
        yield _element("h2", block.text)
    elif isinstance(block, Paragraph):
        yield _element("p", block.text, block.tone)
    elif isinstance(block, Items):
        yield _element("h2", block.title)
        yield f"<ul>{''.join(_element('li', item) for item in block.items)}</ul>"
    elif isinstance(block, Entry):
        facts = (_element("dt", label) + _element("dd", *rest) for label, *rest in block.facts)
        content = f"<dl>{''.join(facts)}</dl>{as_html([block.table] if block.table else [])}"
        yield f'<section class="{block.tone}">{fold(block.title, content, block.folded)}</section>'
    else:
        yield f"<figure><table>{_element('caption', block.title)}"
        yield _html_row(block, "th", block.header)
        for index, row in enumerate(block.rows):
            yield _html_row(block, "td", row, block.tones[index] if block.tones else ())
        yield "</table></figure>"


def as_html(blocks: Sequence[Block]) -> str:
    return "\n".join(line for block in blocks for line in _html_lines(block))
