"""One HTML page that needs nothing else: no script, no link, and its pictures inside."""

import base64
import html
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ucbench import paths
from ucbench.report import document, pictures
from ucbench.terminal import printable

_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>ucodebench report</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff;
       max-width: 80em; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.6em; }
h2 { font-size: 1.25em; margin-top: 1.8em; border-bottom: 2px solid #d5dae3; }
section { border: 1px solid #d5dae3; border-left: 5px solid var(--edge, #98a2b3);
          margin: .5em 0; padding: .2em 1em; break-inside: avoid; }
section figure { margin-bottom: .6em; }
dl { display: grid; grid-template-columns: 6em 1fr; gap: .25em 1em; margin: .7em 0; }
dt { color: #566175; }
dd { margin: 0; overflow-wrap: anywhere; }
dd:first-of-type { font-weight: 600; }
.terms dd:first-of-type { font-weight: normal; }
figure { margin: 1.2em 0; overflow-x: auto; }
table { border-collapse: collapse; font-size: .93em; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; white-space: nowrap; padding-bottom: .3em; }
th, td { padding: .2em .7em; text-align: right; white-space: nowrap; vertical-align: top;
         border-bottom: 1px solid #e6e9ef; }
th { background: #f1f3f7; }
.label { text-align: left; }
body > figure td:not(:nth-child(2)) { white-space: normal; }
.good { --edge: #2e9e5b; --ink: #14602e; --wash: #e7f6ec; }
.bad { --edge: #d0392b; --ink: #9c1f14; --wash: #fdecea; }
.caution { --edge: #e0a100; --ink: #6f4e00; --wash: #fff6df; }
p[class] { padding: .5em .8em; border-left: 5px solid var(--edge); }
p[class], td.bad, td.caution { background: var(--wash); }
p[class], dd[class], td:is(.good, .bad, .caution) { color: var(--ink); }
details { padding: .3em 0; }
summary { cursor: pointer; overflow-wrap: anywhere; }
details[open] > summary { font-weight: 600; }
img { display: block; max-width: 100%; margin: 1.2em 0; }
footer { color: #667085; margin-top: 3em; }
</style>
</head>
<body>
<h1>ucodebench report</h1>"""

_TERMS = {
    "freeze": "From the order to stop until the last CPU is released. Nothing else runs meanwhile.",
    "wake": "The CPU leaves its sleep (state=idle) or its guest (state=guest).",
    "gather": "The CPU waits until all have stopped.",
    "wait": "The CPU waits for its turn, or for the first thread of its core.",
    "flush": "The CPU writes back and empties its caches, with WBINVD.",
    "load": "The CPU writes the update, with WRMSR.",
    "siblings": "The CPU reads the revision back. A core's other threads do all their part here.",
    "release": "The CPU waits until all have finished.",
    "floor": "The same run with no work: what ucodebench itself adds.",
    "stolen": "The longest gap that a guest saw, which is what a tenant feels.",
}


def _image(picture: pictures.Picture) -> str:
    data = base64.b64encode(pictures.render(picture, "svg")).decode()
    description = html.escape(printable(picture.title))
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def _folds(parts: list[tuple[str, str]]) -> Iterator[str]:
    """Each part is a title and its HTML. Of many, only the first starts open."""
    for index, (title, content) in enumerate(parts):
        yield document.fold(title, content, index > 0 and len(parts) > document.MOST_UNFOLDED)


def _plots(heading: str, drawn: list[pictures.Picture]) -> Iterator[str]:
    if drawn:
        yield f"<h2>{heading}</h2>"
    if len(drawn) <= document.MOST_UNFOLDED:
        yield from map(_image, drawn)
    else:
        yield from _folds([(f"{one.kind}: {one.title}", _image(one)) for one in drawn])


def _tables(blocks: Sequence[document.Block]) -> Iterator[str]:
    """A heading opens a machine's part, which its last table closes."""
    end = max((i + 1 for i, one in enumerate(blocks) if isinstance(one, document.Table)), default=0)
    starts = [i for i, one in enumerate(blocks[:end]) if isinstance(one, document.Heading)]
    yield document.as_html(blocks[:min(starts, default=end)])
    if starts:
        yield "<h2>Tables</h2>"
    yield from _folds([
        (str(blocks[start][0]), document.as_html(blocks[start + 1:stop]))
        for start, stop in pairwise([*starts, end])
    ])
    yield document.as_html(blocks[end:])


def as_page(
    verdict: document.Block, blocks: Sequence[document.Block], drawn: Iterable[pictures.Picture],
    opening: Sequence[document.Block] = (),
) -> str:
    """In order: the verdict, the opening, the timelines, the blocks and the other plots."""
    drawn = list(drawn)
    timelines = [picture for picture in drawn if picture.kind == "timeline"]
    parts = [_HEAD, document.as_html([verdict, *opening]), *_plots("Timeline", timelines)]
    if timelines:
        terms = "".join(f"<dt>{name}</dt><dd>{line}</dd>" for name, line in _TERMS.items())
        parts.append(f'<dl class="terms">{terms}</dl>')
    parts += _tables(blocks)
    parts += _plots("Plots", [picture for picture in drawn if picture.kind != "timeline"])
    parts.append(f"<footer>ucodebench {paths.version()}</footer>\n</body>\n</html>\n")
    return "\n".join(parts)
