"""Reads a list of server types from CSV, as people and spreadsheets save it."""

import codecs
import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ucbench.errors import Failure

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


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Line numbers and cells, without empty rows."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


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


def _plain(cell: str) -> str:
    """Without the wrapping that keeps a spreadsheet from reading a cell as a number."""
    return unicodedata.normalize("NFKC", cell).lower().strip("='\" ")


def _hexadecimal(what: str, cell: str) -> int:
    text = _plain(cell)
    if re.fullmatch(r"\d+([.,]\d+)?e\+\d+", text):
        raise ValueError(f"a spreadsheet turned the {what} into {cell!r}: write it with 0x")
    match = re.fullmatch(r"(?:0x)?0*([0-9a-f]{1,8})h?", text)
    if not match:
        raise ValueError(f"the {what} {cell!r} is not a 32-bit hexadecimal number")
    return int(match[1], 16)


def _signature(cell: str) -> int:
    if match := re.fullmatch(r"([0-9a-f]{2})-([0-9a-f]{2})-0([0-9a-f])", _plain(cell)):
        family, model, stepping = (int(part, 16) for part in match.groups())
        base = min(family, 0xF)
        return (family - base) << 20 | model >> 4 << 16 | base << 8 | (model & 0xF) << 4 | stepping
    signature = _hexadecimal("signature", cell)
    if signature >> 8 & 0xF not in (0x6, 0xF) or signature & 0xF000C000:
        raise ValueError(f"{cell!r} is no CPU's signature: write CPUID.1:EAX, such as 0x50654")
    return signature


def _revision(cell: str, signature_cell: str) -> int:
    if re.fullmatch(r"[1-9]\d+", _plain(cell)) and _plain(signature_cell).startswith("0x"):
        raise ValueError(f"the revision {cell!r} may be decimal or hexadecimal: write it with 0x")
    return _hexadecimal("revision", cell)


def _platform(cell: str, mask: str, signature: int, vendor: str | None) -> int | None:
    text = _plain(cell)
    if text in _NOTHING:
        bits = 0 if _plain(mask) in _NOTHING else _hexadecimal("platform mask", mask)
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
    if _plain(cell) in _NOTHING:
        return 0
    match = re.fullmatch(r"(\d{1,3}([.,]\d+)?) ?(mi?b?)?", _plain(cell))
    if not match:
        raise ValueError(f"the cache per core {cell!r} is not in MiB, such as 2.5")
    return round(float(match[1].replace(",", ".")) * (1 << 20))


def _server_type(cell: dict[str, str]) -> ServerType:
    signature = _signature(cell["signature"])
    vendor = next((name for name in ("intel", "amd") if name in cell["vendor"].lower()), None)
    return ServerType(
        name=unicodedata.normalize("NFC", cell["type"]),
        signature=signature,
        platform=_platform(cell["platform"], cell["mask"], signature, vendor),
        running=_revision(cell["revision"], cell["signature"]),
        vendor=vendor,
        cache_per_core=_cache(cell["cache"]),
    )


def _find_table(text: str) -> tuple[dict[str, int], list[tuple[int, list[str]]]]:
    """The columns and the rows under the heading. With no heading, the documented order holds."""
    readings = [_rows(text, delimiter) for delimiter in _DELIMITERS]
    for rows in readings:
        for index, (line, cells) in enumerate(rows):
            columns = _columns(cells)
            if "signature" not in columns or len(columns) < 2:
                continue
            if "type" not in columns and all(0 not in found for found in columns.values()):
                columns["type"] = [0]
            for column in _USUAL_ORDER:
                count = len(columns.get(column, []))
                # AMD has no platform ID, and any of several names will do.
                if count == 0 and column != "platform" or count > 1 and column != "type":
                    raise ValueError(f"line {line}: expected one {column} column, found {count}")
            below = [row for row in rows[index + 1:] if row[1] != cells]
            return {column: found[0] for column, found in columns.items()}, below
    rows = max(readings, key=lambda rows: sum(len(row) >= len(_USUAL_ORDER) for _, row in rows))
    return {column: index for index, column in enumerate(_USUAL_ORDER)}, rows


def _parse(text: str) -> list[ServerType]:
    columns, rows = _find_table(text)
    fleet = []
    for line, cells in rows:
        if re.match(r"#(?!\d)|sep=|```", cells[0]):  # "#1 rack" is a name
            continue
        cell = dict.fromkeys(_HEADINGS, "")
        cell.update({column: cells[at] for column, at in columns.items() if at < len(cells)})
        try:
            if not cell["signature"] or not cell["revision"]:
                raise ValueError("expected type, signature, platform ID and running revision")
            fleet.append(_server_type(cell))
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    if not fleet:
        raise ValueError("it lists no server type")
    return fleet


def read_fleet(path: Path) -> list[ServerType]:
    try:
        with open(path, "rb") as file:
            data = file.read(_SIZE_LIMIT + 1)
        if len(data) > _SIZE_LIMIT:
            raise ValueError(f"it is over the limit of {_SIZE_LIMIT >> 20} MiB")
        if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise ValueError("this is a workbook: save it as CSV")
        return _parse(_decode(data))
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from error
    except (ValueError, csv.Error) as error:
        raise Failure(f"{path}: {error}") from error
