"""Generates well-formed Intel updates with random payloads. No real CPU accepts one."""

import random
import struct

INTEL_HEADER = struct.Struct("<12I")
_DATE = 0x01012020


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
