"""The ctypes declarations of libucodebench.so; see tools/library.c."""

import ctypes
import functools
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p

from ucbench.errors import Failure
from ucbench.paths import built_file

FindingCallback = CFUNCTYPE(None, c_char_p, c_char_p, c_char_p)
UpdateCallback = CFUNCTYPE(
    None, c_void_p, c_bool, *[c_uint32] * 5, c_size_t, c_size_t, c_void_p, c_void_p, c_size_t
)
OptionCallback = CFUNCTYPE(None, c_char_p, c_char_p, c_char_p)
NameCallback = CFUNCTYPE(None, c_char_p)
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
    "library_list_options": (None, [OptionCallback]),
    "library_list_features": (None, [NameCallback]),
    "library_compare": (c_char_p, [POINTER(c_uint64)] * 2 + [c_bool, POINTER(c_uint64)]),
    "library_check_boot": (None, [c_char_p, c_bool, c_bool, FindingCallback]),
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


@contextmanager
def raising_from_callbacks() -> Iterator[None]:
    """ctypes drops an exception in a callback, so Ctrl-C or lack of memory would lose a result."""
    raised: list[BaseException | None] = []
    usual, sys.unraisablehook = sys.unraisablehook, lambda error: raised.append(error.exc_value)
    try:
        yield
    finally:
        sys.unraisablehook = usual
    if raised and raised[0]:
        raise raised[0]


def address_of(data: bytearray) -> int:
    """Valid until `data` is resized or freed."""
    return ctypes.addressof(ctypes.c_char.from_buffer(data)) if data else 0


def size_limit() -> int:
    """For all files together, once unpacked."""
    return int(load().library_size_limit())


def list_options() -> list[tuple[str, ...]]:
    """The name of each kernel option, what it is for, and what it takes."""
    rows: list[tuple[bytes, ...]] = []
    load().library_list_options(OptionCallback(lambda *row: rows.append(row)))
    return [tuple(text.decode() for text in row) for row in rows]


def feature_names() -> list[str]:
    names: list[str] = []
    load().library_list_features(NameCallback(lambda name: names.append(name.decode())))
    return names


def probe_names(forms_only: bool = False) -> list[str]:
    """The file has the probes, a blank line, and each family with its forms."""
    text = built_file("probes.txt").read_text()
    return (text.partition("\n\n")[2] if forms_only else text).split()


def compare(before: Sequence[float], after: Sequence[float], is_chain: bool
            ) -> tuple[str, float, float]:
    """The verdict, ratio and noise, from each side's value, noise, gauge and clock period."""
    old, new = ((c_uint64 * 4)(*(round(1000 * one) for one in side)) for side in (before, after))
    result = (c_uint64 * 2)()
    verdict = load().library_compare(old, new, is_chain, result)
    return verdict.decode(), result[0] / 1000, result[1] / 1000


def _problems(check: str, line: str, *context: bool) -> list[str]:
    problems: list[bytes] = []
    collect = FindingCallback(lambda _severity, _code, message: problems.append(message))
    getattr(load(), check)(os.fsencode(line), *context, collect)
    return [os.fsdecode(problem) for problem in problems]


def option_problems(line: str) -> list[str]:
    """The errors in options that add to an image's, as an answer to ask= does."""
    return _problems("library_check_options", line)


def image_option_problems(line: str, has_microcode: bool, reads_files: bool) -> list[str]:
    """The errors that a boot with these options, and no others, would log."""
    return _problems("library_check_boot", line, has_microcode, reads_files)


def find_compression(data: bytearray, offset: int) -> tuple[str | None, int]:
    """The compression that follows any zeros and cpio archives at `offset`, and its start."""
    position = c_size_t(offset)
    name = load().library_find_compression(address_of(data), len(data), position)
    return name and name.decode(), position.value
