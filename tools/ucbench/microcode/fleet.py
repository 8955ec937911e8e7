"""Reads a list of server types from CSV, as people and spreadsheets save it."""

import codecs
import csv
import io
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ucbench.errors import Failure
from ucbench.microcode import cpu_values
from ucbench.microcode.catalog import Finding
from ucbench.microcode.cpu_values import plain

_SIZE_LIMIT = 16 << 20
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
    "type": r"^(server|machine|host|system)?(type|name)$|^(server|machine|host|system|model|sku)$",
}
_NOTHING = ("", "-", "n/a", "na", "none")

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.


@dataclass(frozen=True)
class ServerType:
    name: str
    signature: int
    platform: int | None
    running: int
    vendor: str | None  # if the file says
    cache_per_core: int  # in bytes; 0 if the file does not say


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if 0 in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _rows(text: str, delimiter: str) -> list[Row]:
    """With an empty row at the end, unless an open quote has swallowed it."""
    lines = io.StringIO(f"{text}\n\n\n", newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    for row in reader:
        rows.append((line, [cell.strip() for cell in row]))
        line = reader.line_num + 1
    return rows


def _has_signature(cells: list[str]) -> bool:
    for cell in cells:
        with suppress(ValueError):
            return bool(cpu_values.signature(cell))
    return False


def _is_server(cells: list[str]) -> bool:
    """For a row that would be skipped: a name, a signature and a revision at least."""
    return sum(map(bool, cells)) >= 3 and _has_signature(cells)


def _check_quotes(rows: list[Row], delimiter: str) -> None:
    """A cell may have several lines, but a stray quote must not take in the rows after it."""
    if rows[-1][1]:
        raise ValueError(f"line {rows[-1][0]}: a quote is never closed")
    for line, cells in rows:
        parts = [part.split(delimiter) for cell in cells for part in cell.split("\n")[1:]]
        if any(_is_server(part) or len(part) >= max(len(cells), 3) for part in parts):
            raise ValueError(f"line {line}: a quote is not closed, and takes in another row")


def _columns(cells: list[str]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        heading = re.sub(r"\(.*\)|[\W_]", "", cell.lower())
        for column, pattern in _HEADINGS.items():
            if heading and re.search(pattern, heading):
                columns.setdefault(column, []).append(index)
                break
    if "running" in columns:  # It is surer than a bare "version" beside it.
        columns["revision"] = columns.pop("running")
    return columns


def _platform(cell: str, mask: str, signature: int, vendor: str | None) -> int | None:
    text = plain(cell)
    if text in _NOTHING:
        bits = 0 if plain(mask) in _NOTHING else cpu_values.hexadecimal("platform mask", mask)
        if bits.bit_count() > 1 or bits > 0x80:
            raise ValueError(f"the platform mask {mask!r} is not one bit, from 0x01 to 0x80")
        if bits:
            return bits.bit_length() - 1
        if signature >> 8 & 0xF == 0xF and vendor != "intel":
            return None
        raise ValueError("the platform ID is missing, and an Intel CPU needs it")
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


def _server_type(cell: dict[str, str], revision_is_hex: bool) -> ServerType:
    signature = cpu_values.signature(cell["signature"])
    vendor = next((name for name in ("intel", "amd") if name in cell["vendor"].lower()), None)
    return ServerType(
        name=unicodedata.normalize("NFC", cell["type"]),
        signature=signature,
        platform=_platform(cell["platform"], cell["mask"], signature, vendor),
        running=cpu_values.revision(cell["revision"], signature, revision_is_hex),
        vendor=vendor,
        cache_per_core=_cache(cell["cache"]),
    )


def _column_positions(line: int, heading: list[str]) -> dict[str, int]:
    columns = _columns(heading)
    if "type" not in columns and all(0 not in found for found in columns.values()):
        columns["type"] = [0]
    for column in _USUAL_ORDER:
        count = len(columns.get(column, []))
        # AMD has no platform ID, and any of several names will do.
        if count == 0 and column != "platform" or count > 1 and column != "type":
            raise ValueError(f"line {line}: expected one {column} column, found {count}")
    return {column: found[0] for column, found in columns.items()}


def _find_table(text: str) -> tuple[list[Row], Row | None]:
    """The rows that are not empty, and the heading if there is one."""
    readings = {delimiter: _rows(text, delimiter) for delimiter in _DELIMITERS}
    headed = (
        (delimiter, row) for delimiter, rows in readings.items() for row in rows
        if "signature" in (columns := _columns(row[1])) and len(columns) > 1
    )
    widest = max(readings, key=lambda d: sum(len(c) >= len(_USUAL_ORDER) for _, c in readings[d]))
    delimiter, heading = next(headed, (widest, None))
    _check_quotes(readings[delimiter], delimiter)
    return [row for row in readings[delimiter] if any(row[1])], heading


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


def _parse(text: str, warnings: list[str]) -> list[ServerType]:
    rows, heading = _find_table(text)
    heading_line, titles = heading or (0, [])
    columns = _column_positions(*heading) if heading else {c: i for i, c in enumerate(_USUAL_ORDER)}
    revision_is_hex = bool(titles) and "hex" in titles[columns["revision"]].lower()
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
            if titles and _has_signature(cells[len(titles):]):
                raise ValueError("a second server follows on the same line")
            if not cell["signature"] or not cell["revision"]:
                raise ValueError("expected type, signature, platform ID and running revision")
            fleet.append(_server_type(cell, revision_is_hex))
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    if not fleet:
        raise ValueError("it lists no server type")
    return fleet


def read_fleet(path: Path, findings: list[Finding] | None = None) -> list[ServerType]:
    """Warnings are added to `findings`."""
    warnings: list[str] = []
    csv.field_size_limit(2 * _SIZE_LIMIT)  # An open quote makes one cell of the rest.
    try:
        with open(path, "rb") as file:
            data = file.read(_SIZE_LIMIT + 1)
        if len(data) > _SIZE_LIMIT:
            raise ValueError(f"it is over the limit of {_SIZE_LIMIT >> 20} MiB")
        if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise ValueError("this is a workbook: save it as CSV")
        fleet = _parse(_decode(data), warnings)
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from error
    except (ValueError, csv.Error) as error:
        raise Failure(f"{path}: {error}") from error
    if findings is not None:
        findings += [Finding("warning", "fleet-row", f"{path}: {text}") for text in warnings]
    return fleet
