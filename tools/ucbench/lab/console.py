"""The interface to a machine's console, a reader that drains one, ports and standard input."""

import os
import re
import select
import sys
import threading
import time
from collections.abc import Callable
from typing import Protocol

import serial

from ucbench.errors import Failure, UsageError

POLL_SECONDS = 0.02
READ_SIZE = 1 << 16
RECONNECT_SECONDS = 180
# 24 minutes of output at 115200 baud.
_BUFFER_LIMIT = 16 << 20


class Closed(Exception):
    """The console is lost and cannot be reopened. The message says why."""


class Console(Protocol):
    """A console keeps receiving between reads, however long its caller is busy."""

    def read(self) -> bytes:
        """Returns what has arrived, after a short wait if there is nothing yet."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def receive(descriptor: int, size: int = READ_SIZE) -> bytes | None:
    """Waits briefly for bytes. None when the other end has closed."""
    if not select.select([descriptor], [], [], 0.1)[0]:
        return b""
    try:
        return os.read(descriptor, size) or None
    except OSError:
        return None


class BackgroundReader:
    """Drains a source on a thread. UARTs and BMCs drop output that is not collected in time.

    `receive` waits briefly for bytes, and returns None when the source has closed.
    """

    def __init__(self, receive: Callable[[], bytes | None]) -> None:
        self.last_arrival = time.monotonic()
        self._buffer = bytearray()
        self._changed = threading.Condition()
        self._ended = False
        self._thread = threading.Thread(target=self._drain, args=[receive], daemon=True)
        self._thread.start()

    def _drain(self, receive: Callable[[], bytes | None]) -> None:
        try:
            while not self._ended and (data := receive()) is not None:
                if data:
                    self.last_arrival = time.monotonic()
                    with self._changed:
                        self._buffer += data
                        self._changed.notify_all()
                        self._changed.wait_for(
                            lambda: self._ended or len(self._buffer) < _BUFFER_LIMIT
                        )
        finally:
            self._end()

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def read(self) -> bytes | None:
        """As `receive`. The end is reported only after every byte has been returned."""
        with self._changed:
            self._changed.wait_for(lambda: self._buffer or self._ended, timeout=0.1)
            data = bytes(self._buffer)
            self._buffer.clear()
            self._changed.notify_all()
            return None if self._ended and not data else data

    def stop(self) -> None:
        self._end()
        self._thread.join()


class StandardInput:
    """A console that another program pipes to us, and that cannot be typed at."""

    def __init__(self) -> None:
        if sys.stdin is None:
            raise UsageError("standard input is closed")
        self._reader = BackgroundReader(lambda: receive(sys.stdin.fileno()))

    def read(self) -> bytes:
        if (data := self._reader.read()) is None:
            raise Closed("standard input ended")
        return data

    def write(self, data: bytes) -> None:
        raise Closed("standard input cannot be written to")

    def close(self) -> None:
        self._reader.stop()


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
        self._reader = BackgroundReader(self._receive)

    def _receive(self) -> bytes | None:
        try:
            data: bytes = self._port.read(READ_SIZE)
        except OSError:
            return None
        if not data:
            time.sleep(POLL_SECONDS)
        return data

    def read(self) -> bytes:
        if (data := self._reader.read()) is None:
            raise Closed("the connection closed")
        return data

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise Closed(f"cannot write to the port: {_reason(error)}") from error

    def close(self) -> None:
        self._reader.stop()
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
