"""Text for a terminal: the answers, and the tables only on request."""

from collections.abc import Iterable, Iterator

from ucbench import terminal
from ucbench.render import document
from ucbench.render.document import Block, Entry, Heading, Items, Paragraph
from ucbench.render.report import TABLE_NAMES, Report

SUFFIX, IS_WHOLE, DRAWS = ".txt", True, False
MARK = rb"type +jump +answer|There is no decision|Decision\n"

_COLOURS = {"go": terminal.GREEN, "no-go": terminal.RED, "unknown": terminal.YELLOW,
            "title": terminal.BOLD}


def _lines(block: Block, colour: bool) -> Iterator[str]:
    def paint(text: str, kind: str = "title") -> str:
        return terminal.paint(terminal.printable(text), _COLOURS.get(kind, ""),
                              colour and kind in _COLOURS)

    if isinstance(block, Heading):
        yield paint(block.text)
    elif isinstance(block, Paragraph):
        yield paint(block.text, block.answer)
    elif isinstance(block, Items):
        yield paint(block.title)
        yield from (f"  {paint(item, '')}" for item in block.items)
    elif isinstance(block, Entry):
        yield paint(block.title)
        lines = document.lines([[label, fact.text] for label, fact in block.facts])
        yield from (f"  {paint(line, fact.answer)}" for line, (_, fact) in zip(lines, block.facts))
        for table in block.tables:
            yield from ("", *_lines(table, colour))
    else:
        lines = document.lines([block.header, *block.rows], block.labels, narrowest=3)
        if block.answers:
            yield from map(paint, lines, ["title", *block.answers])
        else:
            yield from (f"  {line}" for line in (paint(block.title), *lines))


def _text(blocks: Iterable[Block], colour: bool) -> str:
    return "\n\n".join("\n".join(_lines(block, colour)) for block in blocks) + "\n"


def render(report: Report) -> str:
    wanted = report.wanted or (() if report.decisions else TABLE_NAMES)
    blocks = [report.lead(), *report.opening()]
    blocks += report.entries() if "decisions" in wanted else ()
    blocks += [block for part in report.parts(wanted) for block in part]
    return _text([*blocks, report.summary()], report.colour)
