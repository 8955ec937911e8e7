"""Reads a list of server types, as people and spreadsheets save CSV. Raises ValueError."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ucbench.fleet import cpu_values
from ucbench.fleet.cpu_values import plain
from ucbench.fleet.servers import ServerType, list_instead

_FIRST_ROWS = 1000  # The heading, or else a server, must be among them.
_PARTS = ("family", "model", "stepping")
_DELIMITERS = ",;\t|"
_USUAL_ORDER = ("type", "signature", "platform", "revision")
_REVISION = "(microcode|ucode)?(rev|revision|version)?"
# The first pattern found in a heading, reduced to its letters and digits, decides.
_HEADINGS = {
    "cache": r"^(cache|llc|l3).*core",
    "vendor": r"^(cpu)?vendor(id)?$",
    "signature": r"signature|^(cpu)?sig$|^cpuid",
    "mask": r"^(pf|platform)mask$|^(processor|platform)flags$|^pf$",
    "platform": r"^(cpu)?platform(id|$)|^(pf|plat)id$",
    "running": rf"^(running|current|installed|loaded|active){_REVISION}$|^{_REVISION}running$",
    "revision": rf"^{_REVISION}(hex)?$",
    **{part: rf"^(cpu)?{part}(id|number|dec|decimal|hex)?$" for part in _PARTS},
    "type": r"^(server|machine|host|system)?(type|name)$|^(server|machine|host|system|model|sku)$",
}
_NOTHING = ("", "-", "n/a", "na", "none")

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Those that are not empty, and then one with no cells, unless an open quote swallows it."""
    numbers: list[int] = []  # Of the lines of the row that is being read.

    def lines() -> Iterator[str]:
        number, position = 1, 0
        for match in re.finditer(r"[^\s,;|].*", text):
            number += text.count("\n", position, position := match.start())
            numbers.append(number)
            yield text[text.rfind("\n", 0, position) + 1:match.end()] + "\n"
        numbers.append(number)
        yield "\n"

    csv.field_size_limit(max(len(text) + 2, csv.field_size_limit()))  # For an open quote.
    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        yield numbers[0], [cell.strip() for cell in row]
        numbers.clear()


def _has_signature(cells: list[str]) -> bool:
    for cell in cells:
        with suppress(ValueError):
            return bool(cpu_values.signature(cell))
    return False


def _is_server(cells: list[str]) -> bool:
    """For a row that would be skipped: a name, a CPU and a revision at least."""
    has_parts = sum(cell.strip().isdecimal() for cell in cells) >= len(_PARTS)
    return has_parts or sum(map(bool, cells)) >= 3 and _has_signature(cells)


def _checked(rows: Iterator[Row], delimiter: str) -> Iterator[Row]:
    """A cell may have several lines, but a stray quote must not take in the rows after it."""
    line, cells = next(rows)
    for following in rows:
        parts = [part.split(delimiter) for cell in cells for part in cell.split("\n")[1:]]
        if any(_is_server(part) or len(part) >= max(len(cells), 3) for part in parts):
            raise ValueError(f"line {line}: a quote is not closed, and takes in another row")
        if any(cells):
            yield line, cells
        line, cells = following
    if cells:
        raise ValueError(f"line {line}: a quote is never closed")


def _columns(cells: list[str]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    headings = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
    # Beside a signature, "model" is the server's.
    has_signature = any(re.search(_HEADINGS["signature"], heading) for heading in headings)
    for index, heading in enumerate(headings):
        for column, pattern in _HEADINGS.items():
            if has_signature and column in _PARTS:
                continue
            if heading and re.search(pattern, heading):
                columns.setdefault(column, []).append(index)
                break
    if "running" in columns:  # It is surer than a bare "version" beside it.
        columns["revision"] = columns.pop("running")
    return columns


def _is_heading(cells: list[str]) -> bool:
    columns = _columns(cells)
    return "signature" in columns and len(columns) > 1 or all(part in columns for part in _PARTS)


def _platform(cell: str, mask: str) -> int | None:
    text = plain(cell)
    if text in _NOTHING:
        return None if plain(mask) in _NOTHING else cpu_values.platform_of_mask(mask)
    match = re.fullmatch(r"(?:0x)?0*([0-7])(?:[.,]0+)?", text)
    if not match:
        raise ValueError(f"the platform ID {cell!r} is not 0 to 7: head a column of masks 'pf'")
    return int(match[1])


def _cache(cell: str) -> int:
    if plain(cell) in _NOTHING:
        return 0
    match = re.fullmatch(r"(\d{1,3}([.,]\d+)?(e[+-]0[01])?) ?(mi?b?)?", plain(cell))
    if not match:
        raise ValueError(f"the cache per core {cell!r} is not in MiB, such as 2.5")
    return round(float(match[1].replace(",", ".")) * (1 << 20))


def _server_type(cell: dict[str, str], columns: dict[str, int], titles: list[str]) -> ServerType:
    in_hex = {name for name, at in columns.items() if titles and "hex" in titles[at].lower()}
    if "signature" not in columns:
        signature = cpu_values.signature_of([
            hex(cpu_values.hexadecimal(part, cell[part])) if part in in_hex else cell[part]
            for part in _PARTS
        ])
    elif cell["signature"] and cell["revision"]:
        signature = cpu_values.signature(cell["signature"])
    else:
        raise ValueError("expected type, signature, platform ID and running revision")
    vendor = next((name for name in ("intel", "amd") if name in cell["vendor"].lower()), None)
    return ServerType(
        name=unicodedata.normalize("NFC", cell["type"]),
        signature=signature,
        platform=_platform(cell["platform"], cell["mask"]),
        running=None if plain(cell["revision"]) in _NOTHING
        else cpu_values.revision(cell["revision"], signature, "revision" in in_hex),
        vendor=vendor,
        cache_per_core=_cache(cell["cache"]),
    )


def _column_positions(line: int, heading: list[str]) -> dict[str, int]:
    columns = _columns(heading)
    if "type" not in columns and all(0 not in found for found in columns.values()):
        columns["type"] = [0]
    needed = ("type", "signature", "revision") if "signature" in columns else ("type", *_PARTS)
    for column in (*needed, "platform", "revision"):
        count = len(columns.get(column, []))
        # Any of several names will do.
        if count == 0 and column in needed or count > 1 and column != "type":
            raise ValueError(f"line {line}: expected one {column} column, found {count}")
    return {column: found[0] for column, found in columns.items()}


def has_heading(text: str) -> bool:
    return any(_is_heading(re.split(f"[{_DELIMITERS}]", line))
               for line in text[:1000].splitlines()[:5]
               if not line.startswith("[ ") and re.search("(?i)sig|cpuid|step", line))


def _find_table(text: str) -> tuple[Iterator[Row], Row | None]:
    """The rows that are not empty, and the heading if there is one."""
    readings = {one: list(islice(_rows(text, one), _FIRST_ROWS)) for one in _DELIMITERS}
    headed = (
        (delimiter, row) for delimiter, rows in readings.items() for row in rows
        if row[1][1:] and _is_heading(row[1])
    )
    widest = max(readings, key=lambda d: sum(len(c) >= len(_USUAL_ORDER) for _, c in readings[d]))
    delimiter, heading = next(headed, (widest, None))
    if not heading and not any(_has_signature(c) or _is_server(c) for _, c in readings[widest]):
        raise ValueError("it shows no CPU: expected /proc/cpuinfo, a kernel log from its start, "
                         f"LC_ALL=C lscpu or a ucodebench log; or {list_instead()}")
    return _checked(_rows(text, delimiter), delimiter), heading


def _is_comment(line: int, cells: list[str], warnings: list[str]) -> bool:
    """A server's row that starts with # may be commented out, or have a note such as "#4711"."""
    if not re.match(r"#(?!\d)|sep=|```", cells[0]):
        return False
    if not _is_server([cells[0].lstrip("# "), *cells[1:]]):
        return True
    if re.match(r"#+(\s|$)", cells[0]):
        warnings.append(f"line {line} is commented out, so its server is not planned")
        return True
    warnings.append(f"line {line} starts with # but is planned; start it with '# ' to leave it out")
    return False


def parse(text: str, warnings: list[str]) -> list[ServerType]:
    rows, heading = _find_table(text)
    heading_line, titles = heading or (0, [])
    columns = _column_positions(*heading) if heading else {c: i for i, c in enumerate(_USUAL_ORDER)}
    fleet = []
    for line, cells in rows:
        if cells == titles or _is_comment(line, cells, warnings):
            continue
        cell = dict.fromkeys(_HEADINGS, "")
        cell.update({column: cells[at] for column, at in columns.items() if at < len(cells)})
        try:
            if line < heading_line:
                if _is_server(cells):
                    raise ValueError(f"a server comes before the heading, on line {heading_line}")
                continue
            if titles and (_has_signature(rest := cells[len(titles):]) or _is_server(rest)):
                raise ValueError("a second server follows on the same line")
            fleet.append(_server_type(cell, columns, titles))
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    if not fleet:
        raise ValueError("it lists no server type")
    return fleet
