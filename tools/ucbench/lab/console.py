"""A machine's console: the interface, ports, standard input, and one that reconnects."""

import math
import os
import queue
import re
import select
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

import serial

from ucbench import terminal
from ucbench.errors import Failure, UsageError

_READ_SIZE = 1 << 16
_POLL_SECONDS = 0.02
_RECONNECT_SECONDS = 180
_STEADY_SECONDS = 10  # A client that lasts this long had connected.
_LONGEST_PAUSE = 8
_MOST_READS = 1 << 14  # That wait to be collected. At 115200 baud, minutes of output.


class Closed(Exception):
    """The console is lost and cannot be reopened. The message says why."""


class Console(ABC):
    """A console keeps receiving between reads, however long its caller is busy."""

    opened = -math.inf  # When it last connected to something that may replay its history.

    @abstractmethod
    def read(self) -> bytes:
        """Returns what has arrived, after a short wait if there is nothing yet."""

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def expect_boot(self) -> None:
        """Output may come at any moment from now on."""


def receive(descriptor: int) -> bytes | None:
    """Waits briefly for bytes. None when the other end has closed."""
    if not select.select([descriptor], [], [], 0.1)[0]:
        return b""
    try:
        return os.read(descriptor, _READ_SIZE) or None
    except OSError:
        return None


class BackgroundReader:
    """Drains a source on a thread. UARTs and BMCs drop output that is not collected in time.

    `receive` waits briefly for bytes, and returns None when the source has closed.
    """

    def __init__(self, receive: Callable[[], bytes | None]) -> None:
        self.last_arrival = time.monotonic()
        self._reads = queue.Queue[bytes](_MOST_READS)
        self._stopping = False
        self._thread = threading.Thread(target=self._drain, args=[receive], daemon=True)
        self._thread.start()

    def _drain(self, receive: Callable[[], bytes | None]) -> None:
        while not self._stopping and (data := receive()) is not None:
            if data:
                self.last_arrival = time.monotonic()
                self._reads.put(data)

    def read(self) -> bytes | None:
        """As `receive`. The end is reported only after every byte has been returned."""
        is_alive = self._thread.is_alive()
        try:
            first = self._reads.get(block=is_alive, timeout=0.1)
        except queue.Empty:
            return b"" if is_alive else None
        return first + b"".join(self._reads.get() for _ in range(self._reads.qsize()))

    def stop(self) -> None:
        self._stopping = True
        while self.read() is not None:  # The thread may be waiting for room.
            pass


class StandardInput(Console):
    """A console that another program pipes to us, and that cannot be typed at."""

    def __init__(self) -> None:
        if sys.stdin is None:
            raise UsageError("standard input is closed")
        self.opened = time.monotonic()
        self._reader = BackgroundReader(lambda: receive(sys.stdin.fileno()))

    def read(self) -> bytes:
        if (data := self._reader.read()) is None:
            raise Closed("standard input ended")
        return data

    def write(self, data: bytes) -> None:
        raise Closed("standard input cannot be written to")

    def close(self) -> None:
        self._reader.stop()


class Port(Console):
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
        if "://" in url:
            self.opened = time.monotonic()
        self._reader = BackgroundReader(self._receive)

    def _receive(self) -> bytes | None:
        with suppress(OSError):
            if not (data := self._port.read(_READ_SIZE)):
                time.sleep(_POLL_SECONDS)
            return bytes(data)
        return None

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


class Client(Protocol):
    """One connection to a console."""

    def read(self) -> bytes | None:
        """None once it has ended and all its bytes have been returned."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> str:
        """Returns how it ended."""


class Reconnecting(Console):
    """Connects again when its client ends, as many BMCs make it at a reset.

    A client that ends in the first `trial` seconds has failed to connect, and is not tried again.
    """

    def __init__(self, first: Client, connect: Callable[[], Client], trial: float = 0) -> None:
        self._client: Client | None = first
        self._connect, self._ending = connect, ""
        self.opened = time.monotonic()
        self._trial_end = self.opened + trial
        self.expect_boot()

    def expect_boot(self) -> None:
        self._pause = self._next_try = 0.0
        self._last_steady = time.monotonic()

    def _lose(self, ending: str) -> None:
        now, self._ending = time.monotonic(), ending
        if now < self._trial_end:
            raise Closed(ending)
        if now - self._last_steady > _RECONNECT_SECONDS:
            raise Closed(f"{ending} (it has kept ending for {_RECONNECT_SECONDS} s)")
        self._next_try = now + self._pause
        self._pause = min(2 * self._pause or 0.5, _LONGEST_PAUSE)

    def read(self) -> bytes:
        if client := self._client:
            if (data := client.read()) is not None:
                return data
            if time.monotonic() - self.opened >= _STEADY_SECONDS:
                self.expect_boot()
            self._client = None
            self._lose(client.close())
        if time.monotonic() < self._next_try:
            time.sleep(0.1)
            return b""
        try:
            self._client, self.opened = self._connect(), time.monotonic()
            terminal.say(f"{self._ending}; starting it again")
        except Failure as failure:
            self._lose(str(failure))
        return b""

    def write(self, data: bytes) -> None:
        if self._client:
            self._client.write(data)

    def close(self) -> None:
        if self._client:
            self._client.close()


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
