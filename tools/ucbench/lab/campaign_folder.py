"""A campaign's folder. The logs are its only record of progress, so it can always be resumed.

A boot is recorded as NAME.partial, and becomes NAME.log when it has ended or run out of time.
"""

import fcntl
import json
import os
import re
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ucbench import logs, terminal
from ucbench.errors import Failure, UsageError
from ucbench.kernel_options import Options
from ucbench.study import failure_reasons

_PLAN = "campaign.json"


class Plan(NamedTuple):
    bmc: str
    modes: list[str]
    options: Options

    def mode(self, number: int) -> str:
        return self.modes[(number - 1) % len(self.modes)]

    def answer(self, number: int) -> Options:
        return {"then": "halt", **self.options, "mode": self.mode(number)}


class CampaignFolder:
    """Holds a lock on the folder for as long as the process lives."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder, self._plan = folder, plan
        folder.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"another campaign is running in {folder}") from None
        if any(folder.glob("boot-*")):
            self._check_plan()
        else:
            with (folder / _PLAN).open("w") as file:
                print(json.dumps(plan._asdict(), indent=2), file=file, flush=True)
                os.fsync(file.fileno())

    def _check_plan(self) -> None:
        try:
            earlier: dict[str, Any] = dict(json.loads((self._folder / _PLAN).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise UsageError(f"{self._folder} has logs but no readable {_PLAN}") from None
        for name, value in self._plan._asdict().items():
            if earlier.get(name) != value:
                raise UsageError(
                    f"{self._folder} holds a campaign with {name} {json.dumps(earlier.get(name))}:"
                    " resume it with the same, or name another folder"
                )

    def log(self, number: int) -> Path:
        return self._folder / f"boot-{number:04}-{self._plan.mode(number)}.log"

    def partial(self, number: int) -> Path:
        return self.log(number).with_suffix(".partial")

    def numbers(self) -> list[int]:
        """The boots that have a log or a partial one."""
        names = (re.fullmatch(r"boot-(\d+)-.*", path.name) for path in self._folder.iterdir())
        found = {int(name[1]) for name in names if name}
        return sorted(n for n in found if self.log(n).exists() or self.partial(n).exists())

    def marks(self, number: int) -> set[str]:
        """The marks of the boots recorded under this number, interrupted ones included."""
        log = self.log(number)
        files = [log] * log.exists() + list(self._folder.glob(f"{log.stem}.*.interrupted"))
        return {mark for file in files for boot in logs.read(file) for mark in boot.marks if mark}

    def complete(self, number: int) -> None:
        self.partial(number).rename(self.log(number))
        os.fsync(self._descriptor)

    def recover(self, number: int) -> None:
        """Keeps an interrupted boot that had ended or failed. Any other is set aside."""
        partial = self.partial(number)
        if self.log(number).exists() or not partial.exists():
            return
        boots = list(logs.read(partial))
        was_reset = any(boot.records for boot in boots[:-1])
        if was_reset or any(boot.ended or failure_reasons(boot) for boot in boots):
            self.complete(number)
        else:
            names = (partial.with_suffix(f".{attempt}.interrupted") for attempt in count(1))
            kept = partial.rename(next(name for name in names if not name.exists()))
            terminal.say(f"Boot {number} was interrupted and does not count; it is kept in {kept}")
