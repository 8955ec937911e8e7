"""Generated microcode files, and a way to run the commands that read them."""

import json
import random
import struct

from support.host_command import ucodebench
from ucbench.model.updates import word_sum

DATE = 0x04022019


def _negated_sum(data):
    return -word_sum(data) & 0xFFFFFFFF


def intel(signature=0x50654, platforms=0xB7, revision=0x200005E, minimum=0, size=2048, extended=()):
    data_size = size - 48 - (20 + 12 * len(extended) if extended else 0)
    header = (1, revision, DATE, signature, 0, 1, platforms, data_size, size, 0, minimum, 0)
    update = bytearray(struct.pack("<12I", *header) + random.Random(revision).randbytes(data_size))
    checksum = _negated_sum(update)
    struct.pack_into("<I", update, 16, checksum)
    if extended:
        total = signature + platforms + checksum
        entries = b"".join(
            struct.pack("<3I", *target, total - sum(target) & 0xFFFFFFFF) for target in extended
        )
        table_checksum = _negated_sum(struct.pack("<I", len(extended)) + entries)
        update += struct.pack("<2I12x", len(extended), table_checksum) + entries
    return bytes(update)


def milan_patch(revision, minimum=0):
    return struct.pack("<4I8xH", DATE, revision, 0x8005, minimum, 0xA011).ljust(5568, b"\0")


def as_text(update):
    return "".join(f"0x{word:08x},\n" for word in memoryview(update).cast("I")).encode()


def as_json(*words, status=0):
    return json.loads(ucodebench(*words, "--format", "json", status=status).stdout)
