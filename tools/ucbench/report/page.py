"""One HTML page that needs nothing else: no script, no link, and its pictures inside."""

import base64
import html
from collections.abc import Iterable, Sequence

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
       max-width: 72em; margin: 2em auto; padding: 0 1em; }
h2 { font-size: 1.15em; margin-top: 2em; border-bottom: 2px solid #d5dae3; }
table { border-collapse: collapse; margin: 1.4em 0; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; white-space: nowrap; padding-bottom: .3em; }
th, td { padding: .2em .7em; text-align: right; white-space: nowrap;
         border-bottom: 1px solid #e6e9ef; }
th { background: #f1f3f7; }
.label { text-align: left; }
.good, .bad, .caution { padding: .5em .8em; border-left: 4px solid; }
.good { background: #e7f6ec; color: #14602e; }
.bad { background: #fdecea; color: #9c1f14; }
.caution { background: #fff6df; color: #6f4e00; }
img { display: block; max-width: 100%; margin: 1.5em 0; }
footer { color: #667085; margin-top: 3em; }
</style>
</head>
<body>
<h1>ucodebench report</h1>"""


def _image(picture: pictures.Picture) -> str:
    data = base64.b64encode(pictures.render(picture, "svg")).decode()
    description = html.escape(printable(picture.title))
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def as_page(
    verdict: document.Block, blocks: Sequence[document.Block], drawn: Iterable[pictures.Picture]
) -> str:
    parts = [_HEAD, document.as_html([verdict, *blocks])]
    if images := [_image(picture) for picture in drawn]:
        parts += ["<h2>Plots</h2>", *images]
    parts.append(f"<footer>ucodebench {paths.version()}</footer>\n</body>\n</html>\n")
    return "\n".join(parts)
