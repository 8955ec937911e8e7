"""Parses a CPU's signature and revision as people write them. Raises ValueError with the cause."""

import re
import unicodedata
from collections.abc import Sequence

_FIRST_ZEN_FAMILY = 0x17
# Neither vendor has gone past 0x1a, and a decimal 21 to 26 read as hex lands above this.
_LAST_FAMILY = 0x1F


def plain(cell: str) -> str:
    """Without the wrapping that keeps a spreadsheet from reading a cell as a number."""
    return unicodedata.normalize("NFKC", cell).lower().strip("='\" ")


def hexadecimal(what: str, cell: str) -> int:
    text = plain(cell)
    if re.fullmatch(r"\d+([.,]\d+)?e\+\d+", text):
        raise ValueError(f"a spreadsheet turned the {what} into {cell!r}: write it with 0x")
    match = re.fullmatch(r"(?:0x)?0*([0-9a-f]{1,8})h?", text)
    if not match:
        raise ValueError(f"the {what} {cell!r} is not a 32-bit hexadecimal number{_hint(cell)}")
    return int(match[1], 16)


def _as_decimal(cell: str) -> int | None:
    """The other reading of a number that has neither a prefix, a leading zero nor a letter."""
    return int(plain(cell)) if re.fullmatch(r"[1-9][0-9]{1,9}", plain(cell)) else None


def _hint(cell: str) -> str:
    decimal = _as_decimal(cell)
    return f" (if it is decimal, write {decimal:#x})" if decimal and decimal < 1 << 32 else ""


def family_of(signature: int) -> int:
    return (signature >> 8 & 0xF) + (signature >> 20)


def _is_signature(value: int) -> bool:
    if value & 0xC000:
        return False
    if value >> 8 & 0xF == 0xF:
        return family_of(value) <= _LAST_FAMILY
    return value >> 8 & 0xF == 6 and family_of(value) == 6


def _join(family: int, model: int, stepping: int) -> int | None:
    """The signature, if a CPU could have these."""
    base = min(family, 0xF)
    value = (family - base) << 20 | model >> 4 << 16 | base << 8 | (model & 0xF) << 4 | stepping
    return value if model <= 0xFF and stepping <= 0xF and _is_signature(value) else None


def _from_family_model_stepping(cell: str, parts: tuple[str, ...]) -> int:
    """Intel's file names have two hex digits for each part. lscpu and Windows print decimal."""
    as_hex = _join(*(int(part, 16) for part in parts))
    if as_hex and all(len(part) == 2 for part in parts):
        return as_hex
    as_decimal = _join(*map(int, parts)) if "".join(parts).isdigit() else None
    first, second = (hex(value) if value else "no CPU" for value in (as_hex, as_decimal))
    raise ValueError(f"the family-model-stepping {cell!r} is unclear: as hexadecimal (family "
                     f"0x{parts[0]}) it is {first}, and as decimal it is {second}; "
                     "write the signature with 0x")


def _part(what: str, cell: str, is_hex: bool) -> int:
    text = plain(cell)
    if is_hex or text.startswith("0x") or text.endswith("h"):
        return hexadecimal(what, cell)
    if not (match := re.fullmatch(r"([0-9]{1,3})(?:[.,]0+)?", text)):
        raise ValueError(f"the {what} {cell!r} is not a decimal number: write hexadecimal with 0x")
    return int(match[1])


def signature_of(parts: Sequence[str], is_hex: bool = False) -> int:
    """From the family, model and stepping, which Linux lists in decimal."""
    names = ("family", "model", "stepping")
    family, model, stepping = (_part(what, cell, is_hex) for what, cell in zip(names, parts))
    # 06, 55, 04 is how Intel writes them in hex.
    if not is_hex and any(re.fullmatch(r"0\d", plain(part)) for part in parts):
        for what, cell in zip(names, parts):
            if re.fullmatch(r"[1-9]\d", plain(cell)):
                raise _ambiguous(what, cell)
    if not (value := _join(family, model, stepping)):
        raise ValueError(f"no Intel or AMD CPU has family {family}, model {model} and "
                         f"stepping {stepping}")
    return value


def platform_of_mask(cell: str) -> int | None:
    """The ID that Linux's processor_flags stands for. AMD's is 0, which gives None."""
    bits = hexadecimal("platform mask", cell)
    if bits.bit_count() > 1 or bits > 0x80:
        raise ValueError(f"the platform mask {cell!r} is not one bit, from 0x01 to 0x80")
    return bits.bit_length() - 1 if bits else None


def signature(cell: str) -> int:
    if match := re.fullmatch(r"([0-9a-f]{1,2})-([0-9a-f]{1,3})-([0-9a-f]{1,2})", plain(cell)):
        return _from_family_model_stepping(cell, match.groups())
    value = hexadecimal("signature", cell)
    decimal = _as_decimal(cell)
    hint = _hint(cell) if decimal and _is_signature(decimal) else ""
    if not _is_signature(value):
        raise ValueError(
            f"{cell!r} is no CPU's signature{hint}: write CPUID.1:EAX, such as 0x50654"
        )
    if hint:
        raise _ambiguous("signature", cell)
    return value


def _ambiguous(what: str, cell: str) -> ValueError:
    digits = plain(cell)
    return ValueError(f"the {what} {cell!r} may be decimal or hexadecimal: "
                      f"write {int(digits):#x} or 0x{digits}")


def revision(cell: str, cpu_signature: int, is_hex: bool = False) -> int:
    """Digits alone are hex if the heading says so, or if no other reading suits the CPU."""
    value = hexadecimal("revision", cell)
    decimal = None if is_hex else _as_decimal(cell)
    if decimal and (suits(decimal, cpu_signature) or not suits(value, cpu_signature)):
        raise _ambiguous("revision", cell)
    return value


def suits(running: int, cpu_signature: int) -> bool:
    """Whether the revision has the form that the signature's vendor gives to this CPU's."""
    family = family_of(cpu_signature)
    if family >= _FIRST_ZEN_FAMILY:  # The upper 24 bits spell the signature.
        return running >> 8 == cpu_signature >> 16 << 12 | cpu_signature & 0xFF
    # Intel leaves bits 23:16 clear. Before Zen, AMD puts the extended family in the top byte.
    return not running & 0xFF0000 or family > 0xF and running >> 24 == cpu_signature >> 20
