"""One record of the serial log: `UCB1 <seq> <type> key=value ... *<crc>`."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote

_RECORD = re.compile(rb"(UCB1 (\d{1,10}) ([!-)+-~]+)([ -)+-~]*)) \*([0-9a-f]{8})")
_UNESCAPED = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in "%*")


@dataclass(frozen=True, slots=True)
class Record:
    """A record whose checksum was right. `body` is its fields, still encoded."""

    seq: int
    type: str
    body: str

    @property
    def mark(self) -> str | None:
        """The value of `boot`, without the cost of decoding every field."""
        _, key, rest = self.body.partition(" boot=")
        return rest.partition(" ")[0] if key else None

    @property
    def fields(self) -> dict[str, str]:
        pairs = (word.partition("=") for word in self.body.split())
        if "%" not in self.body:
            return {key: value for key, _, value in pairs}
        return {key: unquote(value) for key, _, value in pairs}


def parse(text: bytes) -> Record | None:
    """The record that `text` starts with; None if there is none or its checksum is wrong."""
    match = _RECORD.match(text)
    if not match or zlib.crc32(match[1]) != int(match[5], 16):
        return None
    return Record(int(match[2]), match[3].decode(), match[4].decode())


def encode(seq: int, record_type: str, fields: Mapping[str, object]) -> bytes:
    """The line for a record, with its CR LF."""
    words = [
        f"{key}={quote(str(value), safe=_UNESCAPED, errors='surrogateescape')}"
        for key, value in fields.items()
    ]
    text = " ".join(["UCB1", str(seq), record_type, *words]).encode()
    return b"%s *%08x\r\n" % (text, zlib.crc32(text))
