"""The user's own commands for a console or for power: SSH, a PDU, a provider's API.

A command's arguments may hold a secret, so only its program is ever shown or stored.
"""

import argparse
import hashlib
import shlex
import shutil
import subprocess
import tempfile

from ucbench.errors import Failure, UsageError
from ucbench.lab import child
from ucbench.lab.power import Power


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
                ending = child.ending(status, child.text_of(errors))
                raise Failure(f"{self.label}: `{order}` {ending}")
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
