"""Generates well-formed updates with random payloads. No real CPU accepts one."""

import random
import struct

INTEL_HEADER = struct.Struct("<12I")
_DATE = 0x01012020
ZEN_PATCH_SIZES = {0x17: 3200, 0x19: 5568, 0x1A: 14368}


def word_sum(data: bytes) -> int:
    return int(sum(struct.unpack(f"<{len(data) // 4}I", data))) & 0xFFFFFFFF


def intel(
    signature: int, revision: int, platforms: int = 0xFF, size: int = 32768, minimum: int = 0
) -> bytes:
    payload = random.Random(revision).randbytes(size - INTEL_HEADER.size)

    def with_checksum(checksum: int) -> bytes:
        fields = (1, revision, _DATE, signature, checksum, 1, platforms, len(payload), size)
        return INTEL_HEADER.pack(*fields, 0, minimum, 0) + payload

    return with_checksum(-word_sum(with_checksum(0)) & 0xFFFFFFFF)


def zen_revision(signature: int, number: int) -> int:
    """From Zen on, all but the low byte of a revision spells the signature."""
    return (signature >> 16 & 0xFFF) << 20 | (signature & 0xFF) << 8 | number


def zen(signature: int, revision: int) -> bytes:
    """A bare patch."""
    equivalence_id = signature >> 8 & 0xFF00 | signature & 0xFF
    header = struct.pack("<IIH14xH38x", _DATE, revision, 0x8004, equivalence_id)
    size = ZEN_PATCH_SIZES[0xF + (signature >> 20 & 0xFF)]
    return header + random.Random(revision).randbytes(size - len(header))
