"""Power and a console through the user's own commands: SSH, a PDU, a provider's API.

A command's arguments may hold a secret, so only its program is ever shown or stored.
"""

import argparse
import hashlib
import shlex
import shutil
import subprocess
import tempfile
import time

from ucbench import terminal
from ucbench.errors import Failure, UsageError
from ucbench.lab import child
from ucbench.lab.console import RECONNECT_SECONDS, BackgroundReader, Closed
from ucbench.lab.power import Power

# A console command that lasts this long had connected.
_STEADY_SECONDS = 10
_LONGEST_PAUSE = 8


class Command:
    def __init__(self, option: str, text: str) -> None:
        try:
            self.words = shlex.split(text)
        except ValueError as error:
            raise UsageError(f"{option} cannot be split into words: {error}") from None
        if not self.words:
            raise UsageError(f"{option} is empty")
        program = self.words[0]
        if not shutil.which(program):
            if "=" in program:
                raise UsageError(f"{option} runs without a shell: put `env` before NAME=VALUE")
            raise UsageError(f"{option}: {program} is not found, or is not executable")
        self.label = f"{option} {program}"


def _ending(status: int, errors: str) -> str:
    how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    return ": ".join([how, *errors.strip().splitlines()[-1:]])


class PowerCommand(Power):
    def __init__(self, arguments: argparse.Namespace) -> None:
        command = Command("--power-command", arguments.power_command)
        self._words, self._seconds = command.words, arguments.request_timeout
        self.label = command.label
        digest = hashlib.sha256(ascii(command.words).encode()).hexdigest()
        self.identity = f"{command.label} (digest {digest[:8]})"

    def _run(self, order: str) -> str:
        # Files, since a pipe would be held open by whatever the command leaves running.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen([*self._words, order], start_new_session=True,
                                       stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
            try:
                status = process.wait(self._seconds)
            except subprocess.TimeoutExpired:
                raise Failure(f"{self.label}: `{order}` took over {self._seconds:g} s") from None
            finally:
                if process.returncode is None:
                    child.end_group(process)
            if status:
                raise Failure(f"{self.label}: `{order}` {_ending(status, child.text_of(errors))}")
            return child.text_of(output)

    def is_on(self) -> bool:
        state = self._run("status").strip()
        if state.lower() not in ("on", "off"):
            raise Failure(f"{self.label}: `status` must print on or off, not {state[:80]!r}")
        return state.lower() == "on"

    def power_on(self) -> None:
        self._run("on")

    def request_off(self) -> None:
        self._run("off")


class ConsoleCommand:
    """A console that starts its command again when it ends.

    One that ends in the first `trial` seconds has failed to connect, and is not tried again.
    """

    def __init__(self, command: Command, trial: float) -> None:
        self._command = command
        self._last_steady = self._next_start = time.monotonic()
        self._trial_end = self._last_steady + trial
        self._pause = 0.0
        self._child: child.TerminalChild | None = None
        self._start()

    def _start(self) -> None:
        self._started = time.monotonic()
        self._child = child.TerminalChild(self._command.words)
        self._reader = BackgroundReader(self._child.receive)
        self._last_output = b""

    def _stop(self, patience: float) -> str:
        ended, self._child = self._child, None
        if not ended:
            return ""
        self._reader.stop()
        # Through `ssh -tt`, the BMC's own complaint comes as console output.
        errors = ended.close(patience) or self._last_output.decode(errors="replace")
        return f"{self._command.label} {_ending(ended.process.returncode, errors)}"

    def _plan_restart(self) -> None:
        now, ending = time.monotonic(), self._stop(patience=1)
        if now < self._trial_end:
            raise Closed(ending)
        if now - self._started >= _STEADY_SECONDS:
            self._last_steady, self._pause = now, 0
        if now - self._last_steady > RECONNECT_SECONDS:
            raise Closed(f"{ending} (it has kept ending for {RECONNECT_SECONDS} s)")
        terminal.say(f"{ending}; starting it again")
        self._next_start = now + self._pause
        self._pause = min(2 * self._pause or 0.5, _LONGEST_PAUSE)

    def read(self) -> bytes:
        if not self._child:
            if time.monotonic() < self._next_start:
                time.sleep(0.1)
                return b""
            self._start()
        if (data := self._reader.read()) is None:
            self._plan_restart()
            return b""
        self._last_output = (self._last_output + data)[-200:]
        return data

    def write(self, data: bytes) -> None:
        if self._child:
            self._child.write(data)

    def close(self) -> None:
        self._stop(patience=0)
