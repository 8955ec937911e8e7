"""A machine's serial console, and the kinds that pyserial reaches."""

import os
import re
import time
from typing import Protocol

import serial

from ucbench.errors import Failure, UsageError

POLL_SECONDS = 0.02
READ_SIZE = 1 << 16


class Closed(Exception):
    """The console has gone away for good. The text says why."""


class Console(Protocol):
    def read(self) -> bytes:
        """What has arrived. Waits briefly if that is nothing."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Port:
    """A serial device, or the raw or RFC 2217 socket of a terminal server such as ser2net."""

    def __init__(self, source: str, baud: int) -> None:
        url = _url(source)
        try:
            self._port = serial.serial_for_url(
                url, baudrate=baud, timeout=0, exclusive=True, do_not_open=True
            )
            # pyserial throws away what is waiting when it opens. That may be the log's start.
            self._port.reset_input_buffer = self._port._reset_input_buffer = lambda: None
            if not url.startswith("rfc2217:"):
                self._port.write_timeout = 5
            self._port.open()
        except (OSError, ValueError) as error:
            raise Failure(f"cannot open {source}: {_reason(error)}") from error

    def read(self) -> bytes:
        try:
            data: bytes = self._port.read(READ_SIZE)
        except OSError as error:
            raise Closed("the connection closed") from error
        if not data:
            time.sleep(POLL_SECONDS)
        return data

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise Closed(f"cannot write to the port: {_reason(error)}") from error

    def close(self) -> None:
        self._port.close()


def _url(source: str) -> str:
    if os.path.exists(source):
        return os.path.abspath(source)
    match = re.fullmatch(r"(socket://|rfc2217://)?([\w.-]+|\[[\w:.%]+\]):\d{1,5}(\?.*)?", source)
    if not match:
        raise UsageError(f"{source}: no such device, and not HOST:PORT or rfc2217://HOST:PORT")
    return source if match[1] else f"socket://{source}"


def _reason(error: Exception) -> str:
    if isinstance(error.__context__, BlockingIOError):
        return "another program has it open"
    return getattr(error.__context__, "strerror", None) or str(error)
