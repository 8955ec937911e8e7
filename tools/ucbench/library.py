"""The ctypes declarations of libucodebench.so; see tools/library.c."""

import ctypes
import functools
import mmap
import os
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p

from ucbench.errors import Failure
from ucbench.paths import built_file

Buffer = bytearray | mmap.mmap

FindingCallback = CFUNCTYPE(None, c_char_p, c_char_p, c_char_p)
UpdateCallback = CFUNCTYPE(
    None, c_void_p, c_bool, *[c_uint32] * 5, c_size_t, c_size_t, c_void_p, c_size_t
)
AliasCallback = CFUNCTYPE(None, c_uint32, c_uint32)

_FUNCTIONS: dict[str, tuple[type | None, list[type]]] = {
    "library_size_limit": (c_size_t, []),
    "library_new": (c_void_p, [FindingCallback]),
    "library_free": (None, [c_void_p]),
    "library_add": (None, [c_void_p, c_char_p, c_void_p, c_size_t, UpdateCallback, AliasCallback]),
    "library_close": (c_bool, [c_void_p]),
    "library_choose": (
        c_char_p,
        [c_void_p, c_bool, *[c_uint32] * 3, c_uint64, c_bool, POINTER(c_void_p), POINTER(c_char_p)],
    ),
    "library_check_options": (None, [c_char_p, FindingCallback]),
    "library_find_compression": (c_char_p, [c_void_p, c_size_t, POINTER(c_size_t)]),
}


@functools.cache
def load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(built_file("libucodebench.so")))
        for name, (result, parameters) in _FUNCTIONS.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise Failure(f"libucodebench.so is unusable ({error}): run make") from error
    return library


def address_of(data: Buffer) -> int:
    """Valid until `data` is resized or freed."""
    return ctypes.addressof(ctypes.c_char.from_buffer(data)) if data else 0


def size_limit() -> int:
    """For all files together, once unpacked."""
    return int(load().library_size_limit())


def option_problems(line: str) -> list[str]:
    problems: list[bytes] = []
    collect = FindingCallback(lambda _severity, _code, message: problems.append(message))
    load().library_check_options(os.fsencode(line), collect)
    return [os.fsdecode(problem) for problem in problems]


def find_compression(data: Buffer, offset: int) -> tuple[str | None, int]:
    """The compression that follows any zeros and cpio archives at `offset`, and its start."""
    position = c_size_t(offset)
    name = load().library_find_compression(address_of(data), len(data), position)
    return name and name.decode(), position.value
